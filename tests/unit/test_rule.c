/* What docs/rules.md says, case by case. test_rule_model.c has the random ones. */
#include "support/ruling.h"

#define LATE "!it came too long after newer readings, and the rule left it out"
#define EVERY "each: true, when: 'true', "

TEST(for_and_clear_hold_an_alert_back_and_keep_it_up)
{
    ruling_begin("when: temp > 8, for: 20s, clear: temp < 7");
    PLAYS("0 temp=9; 19 temp=9; 20 temp=8; 30 temp=9; 40; 49 temp=9", "");
    PLAYS("50; until 55; 60 temp=9; 70 temp=7.5; 80; 90 temp=9", "60 raised");
    PLAYS("100 temp=6; 110 temp=9; 120 temp=9; 130 temp=9", "100 cleared; 130 raised");
}

TEST(what_would_be_cleared_at_once_is_not_raised)
{
    ruling_begin("when: 'max(temp, 1m) > 8', clear: temp < 7");
    PLAYS("0 temp=9; 1 temp=6; 2 temp=6; 3 temp=7", "0 raised; 1 cleared; 3 raised");
}

TEST(each_raises_every_time_and_needs_no_state)
{
    ruling_begin("when: temp > 8, each: true");
    PLAYS("500 temp=9; 501 temp=9; 502 temp=1; 0 temp=9",
          "500 raised; 501 raised; 0 raised historical");
    assert_int_equal(states_count(ruling.states), 0);
    ruling_begin("when: temp > 8, each: true, for: 2s");
    PLAYS("0 temp=9; 1 temp=9; 2 temp=9; 3 temp=9; 4 temp=1; 5 temp=9", "2 raised; 3 raised");
}

TEST(where_keeps_readings_from_windows_and_silences)
{
    ruling_begin("where: ok, when: 'count(1m) = 2 or silent(10s)'");
    PLAYS("0 ok=1; 1 ok=0; 2; 3 ok=1; 4 ok=1; 12 ok=0; until 20", "3 raised; 4 cleared; 14 raised");
}

TEST(fields_have_every_type_and_nulls_are_left_out)
{
    ruling_begin(EVERY "fields: {a: door, b: ok, c: ts + 1s, d: 90s, e: n / 2, f: temp, g: 7}");
    PLAYS("0 door=\"\\ ok=1 n=3", "0 raised a=\"\\ b=true c=2024-10-04T00:00:01Z d=90 e=1.5 g=7");
    assert_string_equal(ruling_play("1 door=%09000d", 0),
                        "1 raised c=2024-10-04T00:00:02Z d=90 g=7");
}

TEST(counting_a_condition_counts_when_it_holds)
{
    ruling_begin(EVERY "fields: {a: 'count(temp > 8, 1m)', b: 'count(1m, temp > 8)', "
                       "c: 'count(temp, 1m)', d: 'count(1m)'}");
    ruling_play("0 temp=9; 1 temp=0; 2");
    PLAYS("3 temp=1", "3 raised a=1 b=1 c=3 d=4");
}

TEST(numbers_of_very_different_sizes_leave_no_trace)
{
    ruling_begin(EVERY "fields: {sum: 'sum(temp, 2)', step: 'change(n, 2)'}");
    ruling_play("0 temp=1.7e308");
    PLAYS("1 temp=1.7e308 n=9007199254740992", "1 raised step=0");
    PLAYS("2 temp=1 n=9007199254740993; 3 temp=0.5",
          "2 raised sum=1.7e+308 step=1; 3 raised sum=1.5 step=1");
}

TEST(texts_are_remembered)
{
    ruling_begin("when: door != previous(door), each: true, "
                 "fields: {was: 'previous(door, 2)', first: 'oldest(door, 3s)'}");
    PLAYS("0 door=shut; 1 door=open; 2 door=open; 3 door=ajar",
          "1 raised first=shut; 3 raised was=open first=open");
}

