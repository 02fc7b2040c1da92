/* What the broker tells the audit trail, and how it keeps to policies, on a simulated clock. */
#include "access/party.h"
#include "access/policy/alerts.h"
#include "access/share.h"
#include "refine/stream.h"
#include "support/stage.h"

#include <inttypes.h>

#define FEED SHARE_FEED_PREFIX
#define KEPT "11 ff ff ff ff"

static uint64_t heat;

static int set_up(void **state)
{
    stage_set_up(state);
    heat = world_put(&stage.world, &stream_kind, "heat", PARTY_ADMIN_ID, "topic: 'heat/{device}'");
    world_put(&stage.world, &stream_kind, "flats", WORLD_ESTATE_ID, "topic: 'estate/flats/+'");
    follow_catalogue();
    return 0;
}

/* Gives estate a share of admin's stream. */
static void agree(const char *name, const char *terms)
{
    char *yaml = memory_printf("{contract: %s, provider: %d, consumer: %d, %s view: {stream: "
                               "%" PRIu64 ", stream_name: heat, fields: []}}",
                               name, PARTY_ADMIN_ID, WORLD_ESTATE_ID, terms, heat);
    world_put(&stage.world, &share_kind, name, PARTY_ADMIN_ID, yaml);
    free(yaml);
    follow_catalogue();
}

static void rule_by(uint64_t owner, const char *yaml)
{
    world_put(&stage.world, &policy_kind, "p", owner, yaml);
    follow_catalogue();
}

static void rule(const char *yaml)
{
    rule_by(PARTY_ADMIN_ID, yaml);
}

static struct mqtt_connect estate(const char *id)
{
    return (struct mqtt_connect){.client_id = slice_of(id),
                                 .username = SLICE("estate"),
                                 .password = slice_of(stage.estate_token)};
}

static struct client *join_admin(void)
{
    struct error err;
    char token[CREDENTIAL_TOKEN_SIZE];
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    SUCCEEDS(credential_issue(stage.world.catalog, snapshot_find(snapshot, &party_kind, "admin"),
                              token, &err));
    snapshot_release(snapshot);
    follow_catalogue();
    return join_as(MQTT_5,
                   (struct mqtt_connect){.username = SLICE("admin"), .password = slice_of(token)});
}

static void is_shut_out(struct mqtt_connect connect, enum mqtt_reason reason)
{
    struct client *client = arrive();
    says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
    is_closed_with(client, reason);
    drop(client);
}

static void is_refused(struct client *client, const char *filter, enum mqtt_reason reason)
{
    ask_to_subscribe(client, MQTT_5, filter, 1);
    settle();
    struct slice suback = broker_needs(client).output;
    assert_int_equal((uint8_t)suback.data[suback.length - 1], reason);
    discard_output(client);
}

/* Returns the PUBACK's reason. */
static uint8_t send_on(struct client *client, const char *topic)
{
    says_packet(client, MQTT_5,
                (struct mqtt_packet){MQTT_PUBLISH, .id = 1,
                                     .message = {slice_of(topic), SLICE("1"), .qos = 1}});
    settle();
    struct slice puback = broker_needs(client).output;
    uint8_t reason = puback.length > 4 ? (uint8_t)puback.data[4] : 0;
    discard_output(client);
    return reason;
}

static size_t take_alerts(void)
{
    json_t *letters = alerts_take(stage.alerts, stage.time);
    size_t count = json_array_size(letters);
    json_decref(letters);
    return count;
}

TEST(each_contract_is_recorded_for_as_long_as_a_subscription_can_read_it)
{
    static const char *const filters[] = {FEED "#", "$share/g/$weir/#", "$replay/all/" FEED "+/a"};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        agree("c", "");
        agree("d", "suspended: true,");
        struct client *client = join_with(estate(filters[i]), KEPT, false);
        subscribe(client, MQTT_5, filters[i], 1);
        subscribe(client, MQTT_5, filters[i], 1);
        is_audited("estate subscribe contract/c");
        assert_int_equal(stage.last_owner, PARTY_ADMIN_ID);
        assert_non_null(strstr(stage.last_detail, "\"streams\": [\"heat\"]"));
        agree("d", "");
        agree("c", "suspended: true,");
        is_audited("estate subscribe contract/d, estate unsubscribe contract/c");
        drop(client);
        drop(join_with(estate(filters[i]), KEPT, true));
        is_audited("estate unsubscribe contract/d, estate subscribe contract/d, "
                   "estate unsubscribe contract/d");
    }
}

