/* Connections, acknowledgements and limits. */
#include "access/party.h"
#include "base/clock.h"
#include "support/stage.h"

#define PUBLISH_1 "32 06 00 01 't' 00 01 'x'"

static struct client *join_subscriber(void)
{
    struct client *client = join(MQTT_3_1_1);
    subscribe(client, MQTT_3_1_1, "#", 1);
    return client;
}

TEST(a_puback_waits_for_the_log_but_live_delivery_does_not)
{
    struct client *subscriber = join_subscriber();
    struct client *publisher = join(MQTT_3_1_1);
    says(publisher, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    hears(subscriber, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    sync_to(1);
    hears(publisher, "");
    sync_to(2);
    hears(publisher, "40 02 00 01");
    sync_to(3);
    hears(publisher, "40 02 00 02");
}

TEST(a_refusal_keeps_its_place_among_the_pubacks)
{
    struct client *client = join(MQTT_5);
    says(client, "32 06 00 01 't' 00 01 00  32 0d 00 08 'estate/a' 00 02 00");
    hears(client, "");
    sync_to(stage.log.end);
    hears(client, "40 02 00 01  40 04 00 02 87 00");
    assert_int_equal(stage.log.end, 2);
}

TEST(what_cannot_be_stored_is_never_acknowledged_or_delivered)
{
    struct client *subscriber = join_subscriber();
    struct client *old = join(MQTT_3_1_1);
    struct client *new = join(MQTT_5);
    stage.refusal = ERROR_FULL;
    says(old, PUBLISH_1);
    says(new, "32 06 00 01 't' 00 01 00");
    hears(old, "");
    assert_true(broker_needs(old).is_closing);
    hears(new, "40 04 00 01 97 00");
    hears(subscriber, "");
}

TEST(a_failed_log_closes_those_who_wait_for_it)
{
    struct client *client = join(MQTT_5);
    says(client, "32 06 00 01 't' 00 01 00");
    stage.log.state = LOG_FAILED;
    sync_to(1);
    is_closed_with(client, MQTT_UNSPECIFIED_ERROR);
}

TEST(a_busy_log_slows_a_publisher_without_timing_it_out)
{
    struct client *client = join_as(MQTT_3_1_1, (struct mqtt_connect){.keep_alive = 1});
    stage.refusal = ERROR_BUSY;
    says(client, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    assert_false(broker_needs(client).wants_input);
    pass_time_to(MINUTE);
    sync_to(stage.log.end);
    assert_false(broker_needs(client).is_closing);

    stage.refusal = 0;
    sync_to(stage.log.end);
    assert_true(broker_needs(client).wants_input);
    sync_to(stage.log.end);
    hears(client, "40 02 00 01  40 02 00 02");
}

TEST(a_busy_log_takes_stalled_publishers_in_the_order_in_which_they_stalled)
{
    struct client *eager = join(MQTT_3_1_1);
    struct client *patient = join(MQTT_3_1_1);
    says(eager, PUBLISH_1);
    stage.refusal = ERROR_BUSY;
    says(patient, PUBLISH_1);
    says(eager, "32 06 00 01 't' 00 02 'y'");
    stage.refusal = 0;
    sync_to(1);
    sync_to(3);
    hears(patient, "40 02 00 01");
    hears(eager, "40 02 00 01");
}

TEST(silence_for_one_and_a_half_keep_alives_closes)
{
    struct client *client = join_as(MQTT_5, (struct mqtt_connect){.keep_alive = 10});
    struct client *patient = join(MQTT_5);
    pass_time_to(14 * SECOND);
    says(client, "c0 00");
    hears(client, "d0 00");
    pass_time_to(29 * SECOND);
    assert_false(broker_needs(client).is_closing);
    pass_time_to(29 * SECOND + 1);
    is_closed_with(client, MQTT_KEEP_ALIVE_TIMEOUT);
    assert_false(broker_needs(patient).is_closing);
}

TEST(a_trickle_before_connect_buys_no_time)
{
    struct client *client = arrive();
    pass_time_to(9 * SECOND);
    says(client, "10 0e 00");
    pass_time_to(11 * SECOND);
    assert_true(broker_needs(client).is_closing);
}

TEST(a_token_needs_its_own_user_name)
{
    struct client *client = arrive();
    says_packet(
        client, MQTT_3_1_1,
        (struct mqtt_packet){MQTT_CONNECT, .connect = {.clean_start = true,
                                                       .username = SLICE("admin"),
                                                       .password = slice_of(stage.estate_token)}});
    hears(client, "20 02 00 04");
}

TEST(overlapping_subscriptions_give_one_copy_at_the_highest_qos)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, "82 0a 00 01 00 01 '+' 00 00 01 't' 02");
    hears(client, "90 04 00 01 00 02");
    says(join(MQTT_3_1_1), PUBLISH_1);
    hears(client, PUBLISH_1);
    says(client, "a2 05 00 02 00 01 't'");
    hears(client, "b0 02 00 02");
    says(join(MQTT_3_1_1), PUBLISH_1);
    hears(client, "30 04 00 01 't' 'x'");
}

TEST(receive_maximum_holds_messages_back_in_order)
{
    struct client *client = arrive();
    says(client,
         "10 11 00 04 'MQTT' 05 02 00 00 03 21 00 01 00 01 'c'  82 07 00 01 00 00 01 't' 01");
    discard_output(client);
    says(join(MQTT_3_1_1), PUBLISH_1 " 32 06 00 01 't' 00 02 'y'  32 06 00 01 't' 00 03 'z'");
    hears(client, "32 07 00 01 't' 00 01 00 'x'");
    says(client, "40 02 00 09");
    hears(client, "");
    says(client, "40 02 00 01");
    hears(client, "32 07 00 01 't' 00 02 00 'y'");
    says(client, "40 02 00 02");
    hears(client, "32 07 00 01 't' 00 03 00 'z'");
}

TEST(a_subscriber_that_does_not_read_has_a_bounded_backlog)
{
    struct client *lossy = join(MQTT_3_1_1);
    says(lossy, "82 06 00 01 00 01 '#' 00");
    struct client *exact = join_subscriber();
    struct client *publisher = join(MQTT_3_1_1);
    char *payload = memory_new(MIB, 1);
    for (uint16_t id = 1; id <= 20; id++) {
        says_packet(publisher, MQTT_3_1_1,
                    (struct mqtt_packet){MQTT_PUBLISH, .id = id,
                                         .message = {SLICE("t"), {payload, MIB}, .qos = 1}});
        if (broker_end_turn(stage.broker))
            sync_to(stage.log.end);
    }
    free(payload);
    assert_in_range(broker_needs(lossy).output.length, 16 * MIB, 17 * MIB);
    assert_false(broker_needs(lossy).is_closing);
    assert_int_equal(broker_status(stage.broker).dropped, 4);
    says(lossy, "c0 00");
    struct slice output = broker_needs(lossy).output;
    assert_bytes_equal(slice_after(output, output.length - 2), "d0 00");

    for (int i = 0; i < 20; i++) {
        settle();
        assert_in_range(broker_needs(exact).output.length, MIB, MIB + 16);
        discard_output(exact);
    }
    settle();
    hears(exact, "");
}

TEST(when_memory_is_short_those_furthest_behind_go_and_the_others_stay)
{
    struct client *healthy = join_subscriber();
    for (int i = 0; i < 12; i++)
        says(join(MQTT_3_1_1), "82 06 00 01 00 01 '#' 00");
    struct client *publisher = join(MQTT_3_1_1);
    char *payload = memory_new(MIB, 1);
    for (int i = 0; i < 12; i++) {
        says_packet(
            publisher, MQTT_3_1_1,
            (struct mqtt_packet){MQTT_PUBLISH, .message = {SLICE("t"), .payload = {payload, MIB}}});
        assert_in_range(broker_needs(healthy).output.length, MIB, MIB + 16);
        discard_output(healthy);
        broker_end_turn(stage.broker);
        for (size_t j = stage.client_count; j-- > 0;)
            if (broker_needs(stage.clients[j]).is_closing)
                drop(stage.clients[j]);
    }
    free(payload);
    assert_int_equal(broker_status(stage.broker).clients, 2 + 10);
}

TEST(when_memory_is_short_nothing_is_fetched_for_one_who_cannot_take_it)
{
    for (int i = 0; i < 40; i++)
        subscribe(join_with((struct mqtt_connect){0}, "21 00 01", false), MQTT_5, "t", 1);
    publish("t", "fills each window", 1);
    char *payload = memory_new(2 * MIB, 1);
    publish_message((struct mqtt_message){SLICE("t"), {payload, 2 * MIB}, .qos = 1});
    free(payload);
    settle();
    assert_int_equal(stage.fetches, 0);
    for (size_t i = 40; i-- > 0;) {
        discard_output(stage.clients[i]);
        says(stage.clients[i], "40 02 00 01");
        settle();
        assert_in_range(broker_needs(stage.clients[i]).output.length, 2 * MIB, 2 * MIB + 16);
        discard_output(stage.clients[i]);
    }
}

TEST(a_group_has_no_more_in_flight_than_one_record_can_hold)
{
    for (int i = 0; i < 33; i++)
        subscribe(join(MQTT_3_1_1), MQTT_3_1_1, "$share/g/t", 1);
    struct client *publisher = join(MQTT_3_1_1);
    for (int i = 0; i < 132000; i++) {
        says(publisher, PUBLISH_1);
        if (i % 50000 == 0)
            settle();
    }
    settle();
    assert_int_equal(broker_status(stage.broker).delivered, 131072);
    says(stage.clients[0], "40 02 00 01");
    assert_int_equal(broker_status(stage.broker).delivered, 131073);
}

TEST(a_bridges_state_is_one_digit_and_is_ignored_from_a_credential_that_may_not_publish_it)
{
    struct client *device = join_as(MQTT_5, add_token("{username: u, subscribe: [estate/a]}"));
    says(device, "32 24 00 1e '$SYS/broker/connection/b/state' 00 01 00 '1'");
    hears(device, "40 02 00 01");
    assert_int_equal(stage.log.end, 1);
    struct client *bridge = join_estate("c");
    says(bridge, "32 24 00 1e '$SYS/broker/connection/b/state' 00 01 00 '1' "
                 "32 24 00 1e '$SYS/broker/connection/b/state' 00 02 00 'x'");
    settle();
    hears(bridge, "40 02 00 01  40 04 00 02 87 00");
    assert_int_equal(logged(1).type, LOG_NOTICE);
}

TEST(a_client_that_must_be_closed_first_gets_the_pubacks_that_it_is_owed)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, PUBLISH_1 " 32 0c 00 08 'estate/a' 00 02  32 06 00 01 't' 00 03 'z'");
    assert_false(broker_needs(client).is_closing);
    sync_to(stage.log.end);
    hears(client, "40 02 00 01");
    assert_true(broker_needs(client).is_closing);
    assert_int_equal(stage.log.end, 2);
}

