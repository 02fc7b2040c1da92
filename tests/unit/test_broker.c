/* The broker on a simulated clock and a simulated log. */
#include "access/credential.h"
#include "access/party.h"
#include "base/clock.h"
#include "broker/broker.h"
#include "mqtt/packet.h"
#include "support/unit.h"
#include "support/world.h"

#define PUBLISH_1 "32 06 00 01 't' 00 01 'x'"

static struct {
    struct world world;
    struct broker *broker;
    char estate_token[CREDENTIAL_TOKEN_SIZE];
    struct client *clients[16];
    size_t client_count;
    log_position end;
    uint64_t last_party;
    enum error_code refusal;
} hub;

static int store(void *context, const struct log_record *record, log_position *position,
                 struct error *err)
{
    (void)context;
    if (hub.refusal)
        return error_set(err, hub.refusal, "refused");
    hub.last_party = record->party;
    *position = hub.end++;
    return 0;
}

static void follow_catalogue(void)
{
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    broker_set_snapshot(hub.broker, snapshot);
    snapshot_release(snapshot);
}

static int set_up(void **state)
{
    (void)state;
    struct error err;
    memset(&hub, 0, sizeof hub);
    hub.end = 1;
    world_make(&hub.world);
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    SUCCEEDS(credential_issue(hub.world.catalog, snapshot_find(snapshot, &party_kind, "estate"),
                              hub.estate_token, &err));
    snapshot_release(snapshot);
    hub.broker = broker_new(&(struct broker_options){store, NULL});
    broker_configure(hub.broker, (struct broker_settings){.allows_anonymous = true});
    follow_catalogue();
    return 0;
}

static void drop(struct client *client)
{
    for (size_t i = 0; i < hub.client_count; i++)
        if (hub.clients[i] == client)
            hub.clients[i] = hub.clients[--hub.client_count];
    broker_drop(client);
}

static int tear_down(void **state)
{
    (void)state;
    while (hub.client_count > 0)
        drop(hub.clients[0]);
    broker_free(hub.broker);
    world_remove(&hub.world);
    return 0;
}

static struct client *arrive(void)
{
    return hub.clients[hub.client_count++] = broker_accept(hub.broker, NULL);
}

/* A byte at a time, as a network may. */
static void says(struct client *client, const char *notation)
{
    struct buffer bytes = bytes_of(notation);
    for (size_t i = 0; i < bytes.length; i++)
        broker_receive(client, (struct slice){bytes.data + i, 1});
    buffer_free(&bytes);
}

static void says_packet(struct client *client, enum mqtt_version version, struct mqtt_packet packet)
{
    struct buffer bytes = {0};
    mqtt_encode(&bytes, version, &packet);
    broker_receive(client, buffer_slice(&bytes));
    buffer_free(&bytes);
}

static void discard_output(struct client *client)
{
    broker_sent(client, broker_needs(client).output.length);
}

static void hears(struct client *client, const char *notation)
{
    assert_bytes_equal(broker_needs(client).output, notation);
    discard_output(client);
}

static void is_closed_with(struct client *client, enum mqtt_reason reason)
{
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    assert_true(broker_needs(client).is_closing);
    assert_true(mqtt_decode(broker_needs(client).output, MQTT_5, SIZE_MAX, &packet, &problem) > 0);
    assert_int_equal(packet.reason, reason);
}

static struct client *join_as(enum mqtt_version version, struct mqtt_connect connect)
{
    struct client *client = arrive();
    connect.clean_start = true;
    says_packet(client, version, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
    assert_false(broker_needs(client).is_closing);
    discard_output(client);
    return client;
}

static struct client *join(enum mqtt_version version)
{
    return join_as(version, (struct mqtt_connect){0});
}

static struct client *join_estate(const char *id)
{
    return join_as(MQTT_5, (struct mqtt_connect){.client_id = slice_of(id),
                                                 .username = SLICE("estate"),
                                                 .password = slice_of(hub.estate_token)});
}

static struct client *join_subscriber(void)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, "82 06 00 01 00 01 '#' 01");
    hears(client, "90 03 00 01 01");
    return client;
}

static void pass_time_to(int64_t time)
{
    broker_set_time(hub.broker, time, time);
    broker_tick(hub.broker);
}

