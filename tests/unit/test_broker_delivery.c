/* Retained messages, subscription options, aliases, shared groups and replay. */
#include "base/clock.h"
#include "support/stage.h"

enum {
    NO_LOCAL = 0x04,
    RETAIN_AS_PUBLISHED = 0x08,
    RETAINED_IF_NEW = 0x10,
    RETAINED_NEVER = 0x20,
};

static void retain(const char *topic, const char *payload)
{
    publish_message(
        (struct mqtt_message){slice_of(topic), slice_of(payload), .qos = 1, .retain = true});
}

static struct client *subscriber(const char *filter, uint8_t qos)
{
    struct client *client = join(MQTT_3_1_1);
    subscribe(client, MQTT_3_1_1, filter, qos);
    return client;
}

TEST(retained_messages_outlive_trimming_and_crashes_and_so_does_their_removal)
{
    retain("a", "old");
    retain("b", "gone");
    retain("estate/c", "not theirs");
    trim_log();
    assert_true(stage.log.oldest > 3);
    retain("b", "");
    crash();
    hears(subscriber("#", 2), "33 08 00 01 'a' 00 01 'old'");
    retain("a", "new");
    trim_log();
    crash();
    hears(subscriber("#", 0), "31 06 00 01 'a' 'new'");
}

TEST(a_retained_message_expires)
{
    publish_message(
        (struct mqtt_message){SLICE("t"), SLICE("x"), SLICE("\x02\0\0\0\x05"), .retain = true});
    pass_time_to(4 * SECOND);
    hears(subscriber("t", 0), "31 04 00 01 't' 'x'");
    pass_time_to(6 * SECOND);
    hears(subscriber("t", 0), "");
}

TEST(options_decide_on_retained_messages_and_on_their_flag)
{
    retain("t", "a");
    struct client *client = join(MQTT_5);
    subscribe(client, MQTT_5, "t", RETAINED_IF_NEW);
    hears(client, "31 05 00 01 't' 00 'a'");
    subscribe(client, MQTT_5, "t", RETAINED_IF_NEW);
    retain("t", "b");
    hears(client, "30 05 00 01 't' 00 'b'");
    subscribe(client, MQTT_5, "+", RETAINED_NEVER | RETAIN_AS_PUBLISHED);
    retain("t", "c");
    hears(client, "31 05 00 01 't' 00 'c'");
    subscribe(client, MQTT_5, "t", 0);
    hears(client, "31 05 00 01 't' 00 'c'");
}

TEST(a_retained_message_that_must_wait_never_follows_a_newer_one)
{
    retain("a", "1");
    retain("b", "old");
    struct client *client = join_with((struct mqtt_connect){0}, "21 00 01", false);
    subscribe(client, MQTT_5, "+", 1);
    hears(client, "33 07 00 01 'a' 00 01 00 '1'");
    retain("b", "new");
    says(client, "40 02 00 01");
    hears(client, "32 09 00 01 'b' 00 02 00 'new'");
    says(client, "40 02 00 02");
    hears(client, "");
}

TEST(long_searches_of_retained_messages_take_turns)
{
    for (int i = 0; i < 21000; i++) {
        char *topic = memory_printf("many/%d", i);
        retain(topic, "x");
        free(topic);
    }
    retain("t/a", "x");
    struct client *greedy = join(MQTT_3_1_1);
    for (char filter[] = "many/+/a"; filter[7] <= 'z'; filter[7]++)
        ask_to_subscribe(greedy, MQTT_3_1_1, filter, 0);
    struct client *modest = join(MQTT_3_1_1);
    ask_to_subscribe(modest, MQTT_3_1_1, "t/+", 0);
    hears(modest, "90 03 00 01 00");
    broker_end_turn(stage.broker);
    assert_true(broker_end_turn(stage.broker));
    hears(modest, "31 06 00 03 't/a' 'x'");
}

TEST(no_local_holds_for_queued_messages_too)
{
    struct mqtt_connect connect = {.client_id = SLICE("c")};
    struct client *client = join_with(connect, "11 00 00 00 3c", false);
    subscribe(client, MQTT_5, "t", 1 | NO_LOCAL);
    drop(client);
    publish("t", "a", 1);
    says(join_with(connect, "11 00 00 00 3c", true), "32 0a 00 01 't' 00 07 00 'mine'");
    publish("t", "b", 1);
    broker_save(stage.broker);
    crash_at(stage.log.end);
    client = join_with(connect, "11 00 00 00 3c", true);
    settle();
    hears(client, "32 07 00 01 't' 00 01 00 'a'  32 07 00 01 't' 00 02 00 'b'");
}

