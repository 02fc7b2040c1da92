/* The carrier's refrigerated trucks, and the cold stores and trailers at its depot. */
#include "base/memory.h"
#include "cli/demo/fleet.h"
#include "cli/demo/road.h"
#include "cli/demo/shape.h"

#define CRUISING_KM_H 76.0
#define TRAFFIC_PERIOD (25 * MINUTE)
#define UNLOADING (50 * MINUTE)
#define DOOR_OPEN (20 * MINUTE)
/* The trucks' cooling units cut out by turns. */
#define FAILURE_TURN (9 * HOUR)
#define FAILURE_LENGTH (90 * MINUTE)

#define TRUCK_WITH_BAD_PROBE 1
/* What a one-wire probe reports when its lead is loose. */
#define LOOSE_PROBE (-127)
#define TRUCK_WITH_BAD_MODEM 4
/* So that an alert is open whenever the demo starts. */
#define TRUCK_WITH_BAD_COOLING 5
#define TRUCK_IN_TUNNELS 7

static const struct fleet_device trucks[] = {
    {"truck1", "{route: Rotterdam to Frankfurt, cargo: Strawberries, pallets: 33}"},
    {"truck2", "{route: Frankfurt to Munich, cargo: Lettuce, pallets: 33, probe: Loose lead}"},
    {"truck3", "{route: Munich to Vienna, cargo: Yoghurt, pallets: 18}"},
    {"truck4", "{route: Paris to Rotterdam, cargo: Soft cheese, pallets: 33}"},
    {"truck5", "{route: Hamburg to Frankfurt, cargo: Herring, pallets: 18, modem: Unreliable}"},
    {"truck6", "{route: Verona to Munich, cargo: Peaches, pallets: 33, cooling: Worn out}"},
    {"truck7", "{route: Berlin to Cologne, cargo: Milk, pallets: 33}"},
    {"truck8", "{route: Lyon to Frankfurt, cargo: Apricots, pallets: 26}"},
};

/* What each load is kept at, in degC. */
static const double setpoints[COUNT_OF(trucks)] = {1.2, 2.0, 4.3, 5.1, 0.4, 3.0, 3.5, 2.8};

struct journey {
    int64_t load;      /* counts the trips, there or back */
    int64_t unloading; /* for how long it has been at its destination; negative on the way */
    struct point place;
    double speed; /* km/h */
};

static struct journey journey_at(size_t truck, int64_t time)
{
    enum road road = (enum road)truck;
    double length = road_length(road);
    int64_t driving =
        clock_floor((int64_t)(length / 1000 / CRUISING_KM_H * (double)HOUR), TRAFFIC_PERIOD);
    int64_t own_time = time + (int64_t)truck * 67 * MINUTE;
    int64_t since = own_time % (driving + UNLOADING);
    struct journey journey = {own_time / (driving + UNLOADING), .unloading = since - driving};

    double hours = (double)driving / (double)HOUR;
    double part = 1;
    if (since < driving) {
        part = (double)since / (double)driving +
               0.08 * shape_wave_area(since, TRAFFIC_PERIOD, 0) / hours;
        journey.speed = length / 1000 / hours * (1 + 0.08 * shape_wave(since, TRAFFIC_PERIOD, 0));
    }
    journey.place = road_point(road, length * (journey.load % 2 ? 1 - part : part));
    return journey;
}

/* From 0 to 1. */
static double cooling_failure(size_t truck, int64_t time)
{
    if (truck == TRUCK_WITH_BAD_COOLING)
        return 1;
    int64_t round = (int64_t)COUNT_OF(trucks) * FAILURE_TURN;
    int64_t since = (time + (int64_t)truck * 3 * FAILURE_TURN) % round;
    return shape_ramp(since, 0, 30 * MINUTE) - shape_ramp(since, FAILURE_LENGTH, 20 * MINUTE);
}

