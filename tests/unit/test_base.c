#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/zone.h"
#include "reading/name.h"
#include "support/unit.h"

#include <math.h>
#include <time.h>

static int64_t time_of(const char *text)
{
    int64_t time = 0;
    bool has_zone = false;
    CHECK(timestamp_parse(slice_of(text), &time, &has_zone), "%s", text);
    return time;
}

TEST(times_are_read_in_their_usual_spellings)
{
    static const char *const spellings[] = {
        "2025-03-14T09:30:00Z",    "2025-03-14t09:30:00z",      "2025-03-14 09:30:00",
        "2025-03-14T09:30",        "2025-03-14T10:30:00+01:00", "2025-03-14T04:00:00-0530",
        "2025-03-14 11:30:00 +02", "2025-03-14 09:30:00 UTC",   "2025-03-14T09:30:00.000000999Z",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(time_of(spellings[i]), 1741944600 * SECOND);
    assert_int_equal(time_of("1970-01-02"), DAY);
    assert_int_equal(time_of("1969-12-31T23:59:59,25Z"), -750 * MILLISECOND);
}

TEST(what_is_not_a_time_is_refused)
{
    static const char *const texts[] = {
        "",
        "2025",
        "2025-02-29",
        "2025-13-01",
        "2025-00-10",
        "2025-03-14T24:00",
        "2025-03-14T09:60",
        "2025-03-14T09:30:00.",
        "2025-03-14T09:30Zx",
        "2025-03-14T09:30+1",
        "14/03/2025",
        "0000-01-01",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK(!timestamp_parse(slice_of(texts[i]), &(int64_t){0}, &(bool){0}), "%s", texts[i]);
}

TEST(the_calendar_agrees_with_the_c_library_and_reads_back)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        int64_t time =
            TIMESTAMP_MIN + (int64_t)(random_next(&seed) % (TIMESTAMP_MAX - TIMESTAMP_MIN));
        time_t seconds = (time - TIMESTAMP_MIN) / SECOND + TIMESTAMP_MIN / SECOND;
        struct tm parts;
        gmtime_r(&seconds, &parts);
        struct date date = date_of_time(time);
        assert_true(date.year == parts.tm_year + 1900 && date.month == parts.tm_mon + 1 &&
                    date.day == parts.tm_mday);
        char text[TIMESTAMP_SIZE];
        timestamp_format(time, text);
        assert_int_equal(time_of(text), time);
    }
}

TEST(zones_agree_with_the_c_library_into_the_far_future)
{
    static const char *const names[] = {"Europe/London",
                                        "America/New_York",
                                        "Australia/Lord_Howe",
                                        "Asia/Kolkata",
                                        "Europe/Dublin",
                                        "America/Santiago",
                                        "UTC"};
    struct error err;
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct zone *zone = zone_load(names[i], &err);
        CHECK(zone, "%s", err.message);
        setenv("TZ", names[i], 1);
        tzset();
        for (int j = 0; j < 20000; j++) {
            time_t seconds = (time_t)random_below(&seed, 130 * 365 * 48) * 1800;
            struct tm parts;
            localtime_r(&seconds, &parts);
            assert_int_equal(zone_offset(zone, seconds * SECOND), parts.tm_gmtoff * SECOND);
        }
        zone_free(zone);
    }
}

TEST(local_times_around_a_change_of_clocks)
{
    struct error err;
    struct zone *london = zone_load("Europe/London", &err);
    assert_int_equal(zone_to_utc(london, time_of("2025-07-01 12:00")),
                     time_of("2025-07-01T11:00Z"));
    assert_int_equal(zone_to_utc(london, time_of("2025-03-30 01:30")),
                     time_of("2025-03-30T01:30Z"));
    assert_int_equal(zone_to_utc(london, time_of("2025-03-30 02:00")),
                     time_of("2025-03-30T01:00Z"));
    assert_int_equal(zone_to_utc(london, time_of("2025-10-26 01:30")),
                     time_of("2025-10-26T00:30Z"));
    assert_int_equal(zone_to_utc(london, time_of("2025-10-26 02:00")),
                     time_of("2025-10-26T02:00Z"));
    zone_free(london);
    static const char *const wrong[] = {"Mars/Olympus", "../zoneinfo/UTC", "/etc/localtime",
                                        "Europe",       "leapseconds",     ""};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_null(zone_load(wrong[i], &err));
}

TEST(quantities_need_their_units)
{
    struct error err;
    int64_t value = 0;
    SUCCEEDS(quantity_parse_duration("250ms", &value, &err));
    assert_int_equal(value, 250 * MILLISECOND);
    SUCCEEDS(quantity_parse_duration("1.5h", &value, &err));
    assert_int_equal(value, 90 * MINUTE);
    SUCCEEDS(quantity_parse_size("10GB", &value, &err));
    assert_int_equal(value, INT64_C(10) << 30);
    static const char *const wrong[] = {"",     "10",   "s",    "-1s",         "0s",
                                        "1e3s", "0x1s", "infd", "99999999999d"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(quantity_parse_duration(wrong[i], &value, &err), -1);
}

TEST(numbers_are_written_briefly_and_read_back_exactly)
{
    struct buffer text = {0};
    text_append_number(&text, -0.05);
    text_append_number(&text, 21);
    assert_slice_equal(buffer_slice(&text), "-0.0521");
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        union {
            uint64_t bits;
            double real;
        } value = {random_next(&seed)};
        if (i % 2 || !isfinite(value.real))
            value.real = (double)(int32_t)value.bits / pow(10, i % 9);
        text.length = 0;
        text_append_number(&text, value.real);
        assert_true(strtod(buffer_text(&text), NULL) == value.real);
    }
    buffer_free(&text);
}

TEST(json_strings_are_escaped_and_repaired)
{
    struct buffer text = {0};
    text_append_json_string(&text, SLICE("a\"\\\n\0é\xff"));
    assert_slice_equal(buffer_slice(&text), "\"a\\\"\\\\\\n\\u0000é\xef\xbf\xbd\"");
    buffer_free(&text);
}

TEST(names_are_made_from_data_in_any_script)
{
    static const char *const cases[][2] = {
        {"ENERGY.Power", "energy_power"},
        {"PM2.5", "pm2_5"},
        {"__a -- b__", "a_b"},
        {"Température (°C)", "température_c"},
        {"ТЕМП", "темп"},
        {"तापमान", "तापमान"},
        {"%", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = name_from_data(slice_of(cases[i][0]));
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_their_usual_spellings),
        cmocka_unit_test(what_is_not_a_time_is_refused),
        cmocka_unit_test(the_calendar_agrees_with_the_c_library_and_reads_back),
        cmocka_unit_test(zones_agree_with_the_c_library_into_the_far_future),
        cmocka_unit_test(local_times_around_a_change_of_clocks),
        cmocka_unit_test(quantities_need_their_units),
        cmocka_unit_test(numbers_are_written_briefly_and_read_back_exactly),
        cmocka_unit_test(json_strings_are_escaped_and_repaired),
        cmocka_unit_test(names_are_made_from_data_in_any_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
