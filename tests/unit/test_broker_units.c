/* Compute units: who may be one, and which connection its tasks reach. */
#include "access/party.h"
#include "access/policy/policy.h"
#include "base/clock.h"
#include "mqtt/property.h"
#include "refine/stream.h"
#include "support/stage.h"

#include <stdio.h>

#define UNIT "$weir/units/u"
#define TASKS UNIT "/tasks"
#define RESULTS UNIT "/results"
#define TASK "30 17 00 13 '" TASKS "' 00 't'"
#define KEPT "11 00 00 ff ff"
#define WANTS_WORDS "17 01"

static struct buffer calls;

static void note(const char *call, uint64_t unit, struct slice text)
{
    buffer_printf(&calls, "%s%s %d%s%.*s", calls.length > 0 ? ", " : "", call, (int)unit,
                  text.length > 0 ? " " : "", SLICE_ARGS(text));
}

static int on_join(void *context, const struct unit_registration *registration, struct error *err)
{
    (void)context;
    if (slice_is(registration->payload, "bad"))
        return error_set(err, ERROR_INVALID, "no\n\xff");
    note(registration->is_listening ? "listens" : "deaf", registration->unit,
         registration->payload);
    return 0;
}

static int on_answer(void *context, uint64_t unit, struct slice payload, struct error *err)
{
    (void)context;
    if (slice_is(payload, "bad"))
        return error_set(err, ERROR_INVALID, "no");
    note("answers", unit, payload);
    return 0;
}

static void on_leave(void *context, uint64_t unit)
{
    (void)context;
    note("leaves", unit, (struct slice){0});
}

static void open_desk(void)
{
    broker_set_desk(stage.broker, (struct unit_desk){on_join, on_answer, on_leave, NULL});
}

static int set_up(void **state)
{
    stage_set_up(state);
    open_desk();
    return 0;
}

static int tear_down(void **state)
{
    stage_tear_down(state);
    buffer_free(&calls);
    return 0;
}

static void desk_heard(const char *expected)
{
    assert_string_equal(buffer_text(&calls), expected);
    calls.length = 0;
}

static void say(struct client *client, const char *topic, const char *payload, uint8_t qos)
{
    struct mqtt_message message = {slice_of(topic), slice_of(payload), .qos = qos, .retain = true};
    says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBLISH, .id = 1, .message = message});
}

/* The reason code of the one reply that waits for it. */
static uint8_t take_reason(struct client *client)
{
    struct mqtt_packet reply;
    struct slice output = broker_needs(client).output;
    assert_int_equal(mqtt_decode(output, MQTT_5, MIB, &reply, &(struct mqtt_problem){0}),
                     output.length);
    uint8_t reason = reply.type == MQTT_SUBACK ? (uint8_t)reply.reasons.data[0] : reply.reason;
    discard_output(client);
    return reason;
}

static uint8_t try_to_say(struct client *client, const char *topic, const char *payload)
{
    say(client, topic, payload, 1);
    return take_reason(client);
}

static uint8_t try_to_subscribe(struct client *client, const char *filter)
{
    ask_to_subscribe(client, MQTT_5, filter, 0);
    settle();
    return take_reason(client);
}

static struct client *listening(struct client *client)
{
    subscribe(client, MQTT_5, TASKS, 1);
    return client;
}

static struct client *working(struct client *client)
{
    say(listening(client), UNIT, "f", 0);
    return client;
}

static void send_task(uint64_t unit)
{
    broker_send_task(stage.broker, unit, SLICE("t"));
}

static void unsubscribe(struct client *client)
{
    says(client, "a2 18 00 01 00 00 13 '" TASKS "'");
    discard_output(client);
}

static struct mqtt_connect estate(const char *id)
{
    return (struct mqtt_connect){.client_id = slice_of(id),
                                 .username = SLICE("estate"),
                                 .password = slice_of(stage.estate_token)};
}