static double cargo_temperature(size_t truck, int64_t time, const struct journey *journey)
{
    double door = shape_ramp(journey->unloading, 0, DOOR_OPEN) -
                  shape_ramp(journey->unloading, DOOR_OPEN, DOOR_OPEN);
    double failure = cooling_failure(truck, time);
    double daytime = shape_wave(time, DAY, 14 * HOUR);
    double cooled = setpoints[truck] + 0.3 * daytime + door +
                    0.2 * shape_wave(time, 43 * MINUTE, (int64_t)truck * 7 * MINUTE);
    double uncooled = 11 + 1.4 * daytime + 0.6 * shape_drift(time, 5 * HOUR, truck);
    return cooled + failure * (uncooled - cooled) + 0.08 * shape_drift(time, 9 * SECOND, truck);
}

static void read_truck(size_t truck, int64_t time, struct buffer *out)
{
    struct journey journey = journey_at(truck, time);
    int64_t second = time / SECOND;
    bool is_loose = truck == TRUCK_WITH_BAD_PROBE && second % 614 < 2;
    bool has_no_fix = truck == TRUCK_IN_TUNNELS && journey.unloading < 0 && second % 422 < 2;
    bool is_open = journey.unloading >= 0 && journey.unloading < DOOR_OPEN;
    shape_begin_reading(out, time);
    shape_append_field(out, "temp",
                       is_loose ? LOOSE_PROBE : cargo_temperature(truck, time, &journey), 2);
    shape_append_field(out, "outside", shape_outdoors(time, truck), 1);
    shape_append_field(out, "speed", journey.speed, 1);
    if (!has_no_fix) {
        shape_append_field(out, "lat", journey.place.lat, 5);
        shape_append_field(out, "lon", journey.place.lon, 5);
    }
    shape_append_field(out, "trip_id", (double)(journey.load % 1000), 0);
    buffer_printf(out, ",\"door\":\"%s\"}", is_open ? "open" : "shut");
}

static bool truck_is_away(size_t truck, int64_t elapsed)
{
    return truck == TRUCK_WITH_BAD_MODEM && elapsed % (4 * MINUTE) < 25 * SECOND;
}

const struct fleet fleet_trucks = {
    .stream = "trucks",
    .topic = "carrier/trucks/",
    .party = "carrier",
    .every = 2 * SECOND,
    .history_every = 2 * MINUTE,
    .devices = trucks,
    .count = COUNT_OF(trucks),
    .read = read_truck,
    .is_away = truck_is_away,
};

#define FREEZERS 1
#define FIXED_STORES 3

static const struct fleet_device stores[] = {
    {"freezer", "{holds: Frozen goods, pallets: 400}"},
    {"chiller1", "{holds: Dairy, pallets: 250}"},
    {"chiller2", "{holds: Fruit and salad, pallets: 250}"},
    {"trailer1", "{dock: 1}"},
    {"trailer2", "{dock: 2}"},
    {"trailer3", "{dock: 3}"},
    {"trailer4", "{dock: 4}"},
    {"trailer5", "{dock: 5}"},
};

static void read_store(size_t store, int64_t time, struct buffer *out)
{
    double work = shape_wave(time, DAY, 11 * HOUR);
    double compressor = shape_wave(time, 71 * MINUTE, (int64_t)store * 13 * MINUTE);
    double flutter = shape_drift(time, 20 * SECOND, store);
    double setpoint = store < FREEZERS ? -20 : 2 + 0.3 * (double)store;
    double usual_power = store < FIXED_STORES ? 24 - 6 * (double)store : 5;
    shape_begin_reading(out, time);
    shape_append_field(out, "temp", setpoint + 0.6 * work + 0.3 * compressor + 0.05 * flutter, 2);
    shape_append_field(out, "power",
                       usual_power * (1 + 0.3 * work - 0.15 * compressor + 0.03 * flutter), 1);
    buffer_append_byte(out, '}');
}

/* Trailers are plugged in and taken away far faster than real ones, so that watches move. */
static bool store_is_away(size_t store, int64_t elapsed)
{
    return store >= FIXED_STORES && shape_drift(elapsed, 25 * SECOND, store) > 0.15;
}

const struct fleet fleet_cold_stores = {
    .stream = "cold_stores",
    .topic = "carrier/depot/",
    .party = "carrier",
    .site = SITE_DEPOT,
    .every = 5 * SECOND,
    .history_every = 5 * MINUTE,
    .devices = stores,
    .count = COUNT_OF(stores),
    .read = read_store,
    .is_away = store_is_away,
};
