/* What a stream asks of its table beyond columns: how it is summarised, and how long it is kept. */
#pragma once

#include "reading/tier.h"

#include <stddef.h>

struct table_rules {
    const char *zone;            /* where days begin; NULL for UTC */
    const char *const *counters; /* the names of the fields that are */
    size_t counter_count;
    int64_t keep[TIER_LATEST]; /* zero: for ever */
};
