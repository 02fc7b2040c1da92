/* Requests to the hub, and messages of its own. */
#include "access/party.h"
#include "mqtt/property.h"
#include "support/stage.h"

static const struct service services[] = {{.topic = "$weir/ask"}, {0}};

static void ask(struct client *client, uint8_t qos, const char *response_topic)
{
    struct buffer properties = {0};
    if (response_topic)
        mqtt_property_append(&properties, (struct mqtt_property){MQTT_RESPONSE_TOPIC,
                                                                 .text = slice_of(response_topic)});
    mqtt_property_append(&properties,
                         (struct mqtt_property){MQTT_CORRELATION_DATA, .text = SLICE("c")});
    struct mqtt_message message = {SLICE("$weir/ask"), SLICE("q"), buffer_slice(&properties),
                                   .qos = qos};
    broker_set_services(stage.broker, services);
    says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBLISH, .id = 1, .message = message});
    buffer_free(&properties);
    settle();
}

static void serve(enum error_code failure)
{
    struct inquiry *inquiry = broker_next_inquiry(stage.broker);
    CHECK(inquiry, "no request is waiting");
    assert_slice_equal(buffer_slice(&inquiry->payload), "q");
    inquiry->failure = failure;
    inquiry->media_type = "t";
    buffer_append_text(&inquiry->answer, "a");
    broker_inquiry_served(stage.broker, inquiry);
    settle();
}

static struct client *join_party(const char *name)
{
    char token[CREDENTIAL_TOKEN_SIZE];
    struct error err;
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    SUCCEEDS(credential_issue(stage.world.catalog, snapshot_find(snapshot, &party_kind, name),
                              token, &err));
    snapshot_release(snapshot);
    follow_catalogue();
    return join_as(MQTT_5,
                   (struct mqtt_connect){.username = slice_of(name), .password = slice_of(token)});
}

TEST(an_answer_goes_to_the_asking_party_alone_and_is_not_logged)
{
    struct client *asker = join_estate("asker");
    struct client *admin = join_party("admin");
    subscribe(asker, MQTT_5, "estate/r", 1);
    subscribe(admin, MQTT_5, "#", 1);
    log_position end = stage.log.end;
    ask(asker, 1, "estate/r");
    hears(asker, "");
    serve(0);
    hears(asker, "30 14 00 08 'estate/r' 08 09 00 01 'c' 03 00 01 't' 'a' 40 02 00 01");
    hears(admin, "");
    ask(admin, 0, "estate/r");
    serve(0);
    hears(asker, "");
    assert_int_equal(stage.log.end, end);
}

TEST(a_response_topic_must_be_the_partys)
{
    static const char *const refused[] = {"other/r", "$weir/events/admin/r", "$weir/stream/a/b",
                                          "$weir/events/estates"};
    struct client *asker = join_estate("asker");
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        ask(asker, 1, refused[i]);
        hears(asker, "40 04 00 01 87 00");
    }
    subscribe(asker, MQTT_5, "$weir/events/estate/r", 0);
    ask(asker, 0, "$weir/events/estate/r");
    serve(ERROR_INVALID);
    hears(asker, "30 21 00 15 '$weir/events/estate/r' 08 09 00 01 'c' 03 00 01 't' 'a'");
}

TEST(anonymous_and_narrowed_clients_cannot_ask)
{
    struct client *clients[] = {join(MQTT_5),
                                join_as(MQTT_5, add_token("{username: u, publish: ['estate/#']}"))};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        ask(clients[i], 1, NULL);
        hears(clients[i], "40 04 00 01 87 00");
    }
    assert_null(broker_next_inquiry(stage.broker));
}

TEST(a_failure_with_no_response_topic_is_a_reason_code)
{
    struct client *asker = join_estate("asker");
    ask(asker, 1, NULL);
    serve(ERROR_INVALID);
    hears(asker, "40 04 00 01 99 00");
    ask(asker, 0, NULL);
    serve(ERROR_FORBIDDEN);
    is_closed_with(asker, MQTT_NOT_AUTHORIZED);
}

TEST(a_request_at_qos_2_is_served_once)
{
    struct client *asker = join_estate("asker");
    ask(asker, 2, NULL);
    serve(0);
    ask(asker, 2, NULL);
    assert_null(broker_next_inquiry(stage.broker));
    hears(asker, "50 02 00 01 50 02 00 01");
}

TEST(a_party_with_many_requests_leaves_room_for_another)
{
    struct client *crowd[8];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        ask(crowd[i] = join_estate(""), 1, NULL);
    struct client *admin = join_party("admin");
    ask(admin, 1, NULL);
    for (size_t i = 0; i < 5; i++)
        serve(0);
    hears(admin, "40 02 00 01");
    for (size_t i = 0; i < 4; i++)
        serve(0);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        hears(crowd[i], "40 02 00 01");
}

TEST(a_request_outlives_its_client)
{
    struct client *listener = join_estate("listener");
    subscribe(listener, MQTT_5, "estate/r", 0);
    for (size_t i = 0; i < 2; i++) {
        struct client *asker = join_estate("asker");
        ask(asker, 0, "estate/r");
        drop(asker);
    }
    serve(0);
    hears(listener, "30 14 00 08 'estate/r' 08 09 00 01 'c' 03 00 01 't' 'a'");
}

TEST(a_post_is_logged_and_reaches_its_party)
{
    struct client *listener = join_estate("listener");
    subscribe(listener, MQTT_5, "$weir/events/estate", 1);
    log_position position = LOG_START;
    struct error err;
    SUCCEEDS(broker_post(stage.broker, WORLD_ESTATE_ID, SLICE("$weir/events/estate"), SLICE("n"),
                         &position, &err));
    hears(listener, "32 19 00 13 '$weir/events/estate' 00 01 00 'n'");
    assert_int_equal(logged(position).type, LOG_NOTICE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(an_answer_goes_to_the_asking_party_alone_and_is_not_logged),
        STAGED(a_response_topic_must_be_the_partys),
        STAGED(anonymous_and_narrowed_clients_cannot_ask),
        STAGED(a_failure_with_no_response_topic_is_a_reason_code),
        STAGED(a_request_at_qos_2_is_served_once),
        STAGED(a_party_with_many_requests_leaves_room_for_another),
        STAGED(a_request_outlives_its_client),
        STAGED(a_post_is_logged_and_reaches_its_party),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