TEST(a_wrong_subscription_does_not_cost_earlier_pubacks)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, PUBLISH_1 " 82 08 00 02 00 03 '#/a' 00");
    sync_to(stage.log.end);
    hears(client, "40 02 00 01");
    assert_true(broker_needs(client).is_closing);
}

TEST(a_will_is_published_unless_the_client_says_goodbye)
{
    struct client *subscriber = join_subscriber();
    struct mqtt_connect connect = {.has_will = true,
                                   .will = {SLICE("w"), .payload = SLICE("gone")}};
    struct client *polite = join_as(MQTT_3_1_1, connect);
    says(polite, "e0 00");
    drop(polite);
    settle();
    hears(subscriber, "");

    stage.refusal = ERROR_BUSY;
    drop(join_as(MQTT_3_1_1, connect));
    settle();
    hears(subscriber, "");
    stage.refusal = 0;
    sync_to(stage.log.end);
    hears(subscriber, "30 07 00 01 'w' 'gone'");
}

TEST(an_identifier_is_taken_over_only_within_its_party)
{
    struct client *first = join_estate("c");
    struct client *anonymous = join_as(MQTT_5, (struct mqtt_connect){.client_id = SLICE("c")});
    assert_false(broker_needs(first).is_closing);
    join_estate("c");
    is_closed_with(first, MQTT_SESSION_TAKEN_OVER);
    assert_false(broker_needs(anonymous).is_closing);
}

