#include "refine/file/local_time.h"

#include "base/clock.h"

#include <stdlib.h>

#define DEVICES_MAX 50000

/* A device's rows so far. */
struct past {
    int64_t time;
    int64_t step; /* between the last two; NEVER after the first */
    bool has_ties;
};

void local_time_free(struct local_time *local_time)
{
    zone_free(local_time->zone);
    map_clear(&local_time->devices);
}

/* Of the two times that a reading may mean, the file passes `first` first. */
static int64_t choose(const struct past *past, int64_t first, int64_t second)
{
    int64_t shift = llabs(second - first);
    int64_t ahead = second > first ? past->time - first : first - past->time;
    /* A row that only repeats its time is the second hour if the rows are an hour apart. */
    bool is_passed = ahead > 0 || (ahead == 0 && past->step >= shift && !past->has_ties);
    return is_passed && ahead <= shift ? second : first;
}

int64_t local_time_to_utc(struct local_time *local_time, struct slice device, int64_t local)
{
    const struct zone *zone = local_time->zone;
    if (!zone)
        return local - local_time->offset;
    int64_t early = zone_to_utc(zone, local);
    int64_t late = local - zone_offset(zone, early + DAY);
    if (late < early || late + zone_offset(zone, late) != local)
        late = early;
    int64_t first = local_time->runs_backwards ? late : early;
    struct past *past = map_find(&local_time->devices, device);
    if (!past) {
        if (map_count(&local_time->devices) < DEVICES_MAX)
            *(struct past *)map_add(&local_time->devices, device, sizeof *past) =
                (struct past){first, NEVER, false};
        return first;
    }
    int64_t time = early == late ? early : choose(past, first, early + late - first);
    *past = (struct past){time, llabs(time - past->time), past->has_ties || time == past->time};
    return time;
}