static struct client *join_admin(void)
{
    char token[CREDENTIAL_TOKEN_SIZE];
    struct error err;
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    SUCCEEDS(credential_issue(stage.world.catalog, snapshot_find(snapshot, &party_kind, "admin"),
                              token, &err));
    snapshot_release(snapshot);
    follow_catalogue();
    return join_as(MQTT_5,
                   (struct mqtt_connect){.username = SLICE("admin"), .password = slice_of(token)});
}

static void rule(const char *yaml)
{
    world_put(&stage.world, &policy_kind, "p", WORLD_ESTATE_ID, yaml);
    follow_catalogue();
}

TEST(a_unit_works_at_any_qos_and_nothing_is_logged_or_retained)
{
    struct client *unit = listening(join_estate("a"));
    log_position end = stage.log.end;
    say(unit, UNIT, "f", 1);
    send_task(1);
    say(unit, RESULTS, "r", 2);
    say(unit, RESULTS, "r", 2);
    says(unit, "62 02 00 01");
    say(unit, RESULTS, "s", 0);
    hears(unit, "40 02 00 01 " TASK " 50 02 00 01 50 02 00 01 70 02 00 01");
    drop(unit);
    settle();
    desk_heard("listens 1 f, answers 1 r, answers 1 s, leaves 1");
    assert_int_equal(stage.log.end, end);
    assert_int_equal(broker_status(stage.broker).retained, 0);
    is_audited("estate publish topic/" UNIT);
}

TEST(it_may_register_first_and_again_and_stop_listening_and_withdraw)
{
    struct client *unit = join_estate("a");
    say(unit, UNIT, "f", 0);
    send_task(1);
    hears(unit, "");
    say(listening(unit), UNIT, "g", 0);
    unsubscribe(unit);
    send_task(1);
    hears(unit, "");
    say(listening(unit), UNIT, "", 0);
    send_task(1);
    hears(unit, "");
    desk_heard("deaf 1 f, listens 1 f, listens 1 g, deaf 1 g, listens 1 g, leaves 1");
    assert_contains(stage.last_detail, "withdrawn");
    assert_int_equal(try_to_say(unit, RESULTS, "late"), MQTT_SUCCESS);
    desk_heard("");
}

TEST(no_other_subscriber_sees_any_of_it)
{
    struct client *others[] = {listening(join_estate("b")), listening(join_admin())};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        subscribe(others[i], MQTT_5, "$weir/#", 1);
        subscribe(others[i], MQTT_5, "$share/g/$weir/+/u/#", 1);
        subscribe(others[i], MQTT_5, "$replay/all/$weir/#", 1);
    }
    struct client *unit = join_estate("a");
    say(unit, UNIT, "f", 0);
    send_task(1);
    listening(unit);
    pass_time_to(5 * SECOND);
    send_task(1);
    say(unit, RESULTS, "r", 0);
    hears(unit, TASK);
    drop(unit);
    send_task(1);
    settle();
    desk_heard("deaf 1 f, listens 1 f, answers 1 r, leaves 1");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        hears(others[i], "");
}

TEST(only_the_three_topics_are_a_units)
{
    static const char *const filters[] = {
        "$weir/units/#", "$weir/units/+/tasks", "$weir/units//tasks", UNIT, RESULTS,
        TASKS "/x",      "$share/g/" TASKS,     "$replay/all/" TASKS};
    static const char *const topics[] = {"$weir/units/", TASKS, UNIT "/", RESULTS "/x"};
    struct client *client = join_estate("a");
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_int_equal(try_to_subscribe(client, filters[i]), MQTT_TOPIC_FILTER_INVALID);
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        assert_int_equal(try_to_say(client, topics[i], "f"), MQTT_NOT_AUTHORIZED);
    char topic[200];
    snprintf(topic, sizeof topic, "$weir/units/%0129d", 0);
    assert_int_equal(try_to_say(client, topic, "f"), MQTT_NOT_AUTHORIZED);
    desk_heard("");
    snprintf(topic, sizeof topic, "$weir/units/%0128d", 0);
    assert_int_equal(try_to_say(client, topic, "f"), MQTT_SUCCESS);
}

