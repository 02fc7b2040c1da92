/* From messages to rows, with real streams and tables but no log and no files. */
#include "access/party.h"
#include "base/clock.h"
#include "base/report.h"
#include "reading/render.h"
#include "refine/automatic.h"
#include "refine/crew.h"
#include "support/unit.h"
#include "support/world.h"

#define ARRIVAL (1741944600 * SECOND)
#define AT_ARRIVAL "{\"ts\":\"2025-03-14T09:30:00Z\","

static struct {
    struct world world;
    struct lake *lake;
    struct streams *streams;
    struct crew *crew;
    struct buffer seen; /* a line for each row and reject */
    const char *stream; /* that took the last message */
} hub;

static int set_up(void **state)
{
    (void)state;
    struct error err;
    report_set_threshold(REPORT_WARNING);
    world_make(&hub.world);
    hub.lake = lake_open(
        &(struct lake_options){fs_system(), hub.world.database, hub.world.directory, MINUTE}, &err);
    CHECK(hub.lake, "%s", err.message);
    hub.streams = streams_new(hub.world.catalog, hub.lake, NULL);
    hub.crew = crew_start(hub.streams, 4);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    crew_stop(hub.crew);
    streams_free(hub.streams);
    lake_close(hub.lake);
    world_remove(&hub.world);
    buffer_free(&hub.seen);
    return 0;
}

static void take(void *context, const struct run *run)
{
    (void)context;
    for (const struct output *output = run->outputs; output; output = output->next) {
        const struct batch *rows = &output->readings;
        hub.stream = output->paths.stream->document->name;
        for (size_t i = 0; i < rows->rows; i++) {
            render_reading(&hub.seen, lake_table_schema(output->paths.stream->readings), rows, i);
            if (batch_has(rows, READING_EXTRA, i))
                buffer_printf(&hub.seen, " + %.*s", SLICE_ARGS(batch_text(rows, READING_EXTRA, i)));
            buffer_append_byte(&hub.seen, '\n');
        }
        for (size_t i = 0; i < output->rejects.rows; i++)
            buffer_printf(&hub.seen, "%.*s\n",
                          SLICE_ARGS(batch_text(&output->rejects, REJECT_REASON, i)));
    }
}

static const char *refine_all(const struct log_record *records, size_t count)
{
    struct error err;
    if (streams_refresh(hub.streams, &err) != 0)
        crew_forget(hub.crew);
    hub.seen.length = 0;
    for (size_t done = 0; count > 0; records += done, count -= done)
        SUCCEEDS(crew_refine(hub.crew, records, count, take, NULL, &done, &err));
    hub.seen.length -= hub.seen.length > 0;
    return buffer_text(&hub.seen);
}

static struct log_record message(uint64_t party, const char *topic, const char *payload)
{
    return (struct log_record){LOG_MESSAGE,
                               .party = party,
                               .time = ARRIVAL,
                               .topic = slice_of(topic),
                               .payload = slice_of(payload),
                               .position = 1};
}

static const char *refine_as(uint64_t party, const char *topic, const char *payload)
{
    struct log_record record = message(party, topic, payload);
    return refine_all(&record, 1);
}

static const char *publish(const char *payload)
{
    return refine_as(PARTY_ADMIN_ID, "s/d", payload);
}

static const char *post(const char *payload)
{
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    struct log_record record = message(PARTY_ADMIN_ID, "", payload);
    record.type = LOG_READING;
    record.stream = snapshot_find(snapshot, &stream_kind, "s")->id;
    snapshot_release(snapshot);
    return refine_all(&record, 1);
}

/* Each case is a payload, and what must come of it. Backticks stand for quotes. */
static void check_sent(const char *(*send)(const char *), const char *const cases[][2],
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *payload = memory_copy_text(cases[i][0]);
        char *expected = memory_copy_text(cases[i][1]);
        for (char *at = NULL; (at = strchr(payload, '`')) || (at = strchr(expected, '`'));)
            *at = '"';
        assert_string_equal(send(payload), expected);
        free(payload);
        free(expected);
    }
}

static void check_cases(const char *const cases[][2], size_t count)
{
    check_sent(publish, cases, count);
}

static void declare(const char *name, const char *yaml)
{
    world_put(&hub.world, &stream_kind, name, PARTY_ADMIN_ID, yaml);
}

#define ROW(fields) AT_ARRIVAL "`device`:`d`" fields "}"

