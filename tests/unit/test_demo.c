/* The demo's simulated devices. */
#include "base/memory.h"
#include "base/random.h"
#include "catalog/keys.h"
#include "cli/demo/fleet.h"
#include "cli/demo/road.h"
#include "support/unit.h"

#define START (INT64_C(1800000000) * SECOND)
#define LOOSE_PROBE (-127)

/* NaN if the reading lacks the field. */
static double value_of(const struct fleet *fleet, size_t device, int64_t time, const char *field)
{
    struct buffer text = {0};
    fleet->read(device, time, &text);
    json_t *reading = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(reading);
    const json_t *value = keys_get(reading, field);
    double number = value ? json_number_value(value) : NAN;
    json_decref(reading);
    buffer_free(&text);
    return number;
}

static int64_t any_time(uint64_t *seed)
{
    return START + random_below(seed, 20 * 365 * 86400) * SECOND;
}

TEST(every_reading_is_json_with_its_own_time)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < FLEETS; i++)
        for (size_t round = 0; round < 500; round++) {
            int64_t time = any_time(&seed);
            double ts = value_of(fleets[i], round % fleets[i]->count, time, "ts");
            assert_int_equal((int64_t)ts * MILLISECOND, time);
        }
}

static bool has_long_been_warm(size_t truck, int64_t now)
{
    for (int64_t time = now - 15 * MINUTE; time <= now; time += MINUTE) {
        double temp = value_of(&fleet_trucks, truck, time, "temp");
        if (temp <= 8 && temp != LOOSE_PROBE)
            return false;
    }
    return true;
}

TEST(at_any_time_one_or_two_trucks_are_too_warm)
{
    uint64_t seed = 2;
    for (int round = 0; round < 1000; round++) {
        int64_t now = any_time(&seed);
        size_t warm = 0;
        for (size_t truck = 0; truck < fleet_trucks.count; truck++)
            warm += has_long_been_warm(truck, now);
        assert_in_range(warm, 1, 2);
    }
}

static struct point place_of(size_t truck, int64_t time)
{
    return (struct point){value_of(&fleet_trucks, truck, time, "lat"),
                          value_of(&fleet_trucks, truck, time, "lon")};
}

TEST(trucks_travel_far_and_never_jump)
{
    for (size_t truck = 0; truck < fleet_trucks.count; truck++) {
        double travelled = 0;
        for (int64_t time = START; time < START + DAY; time += MINUTE) {
            struct point from = place_of(truck, time);
            struct point to = place_of(truck, time + MINUTE);
            if (isnan(from.lat) || isnan(to.lat))
                continue;
            assert_true(point_distance(from, to) < 100000.0 / 60);
            travelled += point_distance(from, to);
        }
        assert_in_range((int)(travelled / 1000), 1400, 2000);
    }
}

TEST(a_road_leads_from_one_town_to_the_other)
{
    enum road road = ROAD_MUNICH_VIENNA;
    assert_true(point_distance(road_point(road, 0), (struct point){48.14, 11.58}) < 15000);
    struct point end = road_point(road, road_length(road) + 1000);
    assert_true(point_distance(end, (struct point){48.21, 16.37}) < 15000);
}

TEST(a_meter_counts_the_power_that_it_reports)
{
    uint64_t seed = 3;
    for (size_t round = 0; round < 2000; round++) {
        size_t flat = round % fleet_heat_meters.count;
        int64_t time = any_time(&seed);
        double used = value_of(&fleet_heat_meters, flat, time + 3 * MINUTE, "energy") -
                      value_of(&fleet_heat_meters, flat, time - 3 * MINUTE, "energy");
        assert_true(used > 0);
        assert_true(fabs(10 * used - value_of(&fleet_heat_meters, flat, time, "power")) < 0.03);
    }
}

static size_t count_lines(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == '\n';
    return count;
}

TEST(history_in_two_parts_is_the_same_as_in_one)
{
    uint64_t seed = 4;
    for (size_t round = 0; round < 60; round++) {
        const struct fleet *fleet = fleets[round % FLEETS];
        int64_t from = any_time(&seed);
        int64_t stop = clock_floor(from + 2 * HOUR, round % 4 ? SECOND : HOUR);
        struct buffer whole = {0};
        struct buffer parts = {0};
        fleet_write_history(fleet, 0, from, from + 5 * HOUR, &whole);
        fleet_write_history(fleet, 0, from, stop, &parts);
        fleet_write_history(fleet, 0, stop, from + 5 * HOUR, &parts);
        assert_int_equal(count_lines(buffer_slice(&whole)), 5 * HOUR / fleet->history_every);
        assert_string_equal(buffer_text(&whole), buffer_text(&parts));
        buffer_free(&whole);
        buffer_free(&parts);
    }
}

TEST(history_is_bounded_and_has_a_bad_reading_whenever_it_ends)
{
    uint64_t seed = 5;
    for (int round = 0; round < 20; round++) {
        struct buffer text = {0};
        fleet_write_history(&fleet_trucks, 1, 0, any_time(&seed), &text);
        assert_int_equal(count_lines(buffer_slice(&text)), 6 * DAY / (2 * MINUTE));
        assert_non_null(strstr(buffer_text(&text), "\"temp\":-127"));
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reading_is_json_with_its_own_time),
        cmocka_unit_test(at_any_time_one_or_two_trucks_are_too_warm),
        cmocka_unit_test(trucks_travel_far_and_never_jump),
        cmocka_unit_test(a_road_leads_from_one_town_to_the_other),
        cmocka_unit_test(a_meter_counts_the_power_that_it_reports),
        cmocka_unit_test(history_in_two_parts_is_the_same_as_in_one),
        cmocka_unit_test(history_is_bounded_and_has_a_bad_reading_whenever_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
