/* What a stream asks of its table beyond columns: how it is summarised, and how long it is kept. */
#pragma once

#include "base/zone.h"

#include <stdbool.h>
#include <stddef.h>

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

struct table_rules {
    const char *zone;            /* where days begin; NULL for UTC */
    const char *const *counters; /* the names of the fields that are */
    size_t counter_count;
    int64_t keep[TIER_LATEST]; /* zero: for ever */
};