TEST(declared_fields_are_checked)
{
    declare("s", "topic: 's/{device}'\n"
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
        {"{`on`:`yes`}", "field `on`: `yes` is not true or false (type bool)"},
        {"{`mode`:`Eco`}", "field `mode`: `Eco` is not one of the allowed values"},
        {"{`t`:1", "the payload is not JSON: it ends too soon at byte 6"},
        {"", "the payload is not JSON: it ends too soon at byte 0"},
        {"[{`t`:1},{`t`:99},{`t`:2}]",
         ROW(",`t`:1") "\n" ROW(",`t`:2") "\nfield `t`: 99 is above the maximum 60"},
        {"[{`t`:1},{`t`", "the payload is not JSON: it ends too soon at byte 13"},
        {"\xef\xbb\xbf{`t`:1}\r\n", ROW(",`t`:1")},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_blanked_value_is_kept_in_extra)
{
    declare("s", "{topic: s/+, invalid: blank, fields: {t: {max: 60}, h: float}}");
    static const char *const cases[][2] = {{"{`t`:99,`h`:1}", ROW(",`h`:1") " + {`t`:99}"}};
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_declared_time_and_device_come_from_the_payload)
{
    declare("s", "{topic: s/+, device: id, time: {from: m.at, zone: Europe/Oslo}, fields: {}}");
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
    declare("s", "{device: id, time: at, infer: true, fields: {t: {max: 9}}}");
    static const char *const cases[][2] = {
        {"{`at`:5,`id`:`x`,`t`:1,`_device`:`d`,`_ts`:`1901-01-01T01:00:00+01:00`}",
         "{`ts`:`1901-01-01T00:00:00Z`,`device`:`d`,`t`:1,`at`:5,`id`:`x`}"},
        {"{`_ts`:null,`_device`:`d`,`a`:{`_ts`:1}}", ROW(",`a_ts`:1")},
        {"{`_device`:`d`,`t`:10}", "field `t`: 10 is above the maximum 9"},
        {"{`_device`:`d`,`_ts`:`noon`}",
         "time `_ts`: `noon` is neither an epoch nor a time like 2026-01-31T09:30:00Z"},
    };
    check_sent(post, cases, COUNT_OF(cases));
}

TEST(a_reading_older_than_keep_is_rejected)
{
    declare("s", "{topic: s/+, keep: {raw: 1d}}");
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
        {"{`t`:12,`E`:{`P.x`:true},`l`:[1],`n`:null}", ROW(",`t`:12,`e_p_x`:true") " + {`l`:[1]}"},
        {"{`t`:12.46,`T`:`a`,`device`:`x`,`%`:1}",
         ROW(",`t`:12.46,`t_2`:`a`,`device_2`:`x`,`field`:1")},
        {"{`t`:`warm`,`T`:5}", ROW("") " + {`t`:`warm`,`T`:5}"},
        {"{`t`:9007199254740993}", ROW("") " + {`t`:9007199254740993}"},
        {"37.4", ROW(",`value`:37.4")},
        {"[1,2]", ROW("") " + {`value`:[1,2]}"},
        {"{`ts`:1700000000.25}", AT_2023},
        {"{`Time`:1700000000250}", AT_2023},
        {"{`TST`:`1700000000250000`}", AT_2023},
        {"{`timestamp`:1700000000250000000}", AT_2023},
        {"{`time`:`2023-11-14T23:13:20.25+01:00`}", AT_2023},
        {"{`ts`:41}", ROW(",`ts_2`:41")},
        {"{`ts`:1742031001}", ROW(",`ts_2`:1742031001")},
        {"{`time`:`2025-03-14 10:31:03`}", ROW(",`time`:`2025-03-14 10:31:03`")},
    };
    check_cases(cases, COUNT_OF(cases));
    const struct stream *stream = streams_match(hub.streams, PARTY_ADMIN_ID, SLICE("s"));
    assert_int_equal(schema_find(lake_table_schema(stream->readings), "junk"), -1);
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
    assert_string_equal(hub.stream, stream);
    free(expected);
}

TEST(one_stream_takes_each_message)
{
    check_route(PARTY_ADMIN_ID, "a/b/c", "a", "b/c");
    check_route(PARTY_ADMIN_ID, "a", "a", "default");
    declare("wide", "topic: +/+/c");
    declare("narrow", "topic: 'a/{device}/#'");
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
        records[i] = message(PARTY_ADMIN_ID, "s/d", memory_printf("{\"f%d\":%d}", i / 700, i));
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
        {"topic: 'a/{id}'", "only {device} may be in braces"},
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
            world_try_put(&hub.world, &stream_kind, "s", PARTY_ADMIN_ID, cases[i][0], &err), -1);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(declared_fields_are_checked, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_blanked_value_is_kept_in_extra, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_declared_time_and_device_come_from_the_payload, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_posted_reading_may_state_its_time_and_device, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_reading_older_than_keep_is_rejected, set_up, tear_down),
        cmocka_unit_test_setup_teardown(inference_loses_no_value, set_up, tear_down),
        cmocka_unit_test_setup_teardown(fields_past_the_limit_go_to_extra, set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_stream_takes_each_message, set_up, tear_down),
        cmocka_unit_test_setup_teardown(automatic_names_are_bent_to_fit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_topic_that_cannot_have_a_stream_does_not_keep_others_from_theirs, set_up, tear_down),
        cmocka_unit_test_setup_teardown(topics_past_the_limit_of_streams_share_one, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(several_workers_make_what_one_would, set_up, tear_down),
        cmocka_unit_test_setup_teardown(wrong_documents_say_what_is_wrong, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