TEST(after_needs_the_order_and_the_time)
{
    ruling_begin("when: \"after(temp > 8, door = 'open', 10s)\", each: true");
    PLAYS("0 temp=9; 1 door=open temp=9; 5 temp=1; 6 device=e temp=9", "");
    PLAYS("11 temp=9; 11.5 temp=9", "11 raised");
    PLAYS("20 door=open; 19 temp=9; 21 temp=9", "21 raised");
}

TEST(a_sequence_can_hold_what_looks_back)
{
    ruling_begin("when: 'after(n = 3, after(n = 2, n = 1, 5s), 5s)', each: true");
    PLAYS("0 n=2; 1 n=1; 2 n=3; 3 n=2", "");
    ruling_restart();
    PLAYS("8 n=3; 9 n=2; 10 n=3", "8 raised");
    ruling_begin("when: 'happened(sum(n, 2) > 9, 5s) and not happened(sum(n, 3) > 99, 5s)'");
    PLAYS("0 n=5; 1 n=5; 2 n=1; 6 n=1", "1 raised; 6 cleared");
}

TEST(a_silence_is_found_by_the_hubs_clock_and_dated_by_the_devices)
{
    ruling_begin("when: silent(10s), fields: {last: latest(temp), now: temp}");
    PLAYS("until 100; 100@103 temp=4; until 112.9", "");
    PLAYS("until 113", "110 raised last=4");
    assert_int_equal(ruling.type->due(ruling.self), NEVER);
    PLAYS("900 temp=5; until 910", "900 cleared last=5 now=5; 910 raised last=5");
}

TEST(a_silence_takes_for_each_and_a_filter)
{
    ruling_begin("when: silent(10s), for: 5s");
    PLAYS("0; 14; until 28.9", "");
    PLAYS("until 99", "29 raised");
    ruling_begin("when: silent(10s), each: true");
    PLAYS("0; 50; until 99", "10 raised; 60 raised");
    ruling_begin("when: 'silent(10s, ok)'");
    PLAYS("0 ok=1; 5 ok=0; 12 ok=0; 13 ok=1", "10 raised; 13 cleared");
    ruling_begin("when: silent(10s), clear: silent(30s)");
    PLAYS("0; until 99", "10 raised; 30 cleared");
}

TEST(a_device_whose_clock_is_stuck_is_not_silent)
{
    ruling_begin("when: silent(10s)");
    PLAYS("0@0; 0@8; 0@16; 0@24; until 33", "");
}

TEST(a_silence_is_judged_after_a_restart_with_no_reading_to_show_the_types)
{
    ruling_begin("when: \"silent(10s) and latest(door) = 'open' and latest(n) > 1.5\"");
    PLAYS("0 door=open n=2; 0 device=e door=shut n=2", "");
    ruling_restart();
    PLAYS("until 20", "10 raised");
}

TEST(many_silences_at_once_come_in_parts)
{
    ruling_begin("when: silent(10s)");
    for (int i = 0; i < 9000; i++)
        ruling_play("0 device=%d", i);
    ruling.type->tick(ruling.self, RULING_EPOCH + MINUTE, (struct place){0}, &ruling.yield);
    size_t first = ruling.yield.count;
    assert_in_range(first, 1, 8192);
    yield_clear(&ruling.yield);
    ruling.type->tick(ruling.self, RULING_EPOCH + MINUTE, (struct place){0}, &ruling.yield);
    assert_int_equal(first + ruling.yield.count, 9000);
}

TEST(what_is_over_a_minute_old_is_historical)
{
    ruling_begin("when: temp > 8 or silent(100s)");
    PLAYS("0@1000; 939@1000 temp=1; 940@1000 temp=9",
          "100 raised historical; 939 cleared historical; 940 raised");
}

TEST(an_overtaken_reading_is_not_judged)
{
    ruling_begin("when: temp > 8");
    PLAYS("100 temp=9; 90 temp=1; 101 temp=9; 102 temp=1", "100 raised; 102 cleared");
}