TEST(a_contract_that_starts_and_ends_by_the_clock_is_recorded_then)
{
    agree("c", "starts: 1000000, ends: 2000000,");
    agree("cd", "");
    subscribe(join_estate("x"), MQTT_5, FEED "c/#", 0);
    is_audited("");
    pass_time_to(SECOND);
    is_audited("estate subscribe contract/c");
    pass_time_to(2 * SECOND);
    is_audited("estate unsubscribe contract/c");
}

TEST(so_is_a_personal_stream_for_its_owner)
{
    struct client *client = join_estate("x");
    subscribe(client, MQTT_5, "#", 0);
    subscribe(client, MQTT_5, "estate/doors/#", 0);
    is_audited("");
    world_put(&stage.world, &stream_kind, "flats", WORLD_ESTATE_ID,
              "{topic: 'estate/flats/+', personal: true}");
    follow_catalogue();
    is_audited("estate subscribe stream/flats");
    subscribe(client, MQTT_5, "$weir/stream/+/a", 0);
    subscribe(join(MQTT_5), MQTT_5, "#", 0);
    is_audited("estate subscribe stream/flats");
}

TEST(no_feed_begins_while_the_trail_is_full)
{
    agree("c", "");
    struct client *client = join_with(estate("x"), KEPT, false);
    subscribe(client, MQTT_5, FEED "#", 1);
    stage.is_trail_full = true;
    is_refused(client, FEED "c/#", MQTT_UNSPECIFIED_ERROR);
    subscribe(client, MQTT_5, "estate/#", 1);
    agree("d", "");
    is_closed_with(client, MQTT_UNSPECIFIED_ERROR);
    drop(client);
    is_shut_out(estate("x"), MQTT_SERVER_UNAVAILABLE);
    stage.is_trail_full = false;
    join_with(estate("x"), KEPT, true);
}

static size_t take_entries(void)
{
    size_t count = stage.trail.length > 0;
    for (size_t i = 0; i < stage.trail.length; i++)
        count += stage.trail.data[i] == ',';
    stage.trail.length = 0;
    return count;
}

TEST(a_personal_stream_is_recorded_once_no_other_takes_its_topics)
{
    world_put(&stage.world, &stream_kind, "rest", WORLD_ESTATE_ID,
              "{topic: 'estate/#', personal: true}");
    follow_catalogue();
    subscribe(join_estate("x"), MQTT_5, "estate/flats/a", 0);
    is_audited("");
    world_put(&stage.world, &stream_kind, "flats", WORLD_ESTATE_ID, "topic: 'estate/homes/+'");
    follow_catalogue();
    is_audited("estate subscribe stream/rest");
}

TEST(very_many_subscriptions_of_one_client_share_their_entries)
{
    agree("c", "");
    struct client *client = join_estate("x");
    for (int i = 0; i < 200; i++) {
        char *filter = memory_printf(FEED "c/%d", i);
        subscribe(client, MQTT_5, filter, 0);
        free(filter);
    }
    assert_int_equal(take_entries(), 64 + 1);
    assert_null(strstr(stage.last_detail, "filter"));
    agree("c", "suspended: true,");
    assert_int_equal(take_entries(), 64 + 1);
    agree("c", "");
    drop(client);
    assert_int_equal(take_entries(), 2 * (64 + 1));
}