TEST(each_party_has_its_own_ids_and_a_newer_registration_replaces)
{
    struct client *older = working(join_estate("a"));
    struct client *admin = working(join_admin());
    struct client *newer = working(join_estate("b"));
    say(admin, RESULTS, "r", 0);
    send_task(1);
    send_task(3);
    hears(older, "");
    hears(admin, "");
    hears(newer, TASK);
    drop(older);
    desk_heard("listens 1 f, listens 2 f, listens 3 f, leaves 1, answers 2 r");
}

TEST(three_connections_can_make_one_unit)
{
    struct client *first = listening(join_estate("first"));
    struct client *registrar = join_estate("");
    say(registrar, UNIT, "f", 0);
    drop(registrar);
    pass_time_to(HOUR);
    struct client *second = listening(join_estate("second"));
    send_task(1);
    hears(first, TASK);
    hears(second, "");
    say(join_estate(""), RESULTS, "r", 0);
    desk_heard("deaf 1 f, listens 1 f, answers 1 r");
    drop(first);
    send_task(2);
    hears(second, TASK);
    drop(second);
    listening(join_estate("third"));
    desk_heard("leaves 1, listens 2 f, leaves 2");
}

TEST(a_registrar_that_stays_has_a_second_to_subscribe_and_can_always_take_its_unit)
{
    struct client *other = listening(join_estate("b"));
    struct client *registrar = join_estate("a");
    say(registrar, UNIT, "f", 0);
    pass_time_to(SECOND / 2);
    desk_heard("deaf 1 f");
    pass_time_to(2 * SECOND);
    send_task(1);
    hears(other, TASK);
    drop(listening(registrar));
    desk_heard("listens 1 f, leaves 1, listens 2 f, leaves 2");
}

TEST(a_registration_waits_a_minute_for_its_subscriber)
{
    static const int64_t delays[] = {MINUTE, MINUTE + 1};
    static const char *const heard[] = {"deaf 1 f, leaves 1, listens 2 f, leaves 2",
                                        "deaf 3 f, leaves 3"};
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        struct client *registrar = join_estate("");
        say(registrar, UNIT, "f", 0);
        drop(registrar);
        stage.time += delays[i];
        broker_set_time(stage.broker, stage.time, stage.time);
        drop(listening(join_estate("b")));
        desk_heard(heard[i]);
    }
}

TEST(a_kept_session_keeps_its_subscription_but_no_registration_and_no_task)
{
    working(join_with(estate("a"), KEPT, false));
    send_task(1);
    struct client *unit = join_with(estate("a"), KEPT, true);
    send_task(1);
    settle();
    hears(unit, "");
    desk_heard("listens 1 f, leaves 1");
    crash();
    open_desk();
    unit = join_with(estate("a"), KEPT, true);
    say(unit, UNIT, "f", 0);
    send_task(1);
    hears(unit, TASK);
}

TEST(a_credential_must_allow_all_three_topics)
{
    static const char *const refused[] = {
        "{username: u, publish: ['#'], subscribe: ['#']}",
        "{username: u, subscribe: ['$weir/#']}",
        "{username: u, subscribe: ['$weir/#'], publish: ['" UNIT "']}",
        "{username: u, publish: ['$weir/units/#']}",
        "{username: u, subscribe: ['$weir/#'], publish: ['$weir/units/#'], deny: ['" TASKS "']}",
        "{username: u, subscribe: ['$weir/#'], publish: ['$weir/units/#'], contract: c}",
    };
    for (size_t i = 0; i <= COUNT_OF(refused); i++) {
        struct client *client =
            i < COUNT_OF(refused) ? join_as(MQTT_5, add_token(refused[i])) : join(MQTT_5);
        assert_int_equal(try_to_subscribe(client, TASKS), MQTT_NOT_AUTHORIZED);
        assert_int_equal(try_to_say(client, UNIT, "f"), MQTT_NOT_AUTHORIZED);
        assert_int_equal(try_to_say(client, RESULTS, "r"), MQTT_NOT_AUTHORIZED);
    }
    desk_heard("");
    working(join_as(MQTT_5, add_token("{username: u, subscribe: ['$weir/units/%u/tasks'],"
                                      " publish: ['$weir/units/%u/#']}")));
    desk_heard("listens 1 f");
}