TEST(rights_are_judged_at_delivery)
{
    struct client *anonymous = join_subscriber();
    struct client *estate = join_estate("c");
    says(estate, "82 07 00 01 00 00 01 '#' 00");
    discard_output(estate);
    says(estate, "30 0b 00 08 'estate/a' 00");
    assert_int_equal(logged(stage.log.end - 1).party, WORLD_ESTATE_ID);
    hears(estate, "30 0b 00 08 'estate/a' 00");
    hears(anonymous, "");

    world_put(&stage.world, &party_kind, "estate", 0, "topics: [other/#]");
    follow_catalogue();
    says(anonymous, "30 0a 00 08 'estate/a'");
    assert_int_equal(logged(stage.log.end - 1).party, PARTY_ADMIN_ID);
    hears(anonymous, "30 0a 00 08 'estate/a'");
    hears(estate, "");

    world_delete(&stage.world, &party_kind, "estate");
    follow_catalogue();
    is_closed_with(estate, MQTT_NOT_AUTHORIZED);
}

static void announce(uint64_t party, const char *payload)
{
    struct buffer records = {0};
    log_record_pack(&(struct log_record){LOG_NOTICE, .qos = 1, .party = party,
                                         .topic = SLICE("$weir/stream/s/d"),
                                         .payload = slice_of(payload)},
                    &records);
    broker_announce_readings(stage.broker, buffer_slice(&records));
    buffer_free(&records);
}

