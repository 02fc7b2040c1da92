/* Sessions that are an end of a link, with the test in the place of the far hub. */
#include "broker/peer/mark.h"
#include "mqtt/property.h"
#include "support/stage.h"

#define OWN_ORIGIN 0xaa
#define FAR_ORIGIN 0xbb

static struct {
    struct peer *peer;
    struct buffer heard, received;
} far;

static int greet(void *context, struct slice hello, struct peer_terms *terms, struct buffer *reply,
                 struct error *err)
{
    (void)context, (void)err;
    terms->is_broker = slice_is(hello, "broker");
    buffer_append_text(reply, "welcome");
    return 0;
}

static void *open_peer(void *context, struct peer *peer)
{
    far.peer = peer;
    return context;
}

static void attend(void *contact, bool is_connected)
{
    (void)contact, (void)is_connected;
}

static void ignore(void *contact)
{
    (void)contact;
}

static int hear(void *contact, struct slice news, struct error *err)
{
    (void)contact, (void)err;
    buffer_append_slice(&far.heard, news);
    return 0;
}

static void board(void *contact, struct buffer *news)
{
    (void)contact;
    buffer_append_text(news, "news");
}

static int set_up(void **state)
{
    static const struct era eras[] = {{0, OWN_ORIGIN}};
    static const struct peer_desk desk = {greet, open_peer, attend,       ignore,        ignore,
                                          hear,  board,     .eras = eras, .era_count = 1};
    stage_set_up(state);
    stage.peers = &desk;
    crash();
    return 0;
}

static int tear_down(void **state)
{
    buffer_free(&far.heard);
    buffer_free(&far.received);
    return stage_tear_down(state);
}

static struct client *link_up(bool is_present)
{
    return join_with((struct mqtt_connect){.client_id = SLICE("far")},
                     "11 ff ff ff ff 26 00 09 'weir-link' 00 03 'hub'", is_present);
}

static void want(const char *filter)
{
    struct buffer filters = {0};
    buffer_append_sized(&filters, slice_of(filter));
    peer_set_wants(far.peer, buffer_slice(&filters));
    buffer_free(&filters);
    settle();
}

static void bring_message(struct client *link, struct mqtt_message message, struct mark mark)
{
    struct buffer properties = {0};
    mark_append(&properties, &mark);
    message.properties = buffer_slice(&properties);
    message.qos = 1;
    says_packet(link, MQTT_5, (struct mqtt_packet){MQTT_PUBLISH, .id = 1, .message = message});
    buffer_free(&properties);
}

static void bring(struct client *link, const char *topic, struct mark mark)
{
    bring_message(link, (struct mqtt_message){slice_of(topic), .payload = SLICE("x")}, mark);
}

static bool takes(struct client *link, struct mqtt_message message, struct mark mark)
{
    uint64_t before = broker_status(stage.broker).received;
    bring_message(link, message, mark);
    settle();
    hears(link, "40 02 00 01");
    return broker_status(stage.broker).received > before;
}

static struct mqtt_message saying(const char *payload, bool retain)
{
    return (struct mqtt_message){SLICE("a"), slice_of(payload), .retain = retain};
}

static struct mark named(uint64_t sequence)
{
    return (struct mark){FAR_ORIGIN, sequence, .qos = 1};
}

static bool is_taken(struct client *link, uint64_t origin, uint64_t sequence)
{
    return takes(link, saying("x", false), (struct mark){origin, sequence, .qos = 1});
}

/* Acknowledges all that waits, as in "a=1 q0 bb:7, b=2 q1 aa news". Own sequences are left out. */
static const char *receive(struct client *link)
{
    far.received.length = 0;
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    for (int64_t length; (length = mqtt_decode(broker_needs(link).output, MQTT_5, PEER_PACKET_MAX,
                                               &packet, &problem)) > 0;) {
        struct mark mark;
        assert_true(packet.type == MQTT_PUBLISH && packet.message.qos == 1);
        assert_true(mark_take(&packet.message.properties, &mark));
        buffer_printf(&far.received, "%s%.*s=%.*s q%d %x", far.received.length ? ", " : "",
                      SLICE_ARGS(packet.message.topic), SLICE_ARGS(packet.message.payload),
                      mark.qos, (unsigned)mark.origin);
        if (mark.origin != OWN_ORIGIN)
            buffer_printf(&far.received, ":%u", (unsigned)mark.sequence);
        if (mark.news.length > 0)
            buffer_printf(&far.received, " %.*s", SLICE_ARGS(mark.news));
        broker_sent(link, (size_t)length);
        says_packet(link, MQTT_5, (struct mqtt_packet){MQTT_PUBACK, .id = packet.id});
    }
    return buffer_text(&far.received);
}

static struct client *link_for_all(void)
{
    struct client *link = link_up(false);
    subscribe(link, MQTT_5, "#", 1);
    want("#");
    return link;
}

