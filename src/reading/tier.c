#include "reading/tier.h"

#include "base/clock.h"

const char *const tier_names[TIERS] = {"raw", "minute", "hour", "day", "latest"};

int64_t bucket_start(enum tier tier, const struct zone *zone, int64_t time)
{
    if (tier != TIER_DAY || !zone)
        return clock_floor(time, tier == TIER_MINUTE ? MINUTE : tier == TIER_HOUR ? HOUR : DAY);
    /* Days are made of whole minutes, even where a zone once had an offset that was not. */
    time = clock_floor(time, MINUTE);
    return zone_to_utc(zone, clock_floor(time + zone_offset(zone, time), DAY));
}

int64_t bucket_start_from(enum tier tier, const struct zone *zone, int64_t time)
{
    int64_t start = bucket_start(tier, zone, time);
    for (int64_t later = time; start < time; later += tier == TIER_MINUTE ? MINUTE : HOUR)
        start = bucket_start(tier, zone, later);
    return start;
}