TEST(the_hubs_own_topics_reach_only_their_party_and_cannot_be_forged)
{
    struct client *estate = join_estate("c");
    says(estate, "82 0d 00 01 00 00 07 '$weir/#' 00");
    hears(estate, "90 04 00 01 00 00");
    announce(PARTY_ADMIN_ID, "1");
    hears(estate, "");
    announce(WORLD_ESTATE_ID, "2");
    hears(estate, "30 14 00 10 '$weir/stream/s/d' 00 '2'");
    says(estate, "32 15 00 10 '$weir/stream/s/d' 00 01 00");
    hears(estate, "40 04 00 01 87 00");
}

TEST(a_party_has_no_more_connections_than_its_limit)
{
    world_put(&stage.world, &party_kind, "estate", 0,
              "{topics: [estate/#], limits: {connections: 2}}");
    follow_catalogue();
    struct client *first = join_estate("a");
    join_estate("b");
    join_estate("b"); /* in place of itself */
    struct client *third = arrive();
    says_packet(
        third, MQTT_5,
        (struct mqtt_packet){MQTT_CONNECT, .connect = {.username = SLICE("estate"),
                                                       .password = slice_of(stage.estate_token)}});
    is_closed_with(third, MQTT_QUOTA_EXCEEDED);
    drop(first);
    join_estate("c");
}

TEST(a_party_over_its_rate_is_slowed_and_loses_nothing)
{
    world_put(&stage.world, &party_kind, "estate", 0,
              "{topics: [estate/#], limits: {messages_per_second: 10}}");
    follow_catalogue();
    struct client *client = join_estate("a");
    for (int i = 0; i < 25; i++)
        says(client, "30 0b 00 08 'estate/a' 00");
    assert_int_equal(broker_status(stage.broker).received, 10);
    assert_false(broker_needs(client).wants_input);
    publish("t", "another party's", 0);
    pass_time_to(stage.time + SECOND);
    assert_int_equal(broker_status(stage.broker).received, 1 + 20);
    pass_time_to(stage.time + SECOND);
    assert_int_equal(broker_status(stage.broker).received, 1 + 25);
    assert_true(broker_needs(client).wants_input);
}

