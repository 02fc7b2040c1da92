/* Streams: their documents, checks, inference and routing. */
#include "refine/automatic.h"
#include "support/refining.h"

TEST(declared_fields_are_checked)
{
    refining_declare(
        "s", "topic: 's/{device}'\n"
             "fields: {t: {min: -5, max: 60}, n: int, on: bool, mode: {values: [eco, away]},\n"
             "         seen: time, deep: {type: int, from: a.b}}");
    static const char *const cases[][2] = {
        {"{`t`:60,`n`:3.0,`on`:true,`mode`:`eco`}", ROW(",`t`:60,`n`:3,`on`:true,`mode`:`eco`")},
        {"{`t`:null}", ROW("")},
        {"{`T`:`-1.5`,`n`:`9007199254740993`}", ROW(",`t`:-1.5,`n`:9007199254740993")},
        {"{`seen`:`2025-01-01 01:00:00+01:00`}", ROW(",`seen`:`2025-01-01T00:00:00Z`")},
        {"{`a`:{`b`:1,`c`:[2]},`z`:{`y`:null},`x`:`q`}",
         ROW(",`deep`:1") " + {`a`:{`c`:[2]},`x`:`q`}"},
        {"{`t`:1,`t`:2}", ROW(",`t`:1") " + {`t`:2}"},
        {"{`T`:1,`t`:99}", "field `t`: 99 is above the maximum 60"},
        {"{`seen`:20270131093000}", "field `seen`: 20270131093000 is not a time (type time)"},
        {"{`t`:-5.01}", "field `t`: -5.01 is below the minimum -5"},
        {"{`t`:1e999}", "field `t`: 1e999 is not a number (type float)"},
        {"{`t`:61,`n`:1.5}",
         "field `t`: 61 is above the maximum 60; field `n`: 1.5 is not a whole number (type int)"},
        {"{`t`:{`v`:1}}", "field `t`: {`v`:1} is not a number (type float)"},
        {"{`n`:9223372036854775808}",
         "field `n`: 9223372036854775808 is not a whole number (type int)"},
        {"{`on`:`ON`,`t`:` +01.5`,`n`:`007`}", ROW(",`t`:1.5,`n`:7,`on`:true")},
        {"{`on`:0,`t`:`NaN`,`n`:``,`deep`:nan}", ROW(",`on`:false")},
        {"{`on`:2}", "field `on`: 2 is not true or false (type bool)"},
        {"{`on`:`open`}", "field `on`: `open` is not true or false (type bool)"},
        {"{`mode`:`Eco`}", "field `mode`: `Eco` is not one of the allowed values: eco, away"},
        {"{`t`:1", "the payload is not JSON: it ends too soon at byte 6"},
        {"", ""},
        {"oops", "the payload is not JSON: a value was expected at byte 0; and as text, it would "
                 "need a field called `value`"},
        {"[{`t`:1},{`t`:99},{`t`:2}]",
         ROW(",`t`:1") "\n" ROW(",`t`:2") "\nfield `t`: 99 is above the maximum 60"},
        {"[{`t`:1},{`t`", "the payload is not JSON: it ends too soon at byte 13"},
        {"\xef\xbb\xbf{`t`:1}\r\n", ROW(",`t`:1")},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_blanked_value_is_kept_in_extra)
{
    refining_declare("s", "{topic: s/+, invalid: blank, fields: {t: {max: 60}, h: float}}");
    static const char *const cases[][2] = {{"{`t`:99,`h`:1}", ROW(",`h`:1") " + {`t`:99}"}};
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_declared_time_and_device_come_from_the_payload)
{
    refining_declare("s",
                     "{topic: s/+, device: id, time: {from: m.at, zone: Europe/Oslo}, fields: {}}");
    static const char *const cases[][2] = {
        {"{`id`:7,`m`:{`at`:`2021-06-10 12:00:00`}}", "{`ts`:`2021-06-10T10:00:00Z`,`device`:`7`}"},
        {"{`id`:`\\u00e9`,`m`:{`at`:41}}", "{`ts`:`1970-01-01T00:00:41Z`,`device`:`é`}"},
        {"{`id`:`d`}", ROW("")},
        {"{`id`:`d`,`m`:{`at`:`noon`}}",
         "time `m.at`: `noon` is neither an epoch nor a time like 2026-01-31T09:30:00Z"},
        {"{`id`:[]}", "device `id`: [] is not a name of 1 to 1024 bytes"},
        {"{}", "device `id`: it is missing"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_posted_reading_may_state_its_time_and_device)
{
    refining_declare("s", "{device: id, time: at, infer: true, fields: {t: {max: 9}}}");
    static const char *const cases[][2] = {
        {"{`at`:5,`id`:`x`,`t`:1,`_device`:`d`,`_ts`:`1901-01-01T01:00:00+01:00`}",
         "{`ts`:`1901-01-01T00:00:00Z`,`device`:`d`,`t`:1,`at`:5,`id`:`x`}"},
        {"{`_ts`:null,`_device`:`d`,`a`:{`_ts`:1}}", ROW(",`a_ts`:1")},
        {"{`_device`:`d`,`t`:10}", "field `t`: 10 is above the maximum 9"},
        {"{`_device`:`d`,`_ts`:`noon`}",
         "time `_ts`: `noon` is neither an epoch nor a time like 2026-01-31T09:30:00Z"},
    };
    check_sent(refine_posted, cases, COUNT_OF(cases));
}

TEST(a_reading_older_than_keep_is_rejected)
{
    refining_declare("s", "{topic: s/+, keep: {raw: 1d}}");
    static const char *const cases[][2] = {
        {"{`ts`:`2025-03-13T09:30:00Z`}", "{`ts`:`2025-03-13T09:30:00Z`,`device`:`d`}"},
        {"{`ts`:`2025-03-13T09:29:59Z`}",
         "its time, 2025-03-13T09:29:59Z, is too old for the stream's `keep`"},
    };
    check_cases(cases, COUNT_OF(cases));
}

#define AT_2023 "{`ts`:`2023-11-14T22:13:20.250Z`,`device`:`d`}"

TEST(inference_loses_no_value)
{
    static const char *const cases[][2] = {
        {"{`junk`:1,", "the payload is not JSON: it ends too soon at byte 10"},
        {"{`t`:12,`E`:{`P.x`:true},`l`:[1],`n`:null}", ROW(",`t`:12,`e_p_x`:true,`l_0`:1")},
        {"{`t`:12.46,`T`:`a`,`device`:`x`,`%`:1}",
         ROW(",`t`:12.46,`t_2`:`a`,`device_2`:`x`,`field`:1")},
        {"{`t`:`warm`,`T`:5}", ROW(",`t_2`:`5`,`t_as_number`:5") " + {`t`:`warm`}"},
        {"{`t`:9007199254740993}", ROW("") " + {`t`:9007199254740993}"},
        {"37.4", ROW(",`value`:37.4")},
        {"[1,2]", ROW(",`value_0`:1,`value_1`:2")},
        {"{`ts`:1700000000.25}", AT_2023},
        {"{`Time`:1700000000250}", AT_2023},
        {"{`TST`:`1700000000250000`}", AT_2023},
        {"{`timestamp`:1700000000250000000}", AT_2023},
        {"{`time`:`2023-11-14T23:13:20.25+01:00`}", AT_2023},
        {"{`time`:`Tue, 14 Nov 2023 22:13:20.25 GMT`}", AT_2023},
        {"{`ts`:41}", ROW(",`ts_2`:41")},
        {"{`ts`:1742031001}", ROW(",`ts_2`:1742031001")},
        {"{`time`:`2025-03-14 10:31:03`}", ROW(",`time`:`2025-03-14 10:31:03`")},
    };
    check_cases(cases, COUNT_OF(cases));
    const struct stream *stream = streams_match(refining.streams, PARTY_ADMIN_ID, SLICE("s"));
    assert_int_equal(schema_find(lake_table_schema(stream->readings), "junk"), -1);
}

TEST(a_time_is_read_by_its_format_or_only_if_it_is_certain)
{
    refining_declare("s", "{topic: s/+, time: at, fields: {}}");
    static const char *const recognised[][2] = {
        {"{`at`:`31.01.2024 09:30`}", "{`ts`:`2024-01-31T09:30:00Z`,`device`:`d`}"},
        {"{`at`:`01/02/2024`}",
         "time `at`: `01/02/2024` can be read in two ways: give the stream's time a `format`"},
    };
    check_cases(recognised, COUNT_OF(recognised));
    refining_declare(
        "s", "{topic: s/+, time: {from: at, format: '%m/%d/%Y', zone: Asia/Tokyo}, fields: {}}");
    static const char *const formatted[][2] = {
        {"{`at`:`01/02/2024`}", "{`ts`:`2024-01-01T15:00:00Z`,`device`:`d`}"},
        {"{`at`:`31/01/2024`}", "time `at`: `31/01/2024` does not fit the format %m/%d/%Y"},
    };
    check_cases(formatted, COUNT_OF(formatted));
}

TEST(paths_reach_into_arrays_and_have_alternatives)
{
    refining_declare("s", "{topic: s/+, device: [model, id], time: [up.at, at], fields: {"
                          "p: {from: [p, 'p[0]', watts], max: 9}, far: {from: l.17}, l_1: int}}");
    static const char *const cases[][2] = {
        {"{`id`:`d`,`watts`:99,`p`:1}", ROW(",`p`:1") " + {`watts`:99}"},
        {"{`id`:`d`,`p`:`nan`,`watts`:2}", ROW(",`p`:2")},
        {"{`model`:`d`,`p`:[3]}", ROW(",`p`:3")},
        {"{`id`:`d`,`p`:[3,nan,4]}", ROW(",`p`:3") " + {`p`:[3,null,4]}"},
        {"{`id`:`d`,`l`:[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7]}",
         ROW(",`far`:7,`l_1`:1") " + {`l`:[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7]}"},
        {"{`id`:7,`at`:1,`model`:`m`,`up`:{`at`:2}}",
         "{`ts`:`1970-01-01T00:00:02Z`,`device`:`m/7`} + {`at`:1}"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_range_is_in_the_unit_sent)
{
    refining_declare("s", "{topic: s/+, fields: {t: {unit: degF, convert: degC, min: 32},"
                          "p: {unit: kW, convert: si}, n: {unit: furlongs}}}");
    static const char *const cases[][2] = {
        {"{`t`:`212`,`p`:1.1,`n`:3}", ROW(",`t`:100,`p`:1100,`n`:3")},
        {"{`t`:32,`p`:1e308}", ROW(",`t`:0") " + {`p`:1e308}"},
        {"{`t`:31}", "field `t`: 31 is below the minimum 32"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_topic_can_name_the_field)
{
    refining_declare("s", "topic: 's/+/{field}/#'");
    assert_string_equal(refine_as(PARTY_ADMIN_ID, "s/d/relay/0", "21,5"),
                        AT_ARRIVAL "\"device\":\"d\",\"relay_0\":\"21,5\"}");
    assert_string_equal(refine_as(PARTY_ADMIN_ID, "s/d/relay/0/power", "1.5"),
                        AT_ARRIVAL "\"device\":\"d\",\"relay_0_power\":1.5}");
    assert_string_equal(refine_as(PARTY_ADMIN_ID, "s/d/air", "{\"t\":2}"),
                        AT_ARRIVAL "\"device\":\"d\",\"air_t\":2}");
}

TEST(fields_past_the_limit_go_to_extra)
{
    struct buffer payload = {0};
    for (int i = 0; i <= STREAM_FIELDS_MAX; i++)
        buffer_printf(&payload, "%c\"f%d\":%d", i ? ',' : '{', i, i);
    buffer_append_byte(&payload, '}');
    assert_contains(refine_as(PARTY_ADMIN_ID, "s", buffer_text(&payload)),
                    "\"f255\":255} + {\"f256\":256}");
    buffer_free(&payload);
}

static void check_route(uint64_t party, const char *topic, const char *stream, const char *device)
{
    char *expected = memory_printf(AT_ARRIVAL "\"device\":\"%s\"}", device);
    assert_string_equal(refine_as(party, topic, "{}"), expected);
    assert_string_equal(refining.stream, stream);
    free(expected);
}

TEST(one_stream_takes_each_message)
{
    check_route(PARTY_ADMIN_ID, "a/b/c", "a", "b/c");
    check_route(PARTY_ADMIN_ID, "a", "a", "default");
    refining_declare("wide", "topic: +/+/c");
    refining_declare("narrow", "topic: 'a/{device}/#'");
    check_route(PARTY_ADMIN_ID, "a/b/c", "narrow", "b");
    check_route(PARTY_ADMIN_ID, "x/y/c", "wide", "x/y");
    check_route(WORLD_ESTATE_ID, "estate/y/c", "estate", "y/c");
    check_route(WORLD_ESTATE_ID, "a/b/c", "estate_a", "b/c");
}

TEST(automatic_names_are_bent_to_fit)
{
    static const char *const cases[][2] = {
        {"My-Sensors", "my_sensors"}, {"my sensors", "my_sensors_2"},
        {"audit", "audit_2"},         {"x_hour", "x_hour_2"},
        {"42", "stream_42"},          {"Büro", "buro"},
        {"温度", "stream"},           {"/", "stream_2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_route(PARTY_ADMIN_ID, cases[i][0], cases[i][1], "default");
}

TEST(a_topic_that_cannot_have_a_stream_does_not_keep_others_from_theirs)
{
    check_route(PARTY_ADMIN_ID, "{device}/a", "other", "{device}/a");
    check_route(PARTY_ADMIN_ID, "kitchen/a", "kitchen", "a");
    check_route(PARTY_ADMIN_ID, "{field}/a", "other", "{field}/a");
    check_route(PARTY_ADMIN_ID, "{device}/b", "other", "{device}/b");
}

TEST(topics_past_the_limit_of_streams_share_one)
{
    for (int i = 0; i < AUTOMATIC_STREAMS_MAX; i++)
        refine_as(PARTY_ADMIN_ID, PATH_FORMAT("t%d", i), "{}");
    check_route(PARTY_ADMIN_ID, "late/comer", "other", "late/comer");
    check_route(PARTY_ADMIN_ID, "later", "other", "later");
    check_route(PARTY_ADMIN_ID, "t7/x", "t7", "x");
}

TEST(several_workers_make_what_one_would)
{
    enum {
        COUNT = 5000
    };
    struct log_record *records = memory_new(COUNT, sizeof *records);
    struct buffer expected = {0};
    for (int i = 0; i < COUNT; i++) {
        /* A new field turns up now and then, in the middle of some worker's stretch. */
        records[i] =
            refining_message(PARTY_ADMIN_ID, "s/d", memory_printf("{\"f%d\":%d}", i / 700, i));
        buffer_printf(&expected, "%s" AT_ARRIVAL "\"device\":\"d\",\"f%d\":%d}", i ? "\n" : "",
                      i / 700, i);
    }
    for (int round = 0; round < 2; round++) {
        refine_all(records, 1500);
        assert_true(strcmp(refine_all(records, COUNT), buffer_text(&expected)) == 0);
    }
    for (int i = 0; i < COUNT; i++)
        free((char *)records[i].payload.data);
    free(records);
    buffer_free(&expected);
}

TEST(wrong_documents_say_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"feilds: {}", "unknown key \"feilds\" (did you mean \"fields\"?)"},
        {"fields: [a]", "\"fields\" must be a set of keys and values, not a list"},
        {"fields: {t: {type: double}}",
         "field \"t\": \"type\" is \"double\", and must be one of: float, int"},
        {"fields: {t: {min: 2, max: 1}}", "\"min\" is greater than \"max\""},
        {"fields: {t: {type: text, min: 2}}", "for float and int fields"},
        {"fields: {t: {type: text, values: [a, 1]}}", "item 2 of \"values\" is not text"},
        {"fields: {ts: time}", "every table has that column"},
        {"fields: {a b: int, A_B: int}", "two fields make the column \"a_b\""},
        {"topic: a/#/b", "# must be the last level"},
        {"topic: 'a/{id}'", "only {device} and {field} may be in braces"},
        {"topic: 'a/{field}/{field}'", "once each"},
        {"format: cbor", "must be one of: auto, json"},
        {"time: {format: '%Q'}", "time: "},
        {"fields: {a: {from: []}}", "must list 1 to 16 paths"},
        {"fields: {a: {from: [x, 'y[0]']}, b: {from: y.0}}", "both read"},
        {"fields: {t: {type: text, kind: counter}}", "is for float and int fields"},
        {"fields: {t: {convert: si}}", "needs \"unit\""},
        {"fields: {t: {type: text, unit: W, convert: kW}}", "is for float and int fields"},
        {"fields: {t: {unit: celcius, convert: K}}", "did you mean"},
        {"fields: {t: {unit: degC, convert: W}}", "temperature"},
        {"topic: $SYS/x", "are the hub's"},
        {"topic: estate/x", "add \"owner: estate\""},
        {"{topic: 'a/{device}', device: id}", "not both"},
        {"time: {zone: CEST+}", "unknown time zone"},
        {"topic: #", "put a lone # in quotes"},
        {"every: 10", "needs a unit"},
        {"every: often", "is not a duration"},
        {"a: 1\na: 2", "test:2: the key \"a\" comes twice"},
        {"topic: a\n\tevery: 1s", "test:2: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(
            world_try_put(&refining.world, &stream_kind, "s", PARTY_ADMIN_ID, cases[i][0], &err),
            -1);
        assert_contains(err.message, cases[i][1]);
    }
}

/* On s/d, first taken by another hub so long before. */
static const char *refine_linked(const char *payload, int64_t wait)
{
    struct log_record record = refining_message(PARTY_ADMIN_ID, "s/d", payload);
    record.origin_hub = 7;
    record.origin_time = ARRIVAL - wait;
    return refine_all(&record, 1);
}

TEST(a_message_that_waited_in_a_link_keeps_its_time)
{
    refining_declare("s", "{topic: 's/{device}', keep: {raw: 2d}}");
    assert_contains(refine_linked("{\"v\":1}", HOUR), "2025-03-14T08:30:00Z");
    assert_contains(refine_linked("[{\"n\":\"v\",\"t\":-60,\"v\":1}]", HOUR),
                    "2025-03-14T08:29:00Z");
    assert_contains(refine_linked("{\"ts\":\"2025-03-14T07:00:00Z\",\"v\":1}", HOUR),
                    "2025-03-14T07:00:00Z");
    assert_contains(refine_linked("{\"v\":1}", 3 * DAY), "too old");
    /* That hub's clock had not been set. */
    assert_contains(refine_linked("{\"v\":1}", ARRIVAL - HOUR), AT_ARRIVAL);
}

TEST(a_linked_reading_may_repeat_its_device)
{
    assert_null(strstr(refine_linked("{\"device\":\"d\",\"v\":1}", 0), "device_2"));
    assert_contains(refine_linked("{\"device\":\"e\"}", 0), "\"device_2\":\"e\"");
    assert_contains(refine_published("{\"device\":\"d\"}"), "\"device_2\":\"d\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFINING_TEST(declared_fields_are_checked),
        REFINING_TEST(a_blanked_value_is_kept_in_extra),
        REFINING_TEST(a_declared_time_and_device_come_from_the_payload),
        REFINING_TEST(a_posted_reading_may_state_its_time_and_device),
        REFINING_TEST(a_reading_older_than_keep_is_rejected),
        REFINING_TEST(a_message_that_waited_in_a_link_keeps_its_time),
        REFINING_TEST(a_linked_reading_may_repeat_its_device),
        REFINING_TEST(inference_loses_no_value),
        REFINING_TEST(a_time_is_read_by_its_format_or_only_if_it_is_certain),
        REFINING_TEST(paths_reach_into_arrays_and_have_alternatives),
        REFINING_TEST(a_range_is_in_the_unit_sent),
        REFINING_TEST(a_topic_can_name_the_field),
        REFINING_TEST(fields_past_the_limit_go_to_extra),
        REFINING_TEST(one_stream_takes_each_message),
        REFINING_TEST(automatic_names_are_bent_to_fit),
        REFINING_TEST(a_topic_that_cannot_have_a_stream_does_not_keep_others_from_theirs),
        REFINING_TEST(topics_past_the_limit_of_streams_share_one),
        REFINING_TEST(several_workers_make_what_one_would),
        REFINING_TEST(wrong_documents_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