TEST(readings_far_behind_are_left_out_until_they_are_a_backlog)
{
    ruling_begin("when: 'count(10) >= 2', fields: {n: 'count(10)'}");
    PLAYS("1000; 1001; 0; 1002; 1; 2", "1001 raised n=2; 0 " LATE);
    PLAYS("3; 4", "3 cleared historical n=1; 4 raised historical n=2");
}

TEST(the_way_back_from_a_backlog_is_no_silence_and_does_not_count_for_for)
{
    ruling_begin("when: temp > 8 or silent(100s), for: 5s");
    PLAYS("1000 temp=1; 0; 1; 2 temp=9", "0 " LATE);
    ruling_restart();
    PLAYS("1001 temp=9; 1005 temp=9; 1006 temp=9", "1006 raised");
}

TEST(one_slow_clock_does_not_turn_a_group_back)
{
    ruling_begin("group: all, when: 'count(1m) < 2'");
    PLAYS("1000; 1001", "1000 raised group=all; 1001 cleared group=all");
    for (int i = 0; i < 99; i++)
        assert_string_equal(ruling_play("%d device=e", i), i ? "" : "0 e " LATE);
    PLAYS("99 device=e", "99 e raised historical group=all");
}

TEST(a_reading_from_the_future_does_not_blind_a_rule)
{
    ruling_begin("when: 'max(temp, 10s) > 8'");
    PLAYS("0 temp=1; 7200@1 temp=1; 2 temp=9", "2 raised");
    ruling_restart();
    PLAYS("7200@3 temp=1; 4 temp=1; 12 temp=1", "12 cleared");
    ruling_begin("when: 'max(temp, 10s) > 8'");
    PLAYS("0 temp=9; 9000000@1 temp=1; 10 temp=1", "0 raised; 10 cleared");
}

TEST(groups_join_devices_and_have_distinct_names)
{
    ruling_begin("group: [site, door, floor], when: 'count(1m) = 2'");
    PLAYS("0 site=a/b door=% floor=1; 1 site=a door=b/% floor=1; 2 site=a/b floor=1", "");
    PLAYS("3 device=e site=a/b door=% floor=1", "3 e raised group=a%2Fb/%25/1");
    assert_int_equal(states_count(ruling.states), 2);
    ruling_begin("group: site, when: silent(5s)");
    PLAYS("0 site=x/y; 3 device=e site=x/y; until 9", "8 e raised group=x/y");
    assert_contains(ruling_play("10 site=%01025d", 0), "more than 1024 bytes");
}

TEST(inputs_share_a_devices_windows)
{
    ruling_begin("input: [a, b], when: latest(temp) > 8 and latest(level) < 2, "
                 "fields: {from: stream, sum: 'sum(n, 1m)'}");
    PLAYS("10 temp=9 n=1; 10 stream=b device=e level=1; 9 stream=b level=1 n=0.5; 11 temp=1",
          "9 raised from=b sum=1.5; 11 cleared from=a sum=1.5");
}

TEST(inputs_that_differ_on_a_type_are_told_of_once_a_minute)
{
    ruling_begin("input: [a, b], when: site is null or silent(1s)");
    assert_contains(ruling_play("0"),
                    "does not fit its input: when: \"site\" is a number in \"b\"");
    PLAYS("59", "");
    assert_contains(ruling_play("60"), "does not fit");
}

TEST(a_field_that_comes_later_is_null_until_then)
{
    ruling_begin("when: 'avg(rain * 2, 1m) > 1 or ok'");
    PLAYS("0 ok=1; 1 ok=0", "0 raised");
    struct schema *grown = schema_copy(ruling.schemas[0]);
    schema_add(grown, "rain", COLUMN_FLOAT, "rain");
    schema_release(ruling.schemas[0]);
    ruling.schemas[0] = grown;
    PLAYS("2 ok=0 rain=0; 3 rain=2", "2 cleared; 3 raised");
}

static void check_inside(const char *area, double lat, double lon, const char *expected)
{
    ruling_begin(EVERY "areas: {x: %s}, fields: {in: \"inside('x')\"}", area);
    assert_string_equal(ruling_play("0 lat=%.9f lon=%.9f", lat, lon) + strlen("0 raised"),
                        expected);
}

