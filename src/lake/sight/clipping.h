/* Copies out of a table the readings of many devices, each in a span of time of its own. Private to
 * src/lake/sight. */
#pragma once

#include "lake/sight/leg.h"

struct clipping_span {
    int64_t from, until;
};

/* `spans` is by real names, and all lie within the plan's times. Returns 1 if *clipping, which has
 * only chunks, holds all that a leg needs of them, 0 if that weighs too much, or -1. Either way it
 * is for lake_snapshot_free. No lens has judged it. Blocks. */
int clipping_make(struct lake_snapshot *clipping, const struct leg_plan *plan,
                  const struct map *spans, struct error *err);
