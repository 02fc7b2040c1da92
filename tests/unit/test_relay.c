/* What a link passes on, refuses and remembers. The test plays both brokers, over socket pairs. */
#include "base/clock.h"
#include "broker/peer/peer.h"
#include "mqtt/property.h"
#include "network/link/relay.h"
#include "support/unit.h"

#include <sys/socket.h>
#include <unistd.h>

static struct {
    struct document *link;
    struct relay relay;
    struct bridge bridge;
    int far_socket, local_socket;
    struct buffer properties, seen;
} rig;

static const struct far_terms weir = {DIALECT_5, .is_weir = true, .packet_max = 1000};
static const struct far_terms broker = {DIALECT_5, .has_session = true, .has_retain = true,
                                        .qos_max = 1, .packet_max = 1000};

static struct channel *open_channel(const char *name, int *other_end)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "no sockets");
    *other_end = ends[1];
    return channel_new(name, NULL, ends[0]);
}

static void begin(struct far_terms terms)
{
    struct error err;
    json_t *body = json_pack("{sss[s]s[s]ss}", "url", "mqtt://127.0.0.1", "out", "a/#", "in", "a/#",
                             "prefix", "far");
    rig.link = document_new(&link_kind, "far", 1, body, &err);
    json_decref(body);
    CHECK(rig.link, "%s", err.message);
    rig.relay = (struct relay){
        link_spec(rig.link), terms, open_channel("the far end", &rig.far_socket),
        open_channel("this hub", &rig.local_socket), .bridge = terms.is_weir ? NULL : &rig.bridge};
    bridge_begin(&rig.bridge, &terms, 0);
}

static int end(void **state)
{
    (void)state;
    channel_close(rig.relay.far);
    channel_close(rig.relay.local);
    close(rig.far_socket);
    close(rig.local_socket);
    relay_free(&rig.relay);
    bridge_free(&rig.bridge);
    document_release(rig.link);
    buffer_free(&rig.properties);
    buffer_free(&rig.seen);
    return 0;
}

static struct mqtt_packet publish(const char *topic, const char *payload, const struct mark *mark)
{
    rig.properties.length = 0;
    if (mark)
        mark_append(&rig.properties, mark);
    return (struct mqtt_packet){
        MQTT_PUBLISH, 7,
        .message = {slice_of(topic), slice_of(payload), buffer_slice(&rig.properties), .qos = 1}};
}

static void from_far(struct mqtt_packet packet)
{
    struct error err;
    SUCCEEDS(relay_from_far(&rig.relay, &packet, &err));
}

static void from_local(struct mqtt_packet packet)
{
    struct error err;
    SUCCEEDS(relay_from_local(&rig.relay, &packet, &err));
}

/* The one packet in its output, which lasts until the next is taken. */
static struct mqtt_packet take(struct channel *channel, enum mqtt_type type)
{
    struct mqtt_packet packet;
    rig.seen.length = 0;
    buffer_append_slice(&rig.seen, buffer_slice(&channel->output));
    channel->output.length = 0;
    int64_t length = mqtt_decode(buffer_slice(&rig.seen), MQTT_5, PEER_PACKET_MAX, &packet,
                                 &(struct mqtt_problem){0});
    CHECK(length > 0 && (size_t)length == rig.seen.length, "%s has not one packet", channel->name);
    assert_int_equal(packet.type, type);
    return packet;
}

static struct mark take_mark(void)
{
    struct mark mark;
    struct slice properties = take(rig.relay.local, MQTT_PUBLISH).message.properties;
    CHECK(mark_take(&properties, &mark), "it has no mark");
    assert_int_equal(properties.length, 0);
    return mark;
}

static void assert_refused_with_news_passed(struct channel *source, struct channel *other)
{
    struct mqtt_packet reply = take(source, MQTT_PUBACK);
    assert_int_equal(reply.id, 7);
    assert_int_equal(reply.reason, MQTT_NOT_AUTHORIZED);
    assert_true(mqtt_property_is_present(reply.properties, MQTT_REASON_STRING));
    struct mqtt_message news = take(other, MQTT_PUBLISH).message;
    assert_slice_equal(news.topic, PEER_NEWS_TOPIC);
    assert_slice_equal(news.payload, "news");
    assert_int_equal(news.qos, 0);
}