TEST(areas_are_circles_and_polygons_anywhere)
{
    const char *circle = "{lat: 60, lon: 180, radius: 1000}"; /* a degree east is 55.6 km */
    check_inside(circle, 60, -179.983, " in=true");
    check_inside(circle, 60, 179.981, " in=false");
    check_inside(circle, 91, 0, "");
    const char *notched = "{polygon: [[0, 0], [0, 4], [4, 4], [1, 2], [4, 0]]}";
    check_inside(notched, 2, 0.5, " in=true");
    check_inside(notched, 2, 2, " in=false");
    check_inside(notched, 1, 1, " in=true");
    check_inside(notched, 1, -1, " in=false");
    const char *fiji = "{polygon: [[-20, -178], [-20, 176], [-15, 176], [-15, -178]]}";
    check_inside(fiji, -17, 178, " in=true");
    check_inside(fiji, -17, -179, " in=true");
    check_inside(fiji, -17, 0, " in=false");
    const char *wide = "{polygon: [[0, 170], [0, -90], [0, 10], [9, 10], [9, -90], [9, 170]]}";
    check_inside(wide, 5, 5, " in=true");
    check_inside(wide, 5, 90, " in=false");
    ruling_begin(EVERY "fields: {km: 'round(distance(lat, lon, 90, 0) / 1000)'}");
    PLAYS("0 lat=0 lon=77; 1 lat=0", "0 raised km=10008; 1 raised");
}

TEST(an_edit_keeps_the_windows_that_it_leaves_alone)
{
    ruling_begin("when: 'sum(temp, 1m) > 2 and count(1m) > 0'");
    PLAYS("0 temp=1; 1 temp=2", "1 raised");
    ruling_apply("when: 'count(2m) > 0 and SUM( (temp), 60s) > 9', "
                 "fields: {sum: 'sum(temp, 1m)', n: 'count(2m)'}");
    PLAYS("2 temp=4", "2 cleared sum=7 n=1");
    ruling_apply("where: temp > 0, when: 'true', fields: {sum: 'sum(temp, 1m)'}");
    PLAYS("3 temp=8", "3 raised sum=8");
    ruling_apply("where: temp > 0, group: all, when: 'true', fields: {sum: 'sum(temp, 1m)'}");
    PLAYS("4 temp=16", "4 raised group=all sum=16");
}

TEST(calls_that_differ_a_little_are_different_windows)
{
    ruling_begin(EVERY "fields: {a: 'count(9, n < 2)', b: 'count(9, n <= 2)', "
                       "c: 'count(9, ok is true)', d: 'count(9, ok is not true)', "
                       "e: \"count(9, door = 'x')\", f: \"count(9, door = 'X')\"}");
    PLAYS("0 n=2 door=x", "0 raised a=0 b=1 c=0 d=1 e=1 f=0");
}

TEST(an_edit_of_when_starts_for_again)
{
    ruling_begin("when: temp > 8, for: 10s");
    PLAYS("0 temp=9; 0 device=e temp=9; 8 temp=9", "");
    ruling_apply("when: temp > 8, for: 9s");
    PLAYS("9 device=e temp=9", "9 e raised");
    ruling_apply("when: n > 8, for: 9s");
    PLAYS("10 n=9; 18 n=9; 19 n=9", "19 raised");
    ruling_begin("when: silent(10s), for: 10s");
    PLAYS("0; until 15", "");
    ruling_apply("when: silent(10s) or ok, for: 10s");
    PLAYS("until 99", "20 raised");
}

TEST(an_edit_that_adds_silence_knows_who_was_last_heard)
{
    ruling_begin("group: all, when: temp > 8");
    PLAYS("0 device=e", "");
    ruling_apply("group: all, when: silent(10s)");
    PLAYS("until 20", "10 e raised group=all");
}

