/* The estate's heat meters, the city's stations, and the rooms that anyone may add to. */
#include "base/memory.h"
#include "cli/demo/fleet.h"
#include "cli/demo/shape.h"
#include "cli/sensor.h"

#include <math.h>

/* When the meters stood at zero: the start of 2024. */
#define METERS_FITTED (INT64_C(1704067200) * SECOND)

static const struct fleet_device flats[] = {
    {"flat101", "{floor: 1, bedrooms: 1, faces: north}"},
    {"flat102", "{floor: 1, bedrooms: 2, faces: east}"},
    {"flat103", "{floor: 1, bedrooms: 3, faces: south}"},
    {"flat104", "{floor: 1, bedrooms: 2, faces: west}"},
    {"flat201", "{floor: 2, bedrooms: 1, faces: north}"},
    {"flat202", "{floor: 2, bedrooms: 2, faces: east}"},
    {"flat203", "{floor: 2, bedrooms: 3, faces: south}"},
    {"flat204", "{floor: 2, bedrooms: 2, faces: west}"},
    {"flat301", "{floor: 3, bedrooms: 1, faces: north}"},
    {"flat302", "{floor: 3, bedrooms: 2, faces: east}"},
    {"flat303", "{floor: 3, bedrooms: 3, faces: south}"},
    {"flat304", "{floor: 3, bedrooms: 2, faces: west}"},
    {"flat401", "{floor: 4, bedrooms: 1, faces: north}"},
    {"flat402", "{floor: 4, bedrooms: 2, faces: east}"},
    {"flat403", "{floor: 4, bedrooms: 3, faces: south}"},
    {"flat404", "{floor: 4, bedrooms: 2, faces: west}"},
};

/* The shares add up to less than 1, so that a meter never runs backwards. */
static const struct habit {
    double share;
    int64_t period, peak;
} habits[] = {
    {0.25, DAY, 14 * HOUR},
    {0.40, 12 * HOUR, 6 * HOUR},
    {0.22, 101 * HOUR, 0},
    {0.05, 37 * MINUTE, 0},
};

static void read_meter(size_t flat, int64_t time, struct buffer *out)
{
    double usual_power = 0.6 + 0.07 * (double)(flat * 7 % COUNT_OF(flats));
    int64_t lateness = (int64_t)(flat * 5 % COUNT_OF(flats)) * 9 * MINUTE;
    double demand = 1;
    double hours = (double)(time - METERS_FITTED) / (double)HOUR;
    for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++) {
        demand += habit->share * shape_wave(time, habit->period, habit->peak + lateness);
        hours += habit->share * shape_wave_area(time, habit->period, habit->peak + lateness);
    }
    shape_begin_reading(out, time);
    shape_append_field(out, "energy", usual_power * hours, 3);
    shape_append_field(out, "power", usual_power * demand, 2);
    shape_append_field(out, "flow_temp", 42 + 14 * demand + shape_drift(time, MINUTE, flat), 1);
    shape_append_field(out, "return_temp", 30 + 6 * demand + 2 * usual_power, 1);
    shape_append_field(out, "room_temp",
                       17 + 2 * usual_power + 1.2 * demand + 0.4 * shape_drift(time, HOUR, flat),
                       1);
    buffer_append_byte(out, '}');
}

const struct fleet fleet_heat_meters = {
    .stream = "heat_meters",
    .topic = "estate/meters/",
    .party = "estate",
    .every = 10 * SECOND,
    .history_every = 6 * MINUTE,
    .devices = flats,
    .count = COUNT_OF(flats),
    .read = read_meter,
};

static const struct fleet_device masts[] = {
    {"airfield", "{mast_m: 10}"},
    {"park", "{mast_m: 2}"},
    {"riverside", "{mast_m: 4}"},
};