TEST(a_peer_is_queued_messages_of_every_qos_through_a_crash)
{
    drop(link_for_all());
    publish("a", "0", 0);
    publish("a", "1", 1);
    publish("a", "2", 2);
    crash();
    struct client *link = link_up(true);
    settle();
    assert_string_equal(receive(link), ""); /* until it says what it wants */
    want("#");
    assert_string_equal(receive(link), "a=0 q0 aa, a=1 q1 aa, a=2 q2 aa");
}

TEST(nothing_crosses_before_it_is_synced_whatever_may_be_acknowledged)
{
    struct client *link = link_for_all();
    publish("a", "1", 0);
    struct log_status eager = stage.log;
    eager.acknowledged = eager.end;
    broker_set_log(stage.broker, &eager);
    assert_string_equal(receive(link), "");
    settle();
    assert_string_equal(receive(link), "a=1 q0 aa");
}

TEST(what_is_wanted_is_judged_when_a_message_is_to_cross)
{
    struct client *link = link_for_all();
    want("a");
    publish("a", "1", 1);
    publish("b", "2", 1);
    settle();
    assert_string_equal(receive(link), "a=1 q1 aa");
    drop(link);
    publish("a", "3", 1);
    publish("b", "4", 1);
    link = link_up(true);
    want("b");
    assert_string_equal(receive(link), "b=4 q1 aa");
}

static void retain(const char *topic)
{
    publish_message((struct mqtt_message){slice_of(topic), SLICE("r"), .qos = 1, .retain = true});
    settle();
}

TEST(a_retained_message_that_was_held_back_crosses_once_it_is_wanted)
{
    struct client *link = link_for_all();
    want("a/1");
    retain("a/1");
    retain("a/2");
    retain("b");
    assert_string_equal(receive(link), "a/1=r q1 aa");
    want("a/2");
    assert_string_equal(receive(link), "a/2=r q1 aa");
    crash();
    link = link_up(true);
    want("b");
    assert_string_equal(receive(link), "b=r q1 aa");
}

TEST(the_deletion_of_a_retained_message_crosses_even_if_it_is_no_longer_wanted)
{
    struct client *link = link_for_all();
    retain("a");
    retain("b");
    assert_string_equal(receive(link), "a=r q1 aa, b=r q1 aa");
    want("c");
    publish_message(saying("", true));
    publish("a", "unwanted", 1);
    settle();
    assert_string_equal(receive(link), "a= q0 aa");
    drop(link);
    publish("b", "unwanted", 1);
    publish_message((struct mqtt_message){SLICE("b"), .qos = 1, .retain = true});
    link = link_up(true);
    want("c");
    assert_string_equal(receive(link), "b= q1 aa");
}

TEST(a_retained_message_is_not_replaced_by_an_older_one_that_came_a_slower_way)
{
    struct client *link = link_up(false);
    assert_true(takes(link, saying("new", true), named(9)));
    assert_true(takes(link, saying("", true), named(7)));
    assert_true(takes(link, saying("old", true), named(8)));
    drop(link);
    link = join_with((struct mqtt_connect){.client_id = SLICE("other")},
                     "26 00 09 'weir-link' 00 03 'hub'", false);
    subscribe(link, MQTT_5, "#", 1);
    want("#");
    assert_string_equal(receive(link), "a=new q1 bb:9");
}

static struct client *bridge_up(void)
{
    return join_with((struct mqtt_connect){.client_id = SLICE("bridge")},
                     "26 00 09 'weir-link' 00 06 'broker'", false);
}

TEST(a_name_that_anyone_can_give_at_a_broker_keeps_out_no_other_message)
{
    struct client *link = link_up(false);
    struct client *bridge = bridge_up();
    assert_true(takes(bridge, saying("false", false), named(1)));
    assert_true(takes(link, saying("true", false), named(1)));
    assert_true(takes(bridge, saying("false", false), named(2)));
    assert_true(takes(bridge, saying("true", false), named(2)));
}

TEST(a_message_that_comes_through_a_broker_and_over_a_link_is_taken_once)
{
    struct client *link = link_up(false);
    struct client *bridge = bridge_up();
    assert_false(is_taken(bridge, OWN_ORIGIN, 1));
    assert_true(is_taken(link, FAR_ORIGIN, 1));
    assert_true(is_taken(bridge, FAR_ORIGIN, 2));
    for (int round = 0; round < 3; round++) {
        for (uint64_t sequence = 1; sequence <= 2; sequence++)
            assert_false(is_taken(link, FAR_ORIGIN, sequence) ||
                         is_taken(bridge, FAR_ORIGIN, sequence));
        if (round > 0)
            trim_log();
        crash();
        link = link_up(true);
        bridge = bridge_up();
    }
    assert_true(takes(link, saying("other", false), named(2)));
}

TEST(a_message_goes_on_under_its_origin_but_not_back)
{
    struct client *onward = link_for_all();
    struct client *link = join_with((struct mqtt_connect){.client_id = SLICE("other")},
                                    "26 00 09 'weir-link' 00 03 'hub'", false);
    subscribe(link, MQTT_5, "#", 1);
    want("#");
    assert_true(is_taken(link, FAR_ORIGIN, 7));
    assert_string_equal(receive(onward), "a=x q1 bb:7");
    assert_false(is_taken(link, OWN_ORIGIN, 8));
}