TEST(a_token_needs_no_user_name_but_allows_no_other)
{
    struct mqtt_connect connect = {.password = slice_of(stage.estate_token)};
    working(join_as(MQTT_5, connect));
    is_audited("estate publish topic/" UNIT);
    static const char *const wrong[] = {"", "admin"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct client *client = arrive();
        connect.username = slice_of(wrong[i]);
        says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
        is_closed_with(client, MQTT_BAD_USER_NAME_OR_PASSWORD);
    }
}

TEST(a_resumed_subscription_gives_a_narrower_credential_no_task)
{
    struct mqtt_connect connect =
        add_token("{username: u, subscribe: ['$weir/#'], publish: ['$weir/units/#']}");
    connect.client_id = SLICE("a");
    drop(listening(join_with(connect, KEPT, false)));
    connect = add_token("{username: u, subscribe: ['$weir/#']}");
    connect.client_id = SLICE("a");
    join_with(connect, KEPT, true);
    struct client *registrar = join_estate("");
    say(registrar, UNIT, "f", 0);
    drop(registrar);
    desk_heard("deaf 1 f, leaves 1");
}

TEST(an_expired_credential_ends_its_unit_and_its_registration)
{
    struct mqtt_connect connect = add_token("{username: u, expires: '1970-01-01T00:00:10Z'}");
    struct client *unit = working(join_as(MQTT_5, connect));
    struct client *registrar = join_as(MQTT_5, connect);
    say(registrar, "$weir/units/v", "g", 0);
    pass_time_to(10 * SECOND);
    send_task(1);
    is_closed_with(unit, MQTT_NOT_AUTHORIZED);
    drop(unit);
    drop(registrar);
    subscribe(join_estate("b"), MQTT_5, "$weir/units/v/tasks", 0);
    desk_heard("listens 1 f, deaf 2 g, leaves 1, leaves 2");
}

TEST(the_desks_refusal_is_told_in_its_turn_and_changes_nothing)
{
    struct client *unit = working(join_estate("a"));
    struct client *other = join_with(estate("b"), WANTS_WORDS, false);
    say(other, "estate/t", "m", 1);
    say(other, UNIT, "bad", 1);
    settle();
    hears(other, "40 02 00 01 40 0b 00 01 99 07 1f 00 04 'no' 3f 3f");
    send_task(1);
    hears(unit, TASK);
    say(unit, RESULTS, "bad", 0);
    is_closed_with(unit, MQTT_PAYLOAD_FORMAT_INVALID);
    desk_heard("listens 1 f");
}

TEST(tasks_count_as_an_access_to_each_of_the_partys_streams)
{
    world_put(&stage.world, &stream_kind, "flats", WORLD_ESTATE_ID,
              "{topic: 'estate/flats/+', personal: true}");
    follow_catalogue();
    struct client *unit = working(join_estate("a"));
    is_audited("estate subscribe stream/flats, estate publish topic/" UNIT);
    rule("{effect: deny, actions: read, resources: stream/flats}");
    send_task(1);
    is_closed_with(unit, MQTT_NOT_AUTHORIZED);
    assert_int_equal(try_to_subscribe(join_estate("b"), TASKS), MQTT_NOT_AUTHORIZED);
}

TEST(a_policy_and_a_full_trail_keep_a_unit_out)
{
    struct client *client = join_estate("a");
    stage.is_trail_full = true;
    assert_int_equal(try_to_say(client, UNIT, "f"), MQTT_UNSPECIFIED_ERROR);
    stage.is_trail_full = false;
    rule("{effect: deny, resources: 'topic/$weir/units/#'}");
    assert_int_equal(try_to_subscribe(client, TASKS), MQTT_NOT_AUTHORIZED);
    assert_int_equal(try_to_say(client, UNIT, "f"), MQTT_NOT_AUTHORIZED);
    desk_heard("");
    working(join_admin());
    desk_heard("listens 1 f");
}