TEST(states_do_not_outlast_a_version_that_keeps_none)
{
    ruling_begin("each: true, when: silent(10s)");
    PLAYS("0", "");
    ruling_apply("each: true, when: temp > 8");
    PLAYS("8; 16", "");
    ruling_apply("each: true, when: silent(10s)");
    PLAYS("until 20", "");
}

TEST(full_states_leave_out_what_is_new_and_go_on_with_the_rest)
{
    ruling_begin("when: 'count(1m) > 2 or temp > 8'");
    PLAYS("0; 1", "");
    states_account(ruling.states, (ptrdiff_t)(STATES_BYTES_MAX - ruling_bytes()));
    assert_contains(ruling_play("2 temp=9"), "2 raised; 2 !the rule's states take all");
    assert_contains(ruling_play("70 device=e temp=9"), "70 e !the rule's states take all");
    PLAYS("71 temp=1", "71 cleared");
    assert_int_equal(states_count(ruling.states), 1);
}

TEST(memory_is_given_back_as_windows_empty)
{
    ruling_begin("when: 'count(1m) < 0', fields: {first: 'oldest(door, 1m)'}");
    for (int i = 0; i < 500; i++)
        ruling_play("%g door=%0100d", i / 10.0, i);
    assert_true(ruling_bytes() > 500 * 100);
    ruling_play("200");
    assert_in_range(ruling_bytes(), 1, 2000);
}

static void check_refused(const char *keys, const char *reason)
{
    struct error err;
    CHECK(!ruling_parse(keys, &err), "%s was accepted", keys);
    assert_int_equal(err.code, ERROR_INVALID);
    assert_contains(err.message, reason);
}

TEST(a_bad_rule_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"for: 1s", "when"},
        {"when: 'avg(temp, 5m)'", "when: it must be a condition"},
        {"when: 'avg(temp) > 1'", "cannot take 1 argument; write it as avg(temp, 5m)"},
        {"when: 'agv(temp, 5m) > 1'", "did you mean \"avg\""},
        {"when: 'avg(device, 5m) > 1'", "argument 1 of \"avg\" must be a number, not text"},
        {"when: 'avg(temp, n) > 1'", "must be written as a duration or a whole number"},
        {"when: 'avg(temp, 0) > 1'", "from 1 to 100000"},
        {"when: 'avg(temp, 100001) > 1'", "from 1 to 100000"},
        {"when: 'avg(temp, -5m) > 1'", "above zero"},
        {"when: 'avg(temp, 3651d) > 1'", "at most 3650d"},
        {"when: 'avg(temp, 5m, 1) > 1'", "argument 3 of \"avg\" must be a condition"},
        {"when: 'max(abs(avg(temp, 5m)), 1h) > 1'", "cannot take what looks back itself"},
        {"when: 'happened(not silent(5m), 1h)'", "\"happened\" cannot take \"silent\""},
        {"when: 'previous(temp, 5m) > 1'", "a whole number"},
        {"when: silent(10)", "must be written as a duration"},
        {"when: ok, where: 'count(1m) > 1'", "where: it sees one reading"},
        {"when: ok, clear: '1'", "clear: it must be a condition"},
        {"when: ok, clear: not ok, each: true", "nothing is cleared"},
        {"when: ok, for: soon", "for: "},
        {"when: ok, for: 3651d", "at most 3650d"},
        {"when: ok, group: []", "1 to 8 fields"},
        {"when: ok, group: [a, b, c, d, e, f, g, h, i]", "1 to 8 fields"},
        {"when: ok, fields: {State: temp}", "every alert has that"},
        {"when: ok, fields: {ts: temp}", "every alert has that"},
        {"when: ok, fields: {x: [temp]}", "must be an expression"},
        {"when: ok, fields: {x: temp +}", "field \"x\": column"},
        {"when: inside(depot)", "'single quotes'"},
        {"when: \"inside('depot')\"", "unknown area 'depot'; \"areas\" has none"},
        {"when: ok, areas: {x: 1}", "area \"x\": it must be"},
        {"when: ok, areas: {x: {lat: 91, lon: 0, radius: 1}}", "latitude from -90 to 90"},
        {"when: ok, areas: {x: {lat: 0, lon: 0, radius: 0}}", "above 0"},
        {"when: ok, areas: {x: {polygon: [[0, 0], [1, 1]]}}", "3 to 1000 corners"},
        {"when: ok, areas: {x: {polygon: [[0, 0], [1, 1], [2]]}}", "corner 3"},
        {"when: ok, areas: {x: {polygon: [[80, 0], [80, 120], [80, -120]]}}", "surround a pole"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(cases[i][0], cases[i][1]);
}