TEST(the_news_on_a_refused_message_goes_on_alone)
{
    begin(weir);
    const struct mark mark = {1, 2, .news = SLICE("news")};
    const char *const strays[] = {"a/b", "far/b", "far/a/#", "$weir/watch/x", ""};
    for (size_t i = 0; i < COUNT_OF(strays); i++) {
        from_far(publish(strays[i], "1", &mark));
        assert_refused_with_news_passed(rig.relay.far, rig.relay.local);
    }
    assert_int_equal(rig.relay.refused, COUNT_OF(strays));
    char *large = memory_printf("%1000s", "");
    from_local(publish("a/b", large, &mark));
    free(large);
    assert_refused_with_news_passed(rig.relay.local, rig.relay.far);
    assert_int_equal(rig.relay.unanswered, 0);
}

TEST(another_kind_of_broker_can_send_neither_news_nor_a_mark)
{
    begin(broker);
    from_far(publish(PEER_NEWS_TOPIC, "news", NULL));
    assert_int_equal(take(rig.relay.far, MQTT_PUBACK).reason, MQTT_NOT_AUTHORIZED);
    assert_int_equal(rig.relay.local->output.length, 0);
    from_far(publish("far/a/b", "1", &(struct mark){1, 2, .news = SLICE("news")}));
    struct slice properties = take(rig.relay.local, MQTT_PUBLISH).message.properties;
    struct mark mark;
    assert_true(mark_take(&properties, &mark));
    assert_int_equal(mark.origin + mark.sequence + mark.news.length, 0);
}

TEST(a_refusal_that_may_pass_is_no_acknowledgement)
{
    begin(broker);
    const uint8_t passing[] = {MQTT_UNSPECIFIED_ERROR, 0x83, MQTT_QUOTA_EXCEEDED};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        struct error err;
        struct mqtt_packet reply = {MQTT_PUBACK, 7, .reason = passing[i]};
        assert_int_equal(relay_from_far(&rig.relay, &reply, &err), -1);
        assert_contains(err.message, "cannot take a message now");
        assert_int_equal(rig.relay.local->output.length, 0);
    }
    from_far((struct mqtt_packet){MQTT_PUBACK, 7, .reason = MQTT_NOT_AUTHORIZED});
    assert_int_equal(take(rig.relay.local, MQTT_PUBACK).reason, MQTT_NOT_AUTHORIZED);
}

TEST(an_ending_relay_passes_replies_and_leaves_messages_unanswered)
{
    begin(broker);
    from_far(publish("far/a/b", "1", NULL));
    take(rig.relay.local, MQTT_PUBLISH);
    rig.relay.is_ending = true;
    from_far(publish("far/a/b", "2", NULL));
    from_local(publish("other", "3", &(struct mark){0}));
    assert_int_equal(rig.relay.local->output.length + rig.relay.far->output.length, 0);
    assert_int_equal(rig.relay.unanswered, 1);
    from_local((struct mqtt_packet){MQTT_PUBACK, .id = 7});
    assert_int_equal(take(rig.relay.far, MQTT_PUBACK).id, 7);
    assert_int_equal(rig.relay.unanswered, 0);
}