TEST(a_puback_waits_for_the_log_but_live_delivery_does_not)
{
    struct client *subscriber = join_subscriber();
    struct client *publisher = join(MQTT_3_1_1);
    says(publisher, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    hears(subscriber, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    broker_log_advanced(hub.broker, 1);
    hears(publisher, "");
    broker_log_advanced(hub.broker, 2);
    hears(publisher, "40 02 00 01");
    broker_log_advanced(hub.broker, 3);
    hears(publisher, "40 02 00 02");
}

TEST(a_refusal_keeps_its_place_among_the_pubacks)
{
    struct client *client = join(MQTT_5);
    says(client, "32 06 00 01 't' 00 01 00  32 0d 00 08 'estate/a' 00 02 00");
    hears(client, "");
    broker_log_advanced(hub.broker, hub.end);
    hears(client, "40 02 00 01  40 04 00 02 87 00");
    assert_int_equal(hub.end, 2);
}

TEST(what_cannot_be_stored_is_never_acknowledged_or_delivered)
{
    struct client *subscriber = join_subscriber();
    struct client *old = join(MQTT_3_1_1);
    struct client *new = join(MQTT_5);
    hub.refusal = ERROR_FULL;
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
    broker_log_failed(hub.broker);
    is_closed_with(client, MQTT_UNSPECIFIED_ERROR);
}

TEST(a_busy_log_slows_a_publisher_without_timing_it_out)
{
    struct client *client = join_as(MQTT_3_1_1, (struct mqtt_connect){.keep_alive = 1});
    hub.refusal = ERROR_BUSY;
    says(client, PUBLISH_1 " 32 06 00 01 't' 00 02 'y'");
    assert_false(broker_needs(client).wants_input);
    pass_time_to(MINUTE);
    broker_log_advanced(hub.broker, hub.end);
    assert_false(broker_needs(client).is_closing);

    hub.refusal = 0;
    broker_log_advanced(hub.broker, hub.end);
    assert_true(broker_needs(client).wants_input);
    broker_log_advanced(hub.broker, hub.end);
    hears(client, "40 02 00 01  40 02 00 02");
}

TEST(a_busy_log_takes_stalled_publishers_in_the_order_in_which_they_stalled)
{
    struct client *eager = join(MQTT_3_1_1);
    struct client *patient = join(MQTT_3_1_1);
    says(eager, PUBLISH_1);
    hub.refusal = ERROR_BUSY;
    says(patient, PUBLISH_1);
    says(eager, "32 06 00 01 't' 00 02 'y'");
    hub.refusal = 0;
    broker_log_advanced(hub.broker, 1);
    broker_log_advanced(hub.broker, 3);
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

TEST(packets_out_of_place_close_the_connection)
{
    static const char *const packets[] = {"20 03 00 00 00",
                                          "50 02 00 01",
                                          "62 02 00 01",
                                          "70 02 00 01",
                                          "90 04 00 01 00 00",
                                          "b0 04 00 01 00 00",
                                          "d0 00",
                                          "f0 00",
                                          "10 0e 00 04 'MQTT' 05 02 00 00 00 00 01 'c'"};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        struct client *client = join(MQTT_5);
        says(client, packets[i]);
        is_closed_with(client, MQTT_PROTOCOL_ERROR);
        drop(client);
    }
    struct client *stranger = arrive();
    says(stranger, PUBLISH_1);
    assert_true(broker_needs(stranger).is_closing);
    assert_int_equal(hub.end, 1);
}

TEST(a_token_needs_its_own_user_name)
{
    struct client *client = arrive();
    says_packet(
        client, MQTT_3_1_1,
        (struct mqtt_packet){MQTT_CONNECT, .connect = {.clean_start = true,
                                                       .username = SLICE("admin"),
                                                       .password = slice_of(hub.estate_token)}});
    hears(client, "20 02 00 04");
}

TEST(overlapping_subscriptions_give_one_copy_at_the_highest_qos)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, "82 0a 00 01 00 01 '+' 00 00 01 't' 02");
    hears(client, "90 04 00 01 00 01");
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
        if (broker_end_turn(hub.broker))
            broker_log_advanced(hub.broker, hub.end);
    }
    free(payload);
    assert_in_range(broker_needs(lossy).output.length, 16 * MIB, 17 * MIB);
    assert_false(broker_needs(lossy).is_closing);
    assert_true(broker_needs(exact).is_closing);
    assert_int_equal(broker_status(hub.broker).dropped, 4 + 1);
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
        broker_end_turn(hub.broker);
        for (size_t j = hub.client_count; j-- > 0;)
            if (broker_needs(hub.clients[j]).is_closing)
                drop(hub.clients[j]);
    }
    free(payload);
    assert_int_equal(broker_status(hub.broker).clients, 2 + 10);
}

