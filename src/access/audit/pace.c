#include "access/audit/pace.h"

#include "base/memory.h"

void pace_spend(struct pace *pace, const char *who, int64_t now)
{
    int64_t *rested = map_find(&pace->rested, slice_of(who));
    if (!rested)
        rested = map_add(&pace->rested, slice_of(who), sizeof *rested);
    *rested = MAX(*rested, now) + PACE_INTERVAL;
}

bool pace_allows(const struct pace *pace, const char *who, int64_t now)
{
    const int64_t *rested = map_find(&pace->rested, slice_of(who));
    return !rested || *rested + PACE_INTERVAL - now <= PACE_BURST * PACE_INTERVAL;
}

void pace_tidy(struct pace *pace, int64_t now)
{
    for (int64_t *rested = map_first(&pace->rested), *next; rested; rested = next) {
        next = map_next(rested);
        if (*rested <= now)
            map_remove(&pace->rested, rested);
    }
}
