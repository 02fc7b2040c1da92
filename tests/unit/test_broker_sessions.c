/* Sessions that are kept: through absences, crashes and the trimming of the log. */
#include "access/party.h"
#include "base/clock.h"
#include "support/hashes.h"
#include "support/stage.h"

#define KEPT_A_MINUTE "11 00 00 00 3c"
#define C ((struct mqtt_connect){.client_id = SLICE("c")})

static void leave_subscribed(const char *id, const char *filter, uint8_t qos)
{
    struct client *client = rejoin(id, false);
    subscribe(client, MQTT_3_1_1, filter, qos);
    drop(client);
}

static struct client *come_back(const char *id)
{
    struct client *client = rejoin(id, true);
    settle();
    return client;
}

TEST(a_session_gets_what_came_while_it_was_away_but_not_at_qos_0)
{
    publish("t", "early", 1);
    leave_subscribed("c", "t", 1);
    publish("t", "a", 1);
    publish("t", "b", 0);
    publish("other", "c", 1);
    publish("t", "d", 2);
    struct client *client = rejoin("c", true);
    publish("t", "e", 1);
    settle();
    hears(client,
          "32 06 00 01 't' 00 01 'a'  32 06 00 01 't' 00 02 'd'  32 06 00 01 't' 00 03 'e'");
    size_t fetches = stage.fetches;
    publish("t", "f", 1);
    hears(client, "32 06 00 01 't' 00 04 'f'");
    assert_int_equal(stage.fetches, fetches);
}

TEST(a_session_that_missed_nothing_costs_no_search)
{
    leave_subscribed("c", "rare", 1);
    publish("often", "a", 1);
    crash();
    hears(come_back("c"), "");
    assert_int_equal(stage.fetches, 0);
}

TEST(what_was_not_acknowledged_comes_again_with_its_identifier)
{
    leave_subscribed("c", "t", 2);
    struct client *client = come_back("c");
    publish("t", "a", 1);
    publish("t", "b", 1);
    publish("t", "c", 2);
    publish("t", "d", 2);
    says(client, "40 02 00 01  50 02 00 03");
    crash();
    hears(come_back("c"), "62 02 00 03  3a 06 00 01 't' 00 02 'b'  3c 06 00 01 't' 00 04 'd'");
}

