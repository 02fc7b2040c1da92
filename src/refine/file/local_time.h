/* From the clock readings in a file to UTC. When the clocks go back and an hour comes twice, the
 * order of each device's rows tells which is which. */
#pragma once

#include "base/map.h"
#include "base/zone.h"

/* Zero it, and set the zone or the offset. */
struct local_time {
    struct zone *zone; /* its own; or NULL */
    int64_t offset;
    bool runs_backwards; /* the file has its newest rows first */
    struct map devices;
};

void local_time_free(struct local_time *local_time);
/* Call it for each row in turn. */
int64_t local_time_to_utc(struct local_time *local_time, struct slice device, int64_t local);