TEST(news_rides_once_and_is_heard_even_on_a_repeat)
{
    struct client *link = link_for_all();
    peer_hail(far.peer);
    publish("a", "1", 1);
    publish("a", "2", 1);
    settle();
    assert_string_equal(receive(link), "a=1 q1 aa news, a=2 q1 aa");
    stage.refusal = ERROR_BUSY;
    bring(link, "a", (struct mark){FAR_ORIGIN, 1, .news = SLICE("one ")});
    stage.refusal = 0;
    settle();
    bring(link, "a", (struct mark){FAR_ORIGIN, 1, .news = SLICE("two ")});
    bring(link, "estate/a", (struct mark){FAR_ORIGIN, 2, .news = SLICE("three")});
    assert_string_equal(buffer_text(&far.heard), "one two three");
}

TEST(a_full_disk_closes_a_link_rather_than_refuse_its_message)
{
    struct client *link = link_up(false);
    settle();
    stage.refusal = ERROR_FULL;
    bring(link, "a", (struct mark){FAR_ORIGIN, 1, .qos = 1});
    is_closed_with(link, MQTT_QUOTA_EXCEEDED);
    stage.refusal = 0;
    assert_true(is_taken(link_up(true), FAR_ORIGIN, 1));
}

TEST(a_repeat_is_acknowledged_only_once_the_first_is_on_disk)
{
    struct client *first = link_up(false);
    settle();
    bring(first, "a", (struct mark){FAR_ORIGIN, 1, .qos = 1});
    drop(first);
    struct client *link = link_up(true);
    bring(link, "a", (struct mark){FAR_ORIGIN, 1, .qos = 1});
    hears(link, "");
    settle();
    hears(link, "40 02 00 01");
}

/* Origin zero stands for readings. */
TEST(each_message_is_taken_once_in_any_order_through_crashes_and_trimming)
{
    static bool has[3][600];
    uint64_t seed = 1;
    struct client *link = link_up(false);
    for (int step = 0; step < 3000; step++) {
        uint32_t origin = random_below(&seed, COUNT_OF(has));
        uint32_t sequence = 1 + random_below(&seed, COUNT_OF(has[0]) - 1);
        CHECK(is_taken(link, origin, (uint64_t)sequence * 5) != has[origin][sequence], "%d", step);
        has[origin][sequence] = true;
        if (random_below(&seed, 150) == 0)
            trim_log();
        if (random_below(&seed, 100) > 0)
            continue;
        bring(link, "a", (struct mark){1, 2, .qos = 1});
        crash_at(stage.log.synced);
        link = link_up(true);
    }
    assert_true(is_taken(link, 1, 2));
}

TEST(what_is_too_old_to_tell_is_not_taken_and_is_reported)
{
    enum {
        WORDS = 131073
    };
    struct client *link = link_up(false);
    for (uint64_t word = 1; word <= WORDS; word++) {
        bring(link, "a", (struct mark){FAR_ORIGIN, word * 64, .qos = 1});
        if (word % 10000 == 0 || word == WORDS) {
            settle();
            discard_output(link);
        }
    }
    trim_log();
    crash();
    link = link_up(true);
    assert_true(is_taken(link, FAR_ORIGIN, (uint64_t)WORDS * 48 + 1));
    assert_false(is_taken(link, FAR_ORIGIN, (uint64_t)WORDS * 16 + 1));
    assert_contains(peer_facts(far.peer).counts->problem, "taken for a repeat");
}

TEST(an_ordinary_client_does_not_inherit_a_peer_s_session)
{
    drop(link_for_all());
    drop(rejoin("far", false));
    link_up(false);
}

#define LINKED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LINKED(a_peer_is_queued_messages_of_every_qos_through_a_crash),
        LINKED(nothing_crosses_before_it_is_synced_whatever_may_be_acknowledged),
        LINKED(what_is_wanted_is_judged_when_a_message_is_to_cross),
        LINKED(a_retained_message_that_was_held_back_crosses_once_it_is_wanted),
        LINKED(the_deletion_of_a_retained_message_crosses_even_if_it_is_no_longer_wanted),
        LINKED(a_retained_message_is_not_replaced_by_an_older_one_that_came_a_slower_way),
        LINKED(a_name_that_anyone_can_give_at_a_broker_keeps_out_no_other_message),
        LINKED(a_message_that_comes_through_a_broker_and_over_a_link_is_taken_once),
        LINKED(a_message_goes_on_under_its_origin_but_not_back),
        LINKED(news_rides_once_and_is_heard_even_on_a_repeat),
        LINKED(a_full_disk_closes_a_link_rather_than_refuse_its_message),
        LINKED(a_repeat_is_acknowledged_only_once_the_first_is_on_disk),
        LINKED(each_message_is_taken_once_in_any_order_through_crashes_and_trimming),
        LINKED(what_is_too_old_to_tell_is_not_taken_and_is_reported),
        LINKED(an_ordinary_client_does_not_inherit_a_peer_s_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