TEST(a_suback_and_each_step_of_qos_2_wait_for_the_disk)
{
    struct client *client = rejoin("c", false);
    const char *steps[][2] = {
        {"82 06 00 01 00 01 't' 02", "90 03 00 01 02"},
        {"34 05 00 01 't' 00 09", "34 05 00 01 't' 00 01  50 02 00 09"},
        {"50 02 00 01", "62 02 00 01"},
        {"62 02 00 09", "70 02 00 09"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        says(client, steps[i][0]);
        broker_save(stage.broker);
        hears(client, "");
        settle();
        hears(client, steps[i][1]);
    }
}

TEST(a_qos_2_message_is_not_taken_twice_across_a_crash_and_a_trim)
{
    says(rejoin("c", false), "34 05 00 01 't' 00 09");
    trim_log();
    crash();
    struct client *client = come_back("c");
    says(client, "3c 05 00 01 't' 00 09  62 02 00 09");
    assert_int_equal(broker_status(stage.broker).received, 0);
    crash();
    says(come_back("c"), "34 05 00 01 't' 00 09");
    assert_int_equal(broker_status(stage.broker).received, 1);
}

TEST(a_clean_start_and_an_unsubscription_hold_after_a_crash)
{
    leave_subscribed("cleaned", "t", 1);
    leave_subscribed("left", "t", 1);
    join_as(MQTT_3_1_1, (struct mqtt_connect){.client_id = SLICE("cleaned")});
    says(come_back("left"), "a2 05 00 01 00 01 't'");
    crash();
    rejoin("cleaned", false);
    assert_int_equal(broker_status(stage.broker).subscriptions, 0);
}

TEST(a_session_expires_by_the_clock_whatever_restarts_there_are)
{
    drop(join_with(C, KEPT_A_MINUTE, false));
    pass_time_to(59 * SECOND);
    drop(join_with(C, KEPT_A_MINUTE, true));
    pass_time_to(100 * SECOND);
    crash();
    pass_time_to(118 * SECOND);
    assert_int_equal(broker_status(stage.broker).sessions, 1);
    pass_time_to(119 * SECOND);
    assert_int_equal(broker_status(stage.broker).sessions, 0);
}

TEST(a_disconnect_can_end_a_kept_session)
{
    struct client *client = join_with(C, KEPT_A_MINUTE, false);
    says(client, "e0 07 00 05 11 00 00 00 00");
    drop(client);
    crash();
    join_with(C, KEPT_A_MINUTE, false);
}

/* Its will is delayed by ten seconds. */
static struct client *join_with_will(const char *properties, bool is_present)
{
    struct mqtt_connect connect = C;
    connect.has_will = true;
    connect.will = (struct mqtt_message){SLICE("w"), SLICE("x"), SLICE("\x18\0\0\0\x0a"), .qos = 0};
    return join_with(connect, properties, is_present);
}

static struct client *watch_wills(void)
{
    struct client *watcher = join(MQTT_5);
    subscribe(watcher, MQTT_5, "w", 0);
    return watcher;
}

#define WILL "30 05 00 01 'w' 00 'x'"

TEST(a_delayed_will_is_called_off_by_a_return_in_time)
{
    struct client *watcher = watch_wills();
    drop(join_with_will(KEPT_A_MINUTE, false));
    pass_time_to(9 * SECOND);
    struct client *client = join_with_will(KEPT_A_MINUTE, true);
    pass_time_to(20 * SECOND);
    drop(client);
    pass_time_to(29 * SECOND);
    hears(watcher, "");
    pass_time_to(30 * SECOND);
    hears(watcher, WILL);
    pass_time_to(HOUR);
    hears(watcher, "");
}

TEST(a_will_waits_no_longer_than_its_session_lasts)
{
    struct client *watcher = watch_wills();
    drop(join_with_will("11 00 00 00 02", false));
    pass_time_to(3 * SECOND);
    hears(watcher, WILL);

    join_with_will(KEPT_A_MINUTE, false);
    join_as(MQTT_5, C);
    hears(watcher, WILL);
}

TEST(a_client_may_ask_for_its_will_as_it_leaves)
{
    struct client *watcher = watch_wills();
    struct client *client = join_with_will("", false);
    says(client, "e0 01 04");
    drop(client);
    settle();
    hears(watcher, WILL);
}

TEST(a_kept_sessions_will_follows_a_crash_once)
{
    join_with_will(KEPT_A_MINUTE, false);
    trim_log();
    crash();
    struct client *watcher = watch_wills();
    pass_time_to(11 * SECOND);
    hears(watcher, WILL);
    crash();
    watcher = watch_wills();
    pass_time_to(30 * SECOND);
    hears(watcher, "");
}

TEST(so_does_the_will_of_a_session_that_is_not_kept)
{
    join_with_will("", false);
    trim_log();
    crash();
    settle();
    assert_int_equal(broker_status(stage.broker).received, 1);
    assert_int_equal(broker_status(stage.broker).sessions, 0);
    crash();
    settle();
    assert_int_equal(broker_status(stage.broker).received, 0);
}

TEST(a_will_that_waits_for_room_in_the_log_is_not_lost_to_a_crash)
{
    struct client *client = join_with_will("", false);
    settle();
    stage.refusal = ERROR_BUSY;
    stage.refused_type = LOG_MESSAGE;
    drop(client);
    trim_log();
    crash();
    stage.refusal = 0;
    settle();
    assert_int_equal(broker_status(stage.broker).received, 1);
}

TEST(a_will_is_lost_with_its_password_even_across_a_crash)
{
    add_password("u", HASH_6);
    struct client *client = arrive();
    says(client, "10 32 00 04 'MQTT' 05 c4 00 00 05 " KEPT_A_MINUTE " 00 01 'c' "
                 "05 18 00 00 00 0a 00 08 'estate/w' 00 01 'x' 00 01 'u' 00 07 '" PASSWORD_6 "'");
    settle();
    assert_int_equal(broker_status(stage.broker).connected, 1);
    drop(client);
    add_password("u", HASH_7);
    crash();
    pass_time_to(20 * SECOND);
    assert_int_equal(broker_status(stage.broker).received, 0);
}

TEST(a_queued_message_expires_or_says_how_long_it_has_left)
{
    struct client *client = join_with(C, KEPT_A_MINUTE, false);
    subscribe(client, MQTT_5, "t", 1);
    drop(client);
    publish_message(
        (struct mqtt_message){SLICE("t"), SLICE("a"), SLICE("\x02\0\0\0\x05"), .qos = 1});
    publish_message(
        (struct mqtt_message){SLICE("t"), SLICE("b"), SLICE("\x02\0\0\0\x09"), .qos = 1});
    pass_time_to(stage.time + 6 * SECOND);
    client = join_with(C, KEPT_A_MINUTE, true);
    settle();
    hears(client, "32 0c 00 01 't' 00 01 05 02 00 00 00 03 'b'");
}

static char *last_notice(void)
{
    log_position position = stage.log.end - 1;
    while (logged(position).type != LOG_NOTICE)
        position--;
    assert_slice_equal(logged(position).topic, "$weir/events/admin");
    return slice_copy(logged(position).payload);
}

TEST(only_a_session_that_trimming_overtakes_has_a_gap_and_it_is_told_once)
{
    leave_subscribed("behind", "t", 1);
    leave_subscribed("idle", "other", 1);
    publish("t", "lost", 1);
    trim_log();
    char *notice = last_notice();
    assert_contains(notice, "{\"type\":\"gap\",");
    assert_contains(notice, "\"client\":\"behind\"");
    free(notice);

    publish("t", "kept", 1);
    hears(come_back("behind"), "32 09 00 01 't' 00 01 'kept'");
    hears(come_back("idle"), "");
    assert_int_equal(broker_status(stage.broker).gaps, 1);
    assert_int_equal(stage.warnings, 1);
}

TEST(a_message_that_is_trimmed_in_flight_is_a_gap_too)
{
    leave_subscribed("c", "t", 1);
    struct client *client = come_back("c");
    publish("t", "lost", 1);
    drop(client);
    trim_log();
    publish("t", "kept", 1);
    hears(come_back("c"), "32 09 00 01 't' 00 02 'kept'");
    assert_int_equal(broker_status(stage.broker).gaps, 1);
}

TEST(a_retained_message_in_flight_outlives_the_trim)
{
    publish_message((struct mqtt_message){SLICE("t"), SLICE("x"), .qos = 1, .retain = true});
    leave_subscribed("c", "t", 1);
    trim_log();
    crash();
    hears(come_back("c"), "3b 06 00 01 't' 00 01 'x'");
    assert_int_equal(broker_status(stage.broker).gaps, 0);
}

TEST(a_retained_message_that_is_superseded_is_no_gap_and_its_successor_comes)
{
    struct mqtt_message message = {SLICE("a"), SLICE("old"), .qos = 1, .retain = true};
    publish_message(message);
    message.topic = SLICE("b");
    publish_message(message);
    trim_log();
    struct client *client = join_with(C, KEPT_A_MINUTE " 21 00 01", false);
    subscribe(client, MQTT_5, "+", 1);
    drop(client);
    publish_message((struct mqtt_message){SLICE("a"), SLICE(""), .retain = true});
    publish_message((struct mqtt_message){SLICE("b"), SLICE("new"), .retain = true});
    crash();
    hears(come_back("c"), "31 06 00 01 'b' 'new'");
    assert_int_equal(broker_status(stage.broker).gaps, 0);
}

TEST(what_was_owed_before_the_qos_was_lowered_still_comes_after_a_crash)
{
    leave_subscribed("c", "t", 1);
    struct client *client = come_back("c");
    publish("t", "a", 1);
    ask_to_subscribe(client, MQTT_3_1_1, "t", 0);
    broker_save(stage.broker);
    crash_at(stage.log.end);
    hears(come_back("c"), "30 04 00 01 't' 'a'");
}

TEST(an_idle_hub_writes_no_more_checkpoints)
{
    leave_subscribed("c", "t", 1);
    trim_log();
    log_position end = stage.log.end;
    trim_log();
    assert_int_equal(stage.log.end, end);
}

TEST(a_topic_that_changes_hands_takes_its_queue_from_both)
{
    leave_subscribed("c", "+/a", 1);
    publish("estate/a", "estate's", 1);
    publish("open/a", "taken", 1);
    publish("kept/a", "k", 1);
    world_put(&stage.world, &party_kind, "estate", 0, "topics: [open/#]");
    follow_catalogue();
    hears(come_back("c"), "32 0b 00 06 'kept/a' 00 01 'k'");
}

static struct client *join_estate_kept(bool is_present)
{
    struct mqtt_connect connect = C;
    connect.username = SLICE("estate");
    connect.password = slice_of(stage.estate_token);
    struct client *client = join_with(connect, KEPT_A_MINUTE, is_present);
    settle();
    return client;
}

TEST(a_subscriber_of_readings_catches_up_from_the_lake)
{
    struct client *client = join_estate_kept(false);
    subscribe(client, MQTT_5, "$weir/stream/s/#", 1);
    store_reading(stage.log.end, "$weir/stream/s/d", "1");
    hears(client, "32 16 00 10 '$weir/stream/s/d' 00 01 00 '1'");
    says(client, "40 02 00 01");
    crash();
    store_reading(stage.log.end, "$weir/stream/s/d", "2");
    hears(join_estate_kept(true), "32 16 00 10 '$weir/stream/s/d' 00 02 00 '2'");
}

TEST(a_deleted_party_leaves_no_session_or_retained_message)
{
    subscribe(join_estate_kept(false), MQTT_5, "#", 1);
    publish_message((struct mqtt_message){SLICE("estate/a"), SLICE("x"), .retain = true});
    settle();
    world_delete(&stage.world, &party_kind, "estate");
    crash_at(stage.log.end);
    struct broker_status status = broker_status(stage.broker);
    assert_int_equal(status.sessions + status.subscriptions + status.retained, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_session_gets_what_came_while_it_was_away_but_not_at_qos_0),
        STAGED(a_session_that_missed_nothing_costs_no_search),
        STAGED(what_was_not_acknowledged_comes_again_with_its_identifier),
        STAGED(a_suback_and_each_step_of_qos_2_wait_for_the_disk),
        STAGED(a_qos_2_message_is_not_taken_twice_across_a_crash_and_a_trim),
        STAGED(a_clean_start_and_an_unsubscription_hold_after_a_crash),
        STAGED(a_session_expires_by_the_clock_whatever_restarts_there_are),
        STAGED(a_disconnect_can_end_a_kept_session),
        STAGED(a_delayed_will_is_called_off_by_a_return_in_time),
        STAGED(a_will_waits_no_longer_than_its_session_lasts),
        STAGED(a_client_may_ask_for_its_will_as_it_leaves),
        STAGED(a_kept_sessions_will_follows_a_crash_once),
        STAGED(so_does_the_will_of_a_session_that_is_not_kept),
        STAGED(a_will_that_waits_for_room_in_the_log_is_not_lost_to_a_crash),
        STAGED(a_will_is_lost_with_its_password_even_across_a_crash),
        STAGED(a_queued_message_expires_or_says_how_long_it_has_left),
        STAGED(only_a_session_that_trimming_overtakes_has_a_gap_and_it_is_told_once),
        STAGED(a_message_that_is_trimmed_in_flight_is_a_gap_too),
        STAGED(a_retained_message_in_flight_outlives_the_trim),
        STAGED(a_retained_message_that_is_superseded_is_no_gap_and_its_successor_comes),
        STAGED(what_was_owed_before_the_qos_was_lowered_still_comes_after_a_crash),
        STAGED(an_idle_hub_writes_no_more_checkpoints),
        STAGED(a_topic_that_changes_hands_takes_its_queue_from_both),
        STAGED(a_subscriber_of_readings_catches_up_from_the_lake),
        STAGED(a_deleted_party_leaves_no_session_or_retained_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