TEST(a_client_that_must_be_closed_first_gets_the_pubacks_that_it_is_owed)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, PUBLISH_1 " 32 0c 00 08 'estate/a' 00 02  32 06 00 01 't' 00 03 'z'");
    assert_false(broker_needs(client).is_closing);
    broker_log_advanced(hub.broker, hub.end);
    hears(client, "40 02 00 01");
    assert_true(broker_needs(client).is_closing);
    assert_int_equal(hub.end, 2);
}

TEST(a_wrong_subscription_does_not_cost_earlier_pubacks)
{
    struct client *client = join(MQTT_3_1_1);
    says(client, PUBLISH_1 " 82 08 00 02 00 03 '#/a' 00");
    broker_log_advanced(hub.broker, hub.end);
    hears(client, "40 02 00 01");
    assert_true(broker_needs(client).is_closing);
}

TEST(a_malformed_topic_or_filter_closes_the_connection)
{
    struct client *publisher = join(MQTT_5);
    says(publisher, "32 06 00 01 '#' 00 01 00");
    is_closed_with(publisher, MQTT_TOPIC_NAME_INVALID);
    struct client *subscriber = join(MQTT_5);
    says(subscriber, "82 09 00 01 00 00 03 '#/a' 00");
    is_closed_with(subscriber, MQTT_TOPIC_FILTER_INVALID);
}

TEST(a_will_is_published_unless_the_client_says_goodbye)
{
    struct client *subscriber = join_subscriber();
    struct mqtt_connect connect = {.has_will = true,
                                   .will = {SLICE("w"), .payload = SLICE("gone")}};
    struct client *polite = join_as(MQTT_3_1_1, connect);
    says(polite, "e0 00");
    drop(polite);
    hears(subscriber, "");

    hub.refusal = ERROR_BUSY;
    drop(join_as(MQTT_3_1_1, connect));
    hears(subscriber, "");
    hub.refusal = 0;
    broker_log_advanced(hub.broker, hub.end);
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
    assert_int_equal(hub.last_party, WORLD_ESTATE_ID);
    hears(estate, "30 0b 00 08 'estate/a' 00");
    hears(anonymous, "");

    world_put(&hub.world, &party_kind, "estate", 0, "topics: [other/#]");
    follow_catalogue();
    says(anonymous, "30 0a 00 08 'estate/a'");
    assert_int_equal(hub.last_party, PARTY_ADMIN_ID);
    hears(anonymous, "30 0a 00 08 'estate/a'");
    hears(estate, "");

    world_delete(&hub.world, &party_kind, "estate");
    follow_catalogue();
    is_closed_with(estate, MQTT_NOT_AUTHORIZED);
}

TEST(the_hubs_own_topics_reach_only_their_party_and_cannot_be_forged)
{
    struct client *estate = join_estate("c");
    says(estate, "82 0d 00 01 00 00 07 '$weir/#' 00");
    hears(estate, "90 04 00 01 00 00");
    broker_announce(hub.broker, PARTY_ADMIN_ID, SLICE("$weir/stream/s/d"), SLICE("1"));
    hears(estate, "");
    broker_announce(hub.broker, WORLD_ESTATE_ID, SLICE("$weir/stream/s/d"), SLICE("2"));
    hears(estate, "30 14 00 10 '$weir/stream/s/d' 00 '2'");
    says(estate, "32 15 00 10 '$weir/stream/s/d' 00 01 00");
    hears(estate, "40 04 00 01 87 00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_puback_waits_for_the_log_but_live_delivery_does_not,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refusal_keeps_its_place_among_the_pubacks, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(what_cannot_be_stored_is_never_acknowledged_or_delivered,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_failed_log_closes_those_who_wait_for_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_busy_log_slows_a_publisher_without_timing_it_out, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_busy_log_takes_stalled_publishers_in_the_order_in_which_they_stalled, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(silence_for_one_and_a_half_keep_alives_closes, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_trickle_before_connect_buys_no_time, set_up, tear_down),
        cmocka_unit_test_setup_teardown(packets_out_of_place_close_the_connection, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_token_needs_its_own_user_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(overlapping_subscriptions_give_one_copy_at_the_highest_qos,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(receive_maximum_holds_messages_back_in_order, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_subscriber_that_does_not_read_has_a_bounded_backlog,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            when_memory_is_short_those_furthest_behind_go_and_the_others_stay, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_client_that_must_be_closed_first_gets_the_pubacks_that_it_is_owed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_wrong_subscription_does_not_cost_earlier_pubacks, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_malformed_topic_or_filter_closes_the_connection, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_will_is_published_unless_the_client_says_goodbye, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_identifier_is_taken_over_only_within_its_party, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(rights_are_judged_at_delivery, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            the_hubs_own_topics_reach_only_their_party_and_cannot_be_forged, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
