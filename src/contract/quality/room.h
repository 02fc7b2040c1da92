/* The bound on memory. It grows with a stream's devices times the contracts that cover all of them,
 * which is counted in rows. A stream takes no more rows than it leaves free, so that one cannot
 * crowd out the rest. */
#pragma once

#include "contract/quality/assay.h"

#define ROOM_ROWS 20000000

/* Of all gauges. */
size_t room_rows(const struct assay_ground *ground);
static inline size_t room_rows_of(const struct gauge *gauge)
{
    return gauge->device_count * (1 + gauge->claims);
}

/* For a contract or offer that has come, or has gone. One that is yet to start counts too. */
void room_claim(struct assay_ground *ground, const struct document *document, bool has_come);
/* How many slots the gauge may have, when all gauges have `rows`. */
size_t room_slots(const struct gauge *gauge, size_t rows);
/* Whether a contract may become `after`. `before` may be NULL. */
int room_check(const struct assay_ground *ground, const struct document *before,
               const struct document *after, struct error *err);