TEST(a_party_that_subscribes_too_often_waits_and_no_other_does)
{
    agree("c", "");
    struct client *client = join_with(estate("x"), KEPT, false);
    subscribe(client, MQTT_5, FEED "c/#", 0);
    for (int i = 1; i < 5000; i++) {
        drop(client);
        client = join_with(estate("x"), KEPT, true);
    }
    drop(client);
    assert_int_equal(take_entries(), 10000);
    is_shut_out(estate("x"), MQTT_SERVER_UNAVAILABLE);
    subscribe(join(MQTT_5), MQTT_5, "t", 0);
    client = join_estate("y");
    ask_to_subscribe(client, MQTT_5, FEED "#", 0);
    settle();
    is_audited("estate connect party/estate refused");
    pass_time_to(SECOND);
    is_audited("estate subscribe contract/c");
}

TEST(a_flood_of_alerts_is_only_counted)
{
    rule("{effect: alert, actions: connect}");
    for (int i = 0; i < 10100; i++)
        drop(join(MQTT_5));
    assert_int_equal(take_entries(), 10000);
}

TEST(a_packet_that_cannot_be_taken_is_a_refusal)
{
    says(arrive(), "10 0c 00 04 4d 51 54 54 09 02 00 00 00 00");
    says(join_estate("x"), "30 ff ff ff 7f");
    is_audited("- connect - refused, estate connect party/estate refused");
}

TEST(refusals_are_recorded_without_secrets)
{
    struct mqtt_connect connect = {
        .client_id = SLICE("hunter2"), .username = SLICE("hunter3"), .password = SLICE("hunter2")};
    is_shut_out(connect, MQTT_BAD_USER_NAME_OR_PASSWORD);
    is_audited("- connect - refused");
    assert_null(strstr(stage.last_detail, "hunter"));
    connect.username = SLICE("estate");
    connect.client_id = slice_of(stage.estate_token);
    is_shut_out(connect, MQTT_BAD_USER_NAME_OR_PASSWORD);
    is_audited("- connect party/estate refused");
    assert_null(strstr(stage.last_detail, stage.estate_token));

    struct client *client = join(MQTT_5);
    is_refused(client, "$share/g/estate/#", MQTT_NOT_AUTHORIZED);
    assert_int_equal(send_on(client, "estate/a"), MQTT_NOT_AUTHORIZED);
    is_audited("- subscribe topic/estate/# refused, - publish topic/estate/a refused");
    assert_int_equal(stage.last_owner, WORLD_ESTATE_ID);
}

TEST(a_policy_on_a_stream_holds_by_every_way_to_its_messages)
{
    static const char *const denied[] = {
        "#",       "estate/+/a",           "estate/flats/a",         "$replay/all/estate/#",
        "$weir/#", "$weir/stream/flats/a", "$share/g/estate/flats/+"};
    static const char *const allowed[] = {"estate/doors/#", "$weir/stream/doors/#", "heat/#"};
    rule_by(WORLD_ESTATE_ID, "{effect: deny, actions: read, resources: stream/flats}");
    struct client *client = join_admin();
    for (size_t i = 0; i < COUNT_OF(denied); i++)
        is_refused(client, denied[i], MQTT_NOT_AUTHORIZED);
    assert_non_null(strstr(stage.last_detail, "\"policy\": \"p\""));
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        subscribe(client, MQTT_5, allowed[i], 1);
    assert_int_equal(send_on(client, "estate/flats/a"), 0);
}

TEST(a_stream_is_spared_the_policy_of_one_that_it_outranks)
{
    world_put(&stage.world, &stream_kind, "rest", WORLD_ESTATE_ID, "topic: 'estate/#'");
    rule("{effect: deny, resources: stream/rest}");
    struct client *client = join_estate("x");
    assert_int_equal(send_on(client, "estate/flats/a"), 0);
    assert_int_equal(send_on(client, "estate/doors"), MQTT_NOT_AUTHORIZED);
    subscribe(client, MQTT_5, "estate/flats/+", 1);
    is_refused(client, "estate/+/a", MQTT_NOT_AUTHORIZED);
}

TEST(a_policy_on_topics_holds_for_any_filter_that_overlaps_them)
{
    rule("{effect: deny, resources: 'topic/estate/a/#', unless: {resources: topic/estate/a/open}}");
    struct client *client = join_estate("x");
    is_refused(client, "+/+/b", MQTT_NOT_AUTHORIZED);
    subscribe(client, MQTT_5, "estate/a/open", 1);
    subscribe(client, MQTT_5, "estate/b/#", 1);
    subscribe(join(MQTT_5), MQTT_5, "#", 1);
}

