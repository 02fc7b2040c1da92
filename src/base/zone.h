/* Time zones, from the system's tz database. The C library's own zone is one per process, so
 * it cannot serve streams in different zones. A zone is immutable. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct zone;

/* By its name, such as Europe/London. */
struct zone *zone_load(const char *name, struct error *err);
void zone_free(struct zone *zone);

/* What the zone's clocks are ahead of UTC at `time`. */
int64_t zone_offset(const struct zone *zone, int64_t time);

/* The time at which the zone's clocks read `local`. A reading that occurs twice is the first
 * of the two; one that is skipped is read by the offset before the change. */
int64_t zone_to_utc(const struct zone *zone, int64_t local);
