/* How much each reading of a counter has risen, which a bucket's `_delta` sums.
 *
 * A rise depends on the two values before it. They are remembered for each device, so a reading
 * that comes in order needs no look-up. A late one changes the rises of up to two stored readings.
 * Those changes, and its own rise, become repairs: rows of a rollup with nothing but a delta. */
#pragma once

#include "base/map.h"
#include "lake/readback.h"
#include "lake/rollup/layout.h"

/* Not thread-safe. A zeroed one has no counter. */
struct counters {
    struct measure *measures;
    size_t count;
    struct map devices;
    size_t bytes;
};

void counters_make(struct counters *counters, const struct rollup_layout *layout);
void counters_free(struct counters *counters);
/* Costs look-ups, and changes no result. */
void counters_forget(struct counters *counters);

/* Learns the last values in rows of a rollup, if they are from before `until`. */
void counters_recall_buckets(struct counters *counters, const struct batch *buckets, int64_t until);

/* What a table held before a batch. */
struct past {
    struct lake_reader *reader;
    const struct lake_snapshot *readings;
    const struct lake_snapshot *latest; /* has at least each counter's last two values */
    int64_t whole_from;                 /* readings before this may have been removed */
};

/* Gives the past, if it turns out to be needed. */
typedef const struct past *past_source(void *context);

/* Appends a row to `rises` for each reading, with a counter's rise in its field's column, and
 * appends any repairs. With no `source`, a value that is out of order has no rise. After a
 * failure the results are those of as much of the past as could be read. May block. */
int rises_find(struct counters *counters, const struct batch *readings, past_source *source,
               void *context, struct batch *rises, struct batch *repairs, struct error *err);