TEST(a_window_stops_a_subscription_and_its_session_loses_nothing)
{
    rule("{effect: deny, actions: subscribe, hours: '01:00-02:00'}");
    struct client *client = join_with(estate("x"), KEPT, false);
    subscribe(client, MQTT_5, "estate/t", 1);
    pass_time_to(HOUR - 1);
    publish("estate/t", "a", 1);
    assert_false(broker_needs(client).is_closing);
    pass_time_to(HOUR);
    assert_true(broker_needs(client).is_closing);
    hears(client, "");
    drop(client);
    publish("estate/t", "b", 1);
    is_shut_out(estate("x"), MQTT_NOT_AUTHORIZED);
    is_audited("estate subscribe topic/estate/t refused, estate subscribe topic/estate/t refused");
    pass_time_to(2 * HOUR);
    client = join_with(estate("x"), KEPT, true);
    settle();
    hears(client, "3a 0e 00 08 65 73 74 61 74 65 2f 74 00 01 00 61 "
                  "32 0e 00 08 65 73 74 61 74 65 2f 74 00 02 00 62");
}

TEST(so_does_the_end_of_an_exception_and_a_stream_that_moves_under_the_filter)
{
    rule_by(WORLD_ESTATE_ID,
            "{effect: deny, resources: stream/flats, unless: {hours: '00:00-01:00'}}");
    struct client *first = join_estate("x");
    struct client *second = join_admin();
    subscribe(first, MQTT_5, "$weir/stream/flats/#", 1);
    subscribe(second, MQTT_5, "estate/homes/a", 1);
    pass_time_to(HOUR);
    is_closed_with(first, MQTT_NOT_AUTHORIZED);
    assert_false(broker_needs(second).is_closing);
    world_put(&stage.world, &stream_kind, "flats", WORLD_ESTATE_ID, "topic: 'estate/homes/+'");
    follow_catalogue();
    is_closed_with(second, MQTT_NOT_AUTHORIZED);
}

TEST(a_partys_policy_holds_for_the_topics_that_it_gains)
{
    rule_by(WORLD_ESTATE_ID, "{effect: deny, actions: subscribe, parties: admin}");
    struct client *client = join_admin();
    subscribe(client, MQTT_5, "annex/a", 1);
    world_put(&stage.world, &party_kind, "estate", PARTY_ADMIN_ID,
              "topics: ['estate/#', 'annex/#']");
    follow_catalogue();
    is_closed_with(client, MQTT_NOT_AUTHORIZED);
}

TEST(a_feed_stops_for_a_new_policy_and_for_a_contract_that_starts_under_one)
{
    agree("c", "");
    struct client *first = join_estate("x");
    struct client *second = join_estate("y");
    subscribe(first, MQTT_5, FEED "c/#", 1);
    subscribe(second, MQTT_5, FEED "d/#", 1);
    rule("{effect: deny, parties: estate, resources: stream/heat}");
    is_closed_with(first, MQTT_NOT_AUTHORIZED);
    assert_false(broker_needs(second).is_closing);
    stage.trail.length = 0;
    agree("d", "");
    is_closed_with(second, MQTT_NOT_AUTHORIZED);
    is_audited("estate subscribe contract/d refused");
}

TEST(the_address_that_counts_is_the_connected_clients)
{
    rule("{effect: deny, actions: [subscribe, publish], addresses: 10.0.0.0/8}");
    struct client *client = join_with(estate("x"), KEPT, false);
    subscribe(client, MQTT_5, "estate/t", 1);
    stage.address = "10.1.2.3:1000";
    is_shut_out(estate("x"), MQTT_NOT_AUTHORIZED);
    struct client *inside = join_estate("y");
    for (int i = 0; i < 2; i++) {
        assert_int_equal(send_on(client, "estate/u"), 0);
        assert_int_equal(send_on(inside, "estate/u"), MQTT_NOT_AUTHORIZED);
    }
    rule("{effect: deny, actions: connect, addresses: 10.0.0.0/8}");
    is_closed_with(inside, MQTT_NOT_AUTHORIZED);
    is_shut_out(estate("z"), MQTT_NOT_AUTHORIZED);
    assert_false(broker_needs(client).is_closing);
}