TEST(calls_and_fields_are_bounded)
{
    struct buffer keys = {0};
    buffer_append_text(&keys, "when: ok");
    for (int i = 1; i <= 64; i++)
        buffer_printf(&keys, " and silent(%ds) and silent(1s)", i);
    ruling_begin("%s", buffer_text(&keys));
    buffer_append_text(&keys, " and silent(65s)");
    check_refused(buffer_text(&keys), "at most 64 different");
    keys.length = 0;
    for (int i = 0; i < 32; i++)
        buffer_printf(&keys, "f%d: temp, ", i);
    ruling_begin("when: ok, fields: {%s}", buffer_text(&keys));
    char *more = memory_printf("when: ok, fields: {%s last: temp}", buffer_text(&keys));
    check_refused(more, "at most 32 fields");
    free(more);
    buffer_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULING_TEST(for_and_clear_hold_an_alert_back_and_keep_it_up),
        RULING_TEST(what_would_be_cleared_at_once_is_not_raised),
        RULING_TEST(each_raises_every_time_and_needs_no_state),
        RULING_TEST(where_keeps_readings_from_windows_and_silences),
        RULING_TEST(fields_have_every_type_and_nulls_are_left_out),
        RULING_TEST(counting_a_condition_counts_when_it_holds),
        RULING_TEST(numbers_of_very_different_sizes_leave_no_trace),
        RULING_TEST(texts_are_remembered),
        RULING_TEST(after_needs_the_order_and_the_time),
        RULING_TEST(a_sequence_can_hold_what_looks_back),
        RULING_TEST(a_silence_is_found_by_the_hubs_clock_and_dated_by_the_devices),
        RULING_TEST(a_silence_takes_for_each_and_a_filter),
        RULING_TEST(a_device_whose_clock_is_stuck_is_not_silent),
        RULING_TEST(a_silence_is_judged_after_a_restart_with_no_reading_to_show_the_types),
        RULING_TEST(many_silences_at_once_come_in_parts),
        RULING_TEST(what_is_over_a_minute_old_is_historical),
        RULING_TEST(an_overtaken_reading_is_not_judged),
        RULING_TEST(readings_far_behind_are_left_out_until_they_are_a_backlog),
        RULING_TEST(the_way_back_from_a_backlog_is_no_silence_and_does_not_count_for_for),
        RULING_TEST(one_slow_clock_does_not_turn_a_group_back),
        RULING_TEST(a_reading_from_the_future_does_not_blind_a_rule),
        RULING_TEST(groups_join_devices_and_have_distinct_names),
        RULING_TEST(inputs_share_a_devices_windows),
        RULING_TEST(inputs_that_differ_on_a_type_are_told_of_once_a_minute),
        RULING_TEST(a_field_that_comes_later_is_null_until_then),
        RULING_TEST(areas_are_circles_and_polygons_anywhere),
        RULING_TEST(an_edit_keeps_the_windows_that_it_leaves_alone),
        RULING_TEST(calls_that_differ_a_little_are_different_windows),
        RULING_TEST(an_edit_of_when_starts_for_again),
        RULING_TEST(an_edit_that_adds_silence_knows_who_was_last_heard),
        RULING_TEST(states_do_not_outlast_a_version_that_keeps_none),
        RULING_TEST(full_states_leave_out_what_is_new_and_go_on_with_the_rest),
        RULING_TEST(memory_is_given_back_as_windows_empty),
        RULING_TEST(a_bad_rule_is_refused_with_the_cause),
        RULING_TEST(calls_and_fields_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