TEST(a_message_names_each_subscription_that_it_matches)
{
    struct client *client = join(MQTT_5);
    says(client, "82 09 00 01 02 0b 07 00 01 't' 00  82 09 00 02 02 0b 07 00 01 '+' 00");
    discard_output(client);
    publish("t", "x", 0);
    publish("u", "y", 0);
    hears(client, "30 09 00 01 't' 04 0b 07 0b 07 'x'  30 07 00 01 'u' 02 0b 07 'y'");
}

TEST(aliases_go_both_ways_and_are_not_logged)
{
    struct client *receiver = join_with((struct mqtt_connect){0}, "22 00 01", false);
    subscribe(receiver, MQTT_5, "+", 0);
    says(join(MQTT_5), "30 07 00 01 'a' 03 23 00 05  30 06 00 00 03 23 00 05 "
                       "30 07 00 01 'b' 03 23 00 05  30 06 00 00 03 23 00 05");
    hears(receiver, "30 07 00 01 'a' 03 23 00 01  30 06 00 00 03 23 00 01 "
                    "30 04 00 01 'b' 00  30 04 00 01 'b' 00");
    assert_slice_equal(logged(2).topic, "a");
    assert_int_equal(logged(2).properties.length, 0);
}

TEST(a_message_too_large_for_a_client_is_passed_over_and_holds_up_nothing)
{
    struct client *client = join_with((struct mqtt_connect){0}, "21 00 01 27 00 00 00 20", false);
    subscribe(client, MQTT_5, "t", 1);
    publish("t", "twenty-five bytes of text", 1);
    publish("t", "x", 1);
    hears(client, "32 07 00 01 't' 00 02 00 'x'");
    assert_int_equal(broker_status(stage.broker).dropped, 1);
}

TEST(a_refusal_gives_its_words_only_to_a_client_that_wants_them)
{
    struct client *curious = join_with((struct mqtt_connect){0}, "17 01", false);
    says(curious, "32 0d 00 08 'estate/a' 00 01 00");
    hears(curious, "40 23 00 01 87 1f 1f 00 1c 'the topic is not its party' 27 's'");
    struct client *terse = join_with((struct mqtt_connect){0}, "17 00", false);
    says(terse, "82 0e 00 01 00 00 08 'estate/a' 00");
    hears(terse, "90 04 00 01 00 87");
}

TEST(other_topics_that_start_with_a_dollar_are_ordinary_but_hidden_from_wildcards)
{
    struct client *all = subscriber("#", 0);
    retain("$app/a", "x");
    hears(all, "");
    hears(subscriber("$app/+", 0), "31 09 00 06 '$app/a' 'x'");
}

TEST(a_group_shares_messages_out_and_gets_no_retained_one)
{
    retain("t", "r");
    struct client *first = subscriber("$share/g/t", 0);
    struct client *second = subscriber("$share/g/t", 0);
    struct client *other = subscriber("$share/h/t", 0);
    publish("t", "x", 0);
    publish("t", "x", 0);
    hears(first, "30 04 00 01 't' 'x'");
    hears(second, "30 04 00 01 't' 'x'");
    hears(other, "30 04 00 01 't' 'x'  30 04 00 01 't' 'x'");
}

TEST(parties_do_not_share_a_group)
{
    struct client *anonymous = subscriber("$share/g/#", 0);
    subscribe(join_estate("c"), MQTT_5, "$share/g/#", 0);
    publish("t", "x", 0);
    publish("t", "x", 0);
    hears(anonymous, "30 04 00 01 't' 'x'  30 04 00 01 't' 'x'");
}

TEST(what_a_member_leaves_unacknowledged_goes_to_another_before_new_messages)
{
    struct client *quitter = subscriber("$share/g/t", 1);
    publish("t", "a", 1);
    struct client *stayer = subscriber("$share/g/t", 1);
    drop(quitter);
    publish("t", "b", 1);
    settle();
    hears(stayer, "32 06 00 01 't' 00 01 'a'  32 06 00 01 't' 00 02 'b'");
}

TEST(a_group_does_not_wait_for_an_absent_member_who_has_no_more_rights)
{
    struct mqtt_connect connect = add_token("{username: u, subscribe: [estate/a]}");
    connect.client_id = SLICE("absent");
    struct client *member = join_with(connect, "11 00 00 00 3c", false);
    subscribe(member, MQTT_5, "$share/g/#", 1);
    drop(member);
    crash();
    connect.client_id = SLICE("present");
    member = join_as(MQTT_3_1_1, connect);
    subscribe(member, MQTT_3_1_1, "$share/g/#", 1);
    publish("estate/b", "", 1);
    publish("estate/a", "", 1);
    hears(member, "32 0c 00 08 'estate/a' 00 01");
}