TEST(a_seal_holds_only_for_its_own_topic_and_payload)
{
    begin(broker);
    from_local(publish("a/b", "1", &(struct mark){11, 12, .time = 13}));
    struct buffer seal = {0};
    buffer_append_slice(&seal, take(rig.relay.far, MQTT_PUBLISH).message.properties);
    const char *const cases[][2] = {{"far/a/b", "1"}, {"far/a/b", "2"}, {"far/a/c", "1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mqtt_packet packet = publish(cases[i][0], cases[i][1], NULL);
        packet.message.properties = buffer_slice(&seal);
        from_far(packet);
        struct mark mark = take_mark();
        assert_int_equal(mark.origin, i == 0 ? 11 : 0);
        assert_int_equal(mark.sequence, i == 0 ? 12 : 0);
        assert_int_equal(mark.time, i == 0 ? 13 : 0);
    }
    buffer_free(&seal);
}

static bool comes_as_greeting(const char *topic, bool is_duplicate)
{
    struct mqtt_packet packet = publish(topic, "1", NULL);
    packet.message.retain = true;
    packet.duplicate = is_duplicate;
    from_far(packet);
    return take_mark().is_greeting;
}

TEST(without_identifiers_only_a_new_subscriptions_first_on_a_topic_is_a_greeting)
{
    begin(broker);
    assert_false(comes_as_greeting("far/a/b", false));
    rig.relay.fresh = 1;
    assert_true(comes_as_greeting("far/a/b", false));
    assert_true(comes_as_greeting("far/a/c", false));
    assert_false(comes_as_greeting("far/a/b", false));
    assert_true(comes_as_greeting("far/a/b", true));
}

TEST(an_echo_is_awaited_once_for_each_sending_and_not_for_ever)
{
    begin(broker);
    struct bridge *bridge = &rig.bridge;
    const struct mqtt_message message = publish("a", "1", NULL).message;
    bridge_expect_echo(bridge, &message, 0);
    bridge_expect_echo(bridge, &message, 0);
    bridge_begin(bridge, &broker, HOUR);
    for (int i = 0; i < 3; i++)
        assert_int_equal(bridge_take_echo(bridge, &message, HOUR), i < 2);
    bridge_expect_echo(bridge, &message, HOUR);
    assert_false(bridge_take_echo(bridge, &message, 2 * HOUR));
    for (int i = 0; i <= BRIDGE_MEMORY_MAX; i++)
        bridge_expect_echo(bridge, &(struct mqtt_message){SLICE("a"), .payload = MAP_KEY(i)}, 0);
    assert_int_equal(map_count(&bridge->echoes), BRIDGE_MEMORY_MAX);
}

/* Sends it a byte at a time, and gives a letter for each finding. */
static void assert_findings(const char *notation, const char *expected)
{
    struct buffer bytes = bytes_of(notation);
    struct buffer found = {0};
    enum channel_finding finding = CHANNEL_EMPTY;
    for (size_t i = 0; i < bytes.length && finding != CHANNEL_FAILED; i++) {
        assert_int_equal(write(rig.far_socket, bytes.data + i, 1), 1);
        channel_fill(rig.relay.far);
        struct mqtt_packet packet;
        finding = channel_take(rig.relay.far, &packet, &(struct error){0});
        if (finding == CHANNEL_FAILED)
            buffer_append_text(&found, "F");
        else if (finding != CHANNEL_EMPTY)
            buffer_printf(&found, "%c%d ", finding == CHANNEL_PACKET ? 'P' : 'U', packet.id);
    }
    assert_slice_equal(buffer_slice(&found), expected);
    buffer_free(&found);
    buffer_free(&bytes);
}

TEST(a_message_that_cannot_be_read_is_passed_over_if_it_can_be_answered)
{
    begin(broker);
    assert_findings("32 09 00 01 'a' 00 05 02 7f 00 'x'  40 02 00 06", "U5 P6 ");
    assert_findings("32 03 00 09 'a'", "F");
}

TEST(a_message_that_is_too_large_is_never_held)
{
    begin(broker);
    assert_findings("32 80 80 80 04 00 01 'a' 00 05 00 'payload'", "U5 ");
    assert_true(rig.relay.far->input.length <= 1);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_teardown(name, end)
    const struct CMUnitTest tests[] = {
        CASE(the_news_on_a_refused_message_goes_on_alone),
        CASE(another_kind_of_broker_can_send_neither_news_nor_a_mark),
        CASE(a_refusal_that_may_pass_is_no_acknowledgement),
        CASE(an_ending_relay_passes_replies_and_leaves_messages_unanswered),
        CASE(a_seal_holds_only_for_its_own_topic_and_payload),
        CASE(without_identifiers_only_a_new_subscriptions_first_on_a_topic_is_a_greeting),
        CASE(an_echo_is_awaited_once_for_each_sending_and_not_for_ever),
        CASE(a_message_that_cannot_be_read_is_passed_over_if_it_can_be_answered),
        CASE(a_message_that_is_too_large_is_never_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