TEST(a_task_that_is_too_large_fails_at_once_and_a_slow_unit_is_not_sent_more)
{
    struct client *small = working(join_with(estate("a"), "27 00 00 00 19", false));
    send_task(1);
    broker_send_task(stage.broker, 1, SLICE("{\"id\":7}"));
    hears(small, TASK);
    desk_heard("listens 1 f, answers 1 {\"id\":7,\"error\":\"the task is larger than the unit's "
               "Maximum Packet Size\"}");
    struct client *slow = working(join_estate("b"));
    char *task = memory_new(MIB, 1);
    for (int i = 0; i < 20; i++)
        broker_send_task(stage.broker, 2, (struct slice){task, MIB});
    free(task);
    assert_in_range(broker_needs(slow).output.length, 16 * MIB, 17 * MIB);
    assert_int_equal(broker_status(stage.broker).dropped, 4);
}

static uint8_t try_to_register(struct client *client, int number)
{
    char topic[32];
    snprintf(topic, sizeof topic, "$weir/units/%d", number);
    return try_to_say(client, topic, "f");
}

TEST(units_are_bounded_for_each_client_and_each_party)
{
    struct client *client = NULL;
    for (int i = 0; i < 1024; i++) {
        client = i % 64 == 0 ? join_estate("") : client;
        assert_int_equal(try_to_register(client, i), MQTT_SUCCESS);
    }
    assert_int_equal(try_to_register(client, 1023), MQTT_SUCCESS);
    assert_int_equal(try_to_register(client, 0), MQTT_QUOTA_EXCEEDED);
    client = join_estate("");
    assert_int_equal(try_to_register(client, 1024), MQTT_QUOTA_EXCEEDED);
    assert_int_equal(try_to_register(client, 0), MQTT_SUCCESS);
    assert_int_equal(try_to_register(join_admin(), 1024), MQTT_SUCCESS);
    assert_int_equal(try_to_say(client, "$weir/units/1", ""), MQTT_SUCCESS);
    assert_int_equal(try_to_register(client, 1024), MQTT_SUCCESS);
}

#define AT_A_DESK(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        AT_A_DESK(a_unit_works_at_any_qos_and_nothing_is_logged_or_retained),
        AT_A_DESK(it_may_register_first_and_again_and_stop_listening_and_withdraw),
        AT_A_DESK(no_other_subscriber_sees_any_of_it),
        AT_A_DESK(only_the_three_topics_are_a_units),
        AT_A_DESK(each_party_has_its_own_ids_and_a_newer_registration_replaces),
        AT_A_DESK(three_connections_can_make_one_unit),
        AT_A_DESK(a_registrar_that_stays_has_a_second_to_subscribe_and_can_always_take_its_unit),
        AT_A_DESK(a_registration_waits_a_minute_for_its_subscriber),
        AT_A_DESK(a_kept_session_keeps_its_subscription_but_no_registration_and_no_task),
        AT_A_DESK(a_credential_must_allow_all_three_topics),
        AT_A_DESK(a_token_needs_no_user_name_but_allows_no_other),
        AT_A_DESK(a_resumed_subscription_gives_a_narrower_credential_no_task),
        AT_A_DESK(an_expired_credential_ends_its_unit_and_its_registration),
        AT_A_DESK(the_desks_refusal_is_told_in_its_turn_and_changes_nothing),
        AT_A_DESK(tasks_count_as_an_access_to_each_of_the_partys_streams),
        AT_A_DESK(a_policy_and_a_full_trail_keep_a_unit_out),
        AT_A_DESK(a_task_that_is_too_large_fails_at_once_and_a_slow_unit_is_not_sent_more),
        AT_A_DESK(units_are_bounded_for_each_client_and_each_party),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
