/* Bounds the entries that each subject's link can cause. Those that succeed are never merely
 * counted, so without it one resident could push all others out of the trail.
 *
 * It makes no system calls and is not thread-safe. `now` is by any clock that never goes back. */
#pragma once

#include "base/clock.h"
#include "base/map.h"

#define PACE_BURST 1000
#define PACE_INTERVAL (5 * MINUTE)

/* A zeroed one is ready, and map_clear ends it. */
struct pace {
    struct map rested; /* by who: the time at which they have their whole burst again */
};

void pace_spend(struct pace *pace, const char *who, int64_t now);
bool pace_allows(const struct pace *pace, const char *who, int64_t now);
/* Forgets those who have their whole burst. */
void pace_tidy(struct pace *pace, int64_t now);