TEST(unfinished_connects_together_hold_a_bounded_amount)
{
    struct buffer part = bytes_of("10 80 ff 0f");
    memset(buffer_reserve(&part, 255 * KIB), 0, 255 * KIB);
    part.length += 255 * KIB;
    struct client *strangers[140];
    size_t closed = 0;
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        strangers[i] = broker_accept(stage.broker, NULL, stage.address);
        broker_receive(strangers[i], buffer_slice(&part));
        closed += broker_needs(strangers[i]).is_closing;
    }
    assert_int_equal(closed, 140 - 128);
    says(arrive(), "10 0c 00 04 'MQTT' 04 02 00 00 00 00");
    hears(stage.clients[0], "20 02 00 00");
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        broker_drop(strangers[i]);
    buffer_free(&part);
}

TEST(the_statistics_come_on_subscribing_and_then_when_they_change)
{
    struct client *client = join(MQTT_3_1_1);
    subscribe(client, MQTT_3_1_1, "$SYS/broker/clients/connected", 1);
    hears(client, "31 20 00 1d '$SYS/broker/clients/connected' '1'");
    struct client *estate = join_estate("c");
    subscribe(estate, MQTT_5, "$SYS/#", 0);
    pass_time_to(11 * SECOND);
    hears(client, "30 20 00 1d '$SYS/broker/clients/connected' '2'");
    pass_time_to(22 * SECOND);
    hears(client, "");
    hears(estate, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_puback_waits_for_the_log_but_live_delivery_does_not),
        STAGED(a_refusal_keeps_its_place_among_the_pubacks),
        STAGED(what_cannot_be_stored_is_never_acknowledged_or_delivered),
        STAGED(a_failed_log_closes_those_who_wait_for_it),
        STAGED(a_busy_log_slows_a_publisher_without_timing_it_out),
        STAGED(a_busy_log_takes_stalled_publishers_in_the_order_in_which_they_stalled),
        STAGED(silence_for_one_and_a_half_keep_alives_closes),
        STAGED(a_trickle_before_connect_buys_no_time),
        STAGED(a_token_needs_its_own_user_name),
        STAGED(overlapping_subscriptions_give_one_copy_at_the_highest_qos),
        STAGED(receive_maximum_holds_messages_back_in_order),
        STAGED(a_subscriber_that_does_not_read_has_a_bounded_backlog),
        STAGED(when_memory_is_short_those_furthest_behind_go_and_the_others_stay),
        STAGED(when_memory_is_short_nothing_is_fetched_for_one_who_cannot_take_it),
        STAGED(a_group_has_no_more_in_flight_than_one_record_can_hold),
        STAGED(
            a_bridges_state_is_one_digit_and_is_ignored_from_a_credential_that_may_not_publish_it),
        STAGED(a_client_that_must_be_closed_first_gets_the_pubacks_that_it_is_owed),
        STAGED(a_wrong_subscription_does_not_cost_earlier_pubacks),
        STAGED(a_will_is_published_unless_the_client_says_goodbye),
        STAGED(an_identifier_is_taken_over_only_within_its_party),
        STAGED(rights_are_judged_at_delivery),
        STAGED(the_hubs_own_topics_reach_only_their_party_and_cannot_be_forged),
        STAGED(a_party_has_no_more_connections_than_its_limit),
        STAGED(a_party_over_its_rate_is_slowed_and_loses_nothing),
        STAGED(unfinished_connects_together_hold_a_bounded_amount),
        STAGED(the_statistics_come_on_subscribing_and_then_when_they_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
