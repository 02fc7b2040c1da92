/* How finely readings are kept or shown, and where the buckets of each tier begin. */
#pragma once

#include "base/zone.h"

#include <stdbool.h>

/* The sets of files that a table of readings has. These values are on disk. */
enum tier {
    TIER_RAW,
    TIER_MINUTE,
    TIER_HOUR,
    TIER_DAY,
    TIER_LATEST, /* the few readings that say how each device was left */
    TIERS,
};

static inline bool tier_is_rollup(enum tier tier)
{
    return tier >= TIER_MINUTE && tier <= TIER_DAY;
}

/* "raw", "minute" and so on. */
extern const char *const tier_names[TIERS];

/* The start of the bucket in which `time` lies. Only days depend on the zone, which may be NULL. */
int64_t bucket_start(enum tier tier, const struct zone *zone, int64_t time);
/* The start of the first bucket that begins at `time` or after. */
int64_t bucket_start_from(enum tier tier, const struct zone *zone, int64_t time);
