#include "cli/demo/fleet.h"

#include "base/memory.h"

const struct fleet *const fleets[FLEETS] = {
    &fleet_trucks,  &fleet_cold_stores, &fleet_heat_meters,
    &fleet_weather, &fleet_air_quality, &fleet_rooms,
};

void fleet_write_history(const struct fleet *fleet, size_t device, int64_t from, int64_t now,
                         struct buffer *out)
{
    int64_t step = fleet->history_every;
    int64_t first = clock_floor(MAX(from, now - FLEET_HISTORY), step) + step;
    for (int64_t time = first; time <= now; time += step) {
        fleet->read(device, time, out);
        buffer_append_byte(out, '\n');
    }
}