TEST(a_publishers_verdict_lasts_only_as_long_as_it_holds_and_binds_its_will)
{
    struct mqtt_connect connect = estate("x");
    connect.has_will = true;
    connect.will = (struct mqtt_message){SLICE("estate/flats/a"), SLICE("1"), .qos = 1};
    struct client *client = join_as(MQTT_5, connect);
    rule("{effect: deny, actions: write, resources: stream/flats, hours: '01:00-02:00'}");
    assert_int_equal(send_on(client, "estate/flats/a"), 0);
    pass_time_to(HOUR);
    assert_int_equal(send_on(client, "estate/flats/a"), MQTT_NOT_AUTHORIZED);
    pass_time_to(2 * HOUR);
    assert_int_equal(send_on(client, "estate/flats/a"), 0);
    rule("{effect: deny, actions: write, resources: stream/flats}");
    assert_int_equal(send_on(client, "estate/flats/a"), MQTT_NOT_AUTHORIZED);
    drop(client);
    settle();
    assert_int_equal(broker_status(stage.broker).received, 2);
}

TEST(an_alert_lets_the_access_go_on_and_is_raised_once)
{
    rule("{effect: alert, actions: [connect, subscribe], hours: '00:00-02:00'}");
    struct client *client = join_estate("x");
    subscribe(client, MQTT_5, "estate/#", 1);
    pass_time_to(HOUR);
    assert_int_equal(take_alerts(), 2);
    is_audited("estate connect party/estate, estate subscribe topic/estate/#");
    assert_non_null(strstr(stage.last_detail, "\"alerts\": [\"p\"]"));
    pass_time_to(2 * HOUR);
    pass_time_to(DAY);
    assert_int_equal(take_alerts(), 2);

    rule("{effect: alert, actions: publish}");
    json_decref(alerts_take(stage.alerts, NEVER));
    struct client *publisher = join(MQTT_5);
    for (int i = 0; i < 3 * ALERTS_BURST; i++)
        assert_int_equal(send_on(publisher, "t"), 0);
    assert_int_equal(take_alerts(), ALERTS_BURST);
}

#define RULED(test) cmocka_unit_test_setup_teardown(test, set_up, stage_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULED(each_contract_is_recorded_for_as_long_as_a_subscription_can_read_it),
        RULED(a_contract_that_starts_and_ends_by_the_clock_is_recorded_then),
        RULED(so_is_a_personal_stream_for_its_owner),
        RULED(no_feed_begins_while_the_trail_is_full),
        RULED(a_personal_stream_is_recorded_once_no_other_takes_its_topics),
        RULED(very_many_subscriptions_of_one_client_share_their_entries),
        RULED(a_party_that_subscribes_too_often_waits_and_no_other_does),
        RULED(a_flood_of_alerts_is_only_counted),
        RULED(a_packet_that_cannot_be_taken_is_a_refusal),
        RULED(refusals_are_recorded_without_secrets),
        RULED(a_policy_on_a_stream_holds_by_every_way_to_its_messages),
        RULED(a_stream_is_spared_the_policy_of_one_that_it_outranks),
        RULED(a_policy_on_topics_holds_for_any_filter_that_overlaps_them),
        RULED(a_window_stops_a_subscription_and_its_session_loses_nothing),
        RULED(so_does_the_end_of_an_exception_and_a_stream_that_moves_under_the_filter),
        RULED(a_partys_policy_holds_for_the_topics_that_it_gains),
        RULED(a_feed_stops_for_a_new_policy_and_for_a_contract_that_starts_under_one),
        RULED(the_address_that_counts_is_the_connected_clients),
        RULED(a_publishers_verdict_lasts_only_as_long_as_it_holds_and_binds_its_will),
        RULED(an_alert_lets_the_access_go_on_and_is_raised_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