static void read_mast(size_t mast, int64_t time, struct buffer *out)
{
    double cloud = shape_drift(time, 7 * HOUR, 1);
    double daylight = fmax(shape_wave(time, DAY, 11 * HOUR), 0);
    double gust = shape_drift(time, 30 * SECOND, mast);
    shape_begin_reading(out, time);
    shape_append_field(out, "temp", shape_outdoors(time, mast) + 0.7 * (double)mast, 1);
    shape_append_field(
        out, "humidity",
        70 + 3 * (double)mast - 14 * shape_wave(time, DAY, 14 * HOUR) + 8 * cloud + gust, 0);
    shape_append_field(out, "wind",
                       (5 - (double)mast) * (1 + 0.6 * shape_drift(time, 5 * HOUR, 2) + 0.2 * gust),
                       1);
    shape_append_field(out, "sunshine", daylight * (420 - 220 * cloud + 20 * gust), 0);
    buffer_append_byte(out, '}');
}

const struct fleet fleet_weather = {
    .stream = "weather",
    .topic = "city/weather/",
    .party = "city",
    .every = 10 * SECOND,
    .history_every = 5 * MINUTE,
    .devices = masts,
    .count = COUNT_OF(masts),
    .read = read_mast,
};

static const struct fleet_device kerbs[] = {
    {"ring_road", "{lanes: 6}"},
    {"high_street", "{lanes: 2}"},
    {"school", "{lanes: 1}"},
};

static void read_kerb(size_t kerb, int64_t time, struct buffer *out)
{
    double traffic =
        1 + 0.45 * shape_wave(time, DAY, 12 * HOUR) + 0.35 * shape_wave(time, 12 * HOUR, 6 * HOUR);
    double stillness = 1 - 0.3 * shape_drift(time, 5 * HOUR, 2);
    double fumes = traffic * stillness * (1 + 0.1 * shape_drift(time, 40 * SECOND, kerb));
    shape_begin_reading(out, time);
    shape_append_field(out, "no2", 6 + fumes * (30 - 10 * (double)kerb), 1);
    shape_append_field(out, "pm2_5", 4 * stillness + fumes * (8 - 2 * (double)kerb), 1);
    buffer_append_byte(out, '}');
}

const struct fleet fleet_air_quality = {
    .stream = "air_quality",
    .topic = "city/air/",
    .party = "city",
    .every = 10 * SECOND,
    .history_every = 5 * MINUTE,
    .devices = kerbs,
    .count = COUNT_OF(kerbs),
    .read = read_kerb,
};

static const struct fleet_device rooms[] = {
    {"attic", NULL},
    {"hall", NULL},
    {"office", NULL},
    {"workshop", NULL},
};

static void read_room(size_t room, int64_t time, struct buffer *out)
{
    double use = shape_wave(time, DAY, 13 * HOUR);
    double flutter = shape_drift(time, 15 * SECOND, room);
    double airing = shape_drift(time, 40 * MINUTE, room);
    shape_begin_reading(out, time);
    shape_append_field(out, "temperature",
                       18.5 + (double)room + 1.8 * use - 0.4 * airing + 0.1 * flutter, 2);
    shape_append_field(out, "humidity", 52 - 2 * (double)room - 5 * use + 3 * airing + flutter, 1);
    shape_append_field(out, "pressure", 1013 + 14 * shape_drift(time, 31 * HOUR, 3), 2);
    shape_append_field(out, "co2", 750 + 220 * use - 90 * airing + 12 * flutter, 0);
    shape_append_field(out, "battery", 3.2 + 0.1 * shape_drift(time, 20 * DAY, room), 3);
    shape_append_field(out, "rssi", -58 - 7 * (double)room + 4 * flutter, 0);
    buffer_printf(out, ",\"mode\":\"%s\",\"window\":%s,\"sequence\":%lld}",
                  use > -0.3 ? "comfort" : "eco", airing > 0.8 ? "true" : "false",
                  (long long)(time % DAY / SECOND));
}

const struct fleet fleet_rooms = {
    .stream = "rooms",
    .topic = "demo/rooms/",
    .every = SECOND,
    .history_every = 5 * MINUTE,
    .devices = rooms,
    .count = COUNT_OF(rooms),
    .read = read_room,
};