TEST(a_group_waits_for_an_absent_member_with_more_rights_until_they_expire)
{
    struct mqtt_connect connect = add_token("{username: u, expires: '1970-01-01T01:00:00Z'}");
    connect.client_id = SLICE("absent");
    struct client *member = join_with(connect, "11 ff ff ff ff", false);
    subscribe(member, MQTT_5, "$share/g/#", 1);
    drop(member);
    crash();
    member = join_as(MQTT_3_1_1, add_token("{username: u, subscribe: [estate/a]}"));
    subscribe(member, MQTT_3_1_1, "$share/g/#", 1);
    publish("estate/b", "", 1);
    publish("estate/a", "", 1);
    pass_time_to(MINUTE);
    hears(member, "");
    pass_time_to(HOUR);
    hears(member, "32 0c 00 08 'estate/a' 00 01");
}

TEST(a_replayed_message_that_is_sent_again_still_names_its_subscription)
{
    struct mqtt_connect connect = {.client_id = SLICE("c")};
    struct client *client = join_with(connect, "11 00 00 00 3c", false);
    says(client, "82 15 00 01 02 0b 07 00 0d '$replay/all/t' 01");
    publish("t", "a", 1);
    settle();
    discard_output(client);
    crash();
    client = join_with(connect, "11 00 00 00 3c", true);
    settle();
    hears(client, "3a 09 00 01 't' 00 01 02 0b 07 'a'");
}

TEST(a_replay_starts_at_a_duration_a_time_or_the_beginning)
{
    publish("t", "a", 0);
    pass_time_to(HOUR);
    publish("t", "b", 0);
    publish("estate/t", "not theirs", 0);
    pass_time_to(HOUR + MINUTE);
    hears(subscriber("$replay/all/#", 0), "30 04 00 01 't' 'a'  30 04 00 01 't' 'b'");
    hears(subscriber("$replay/1m/#", 0), "30 04 00 01 't' 'b'");
    hears(subscriber("$replay/1970-01-01T01:00:00Z/#", 0), "30 04 00 01 't' 'b'");
    hears(subscriber("$replay/59s/#", 0), "");
}

TEST(a_replay_has_no_gap_or_repeat_wherever_a_live_message_falls)
{
    publish("t", "a", 0);
    struct client *client = join(MQTT_3_1_1);
    says(client, "82 12 00 01 00 0d '$replay/all/t' 00");
    hears(client, "90 03 00 01 00");
    struct fetch *fetch = broker_next_fetch(stage.broker);
    publish("t", "b", 0);
    answer(fetch);
    publish("t", "c", 0);
    broker_fetched(stage.broker, fetch);
    publish("t", "d", 0);
    settle();
    publish("t", "e", 0);
    hears(client, "30 04 00 01 't' 'a'  30 04 00 01 't' 'b'  30 04 00 01 't' 'c' "
                  "30 04 00 01 't' 'd'  30 04 00 01 't' 'e'");
}

TEST(a_wrong_share_or_replay_is_refused_and_the_connection_stays)
{
    static const char *const filters[] = {
        "$share/g",      "$share//t",         "$share/+/t",
        "$replay/all",   "$replay/soon/t",    "$replay/2027-01-01T00:00:00/t",
        "$weir/nothing", "$replay/1h/$SYS/#", "$replay/1h/$weir/stream/#",
    };
    struct client *client = join_with((struct mqtt_connect){0}, "17 00", false);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        ask_to_subscribe(client, MQTT_5, filters[i], 0);
        hears(client, "90 04 00 01 00 8f");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(retained_messages_outlive_trimming_and_crashes_and_so_does_their_removal),
        STAGED(a_retained_message_expires),
        STAGED(options_decide_on_retained_messages_and_on_their_flag),
        STAGED(a_retained_message_that_must_wait_never_follows_a_newer_one),
        STAGED(long_searches_of_retained_messages_take_turns),
        STAGED(no_local_holds_for_queued_messages_too),
        STAGED(a_message_names_each_subscription_that_it_matches),
        STAGED(aliases_go_both_ways_and_are_not_logged),
        STAGED(a_message_too_large_for_a_client_is_passed_over_and_holds_up_nothing),
        STAGED(a_refusal_gives_its_words_only_to_a_client_that_wants_them),
        STAGED(other_topics_that_start_with_a_dollar_are_ordinary_but_hidden_from_wildcards),
        STAGED(a_group_shares_messages_out_and_gets_no_retained_one),
        STAGED(parties_do_not_share_a_group),
        STAGED(what_a_member_leaves_unacknowledged_goes_to_another_before_new_messages),
        STAGED(a_group_does_not_wait_for_an_absent_member_who_has_no_more_rights),
        STAGED(a_group_waits_for_an_absent_member_with_more_rights_until_they_expire),
        STAGED(a_replayed_message_that_is_sent_again_still_names_its_subscription),
        STAGED(a_replay_starts_at_a_duration_a_time_or_the_beginning),
        STAGED(a_replay_has_no_gap_or_repeat_wherever_a_live_message_falls),
        STAGED(a_wrong_share_or_replay_is_refused_and_the_connection_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
