/* What the broker forgets in an erasure, and how it copes with records that are redacted. */
#include "access/party.h"
#include "broker/forgetting.h"
#include "support/stage.h"

static bool picks(void *context, const struct log_record *message)
{
    (void)context;
    assert_int_equal(message->type, LOG_MESSAGE);
    return slice_is(message->payload, "x");
}

static struct forgetting up_to_now(void)
{
    return (struct forgetting){.party = PARTY_ADMIN_ID, .until = stage.log.end, .picks = picks};
}

/* As listener_forget does. Returns how many it has picked. */
static size_t forget(const struct forgetting *forgetting)
{
    struct queue uncopied = {0};
    struct buffer copies = {0};
    struct map origins = {0};
    struct map wills = {0};
    broker_list_retained(stage.broker, forgetting->party, &uncopied);
    broker_copy_wills(stage.broker, forgetting->party, &copies);
    broker_copy_retained(stage.broker, &uncopied, &copies);
    struct reader reader = {.rest = buffer_slice(&copies)};
    for (struct log_record copy; log_record_unpack(&reader, &copy);) {
        uint64_t key = copy.type == LOG_WILL ? copy.packet_id : copy.position;
        if (forgetting_covers(forgetting, &copy))
            map_add(copy.type == LOG_WILL ? &wills : &origins, MAP_KEY(key), 0);
    }
    log_position checkpoint = broker_forget(stage.broker, &origins, &wills);
    settle();
    assert_true(broker_status(stage.broker).needed >= checkpoint);
    size_t count = map_count(&origins) + map_count(&wills);
    queue_free(&uncopied);
    buffer_free(&copies);
    map_clear(&origins);
    map_clear(&wills);
    return count;
}

static size_t redact_all(const struct forgetting *forgetting)
{
    size_t count = 0;
    for (log_position position = stage.log.oldest; position < stage.log.end; position++) {
        struct log_record record = logged(position);
        if (forgetting_covers(forgetting, &record)) {
            redact(position);
            count++;
        }
    }
    return count;
}

static size_t erase(void)
{
    struct forgetting forgetting = up_to_now();
    size_t count = forget(&forgetting);
    redact_all(&forgetting);
    broker_purge(stage.broker, forgetting.party);
    return count;
}

static void retain(const char *topic, const char *payload)
{
    publish_message(
        (struct mqtt_message){slice_of(topic), slice_of(payload), .qos = 1, .retain = true});
}

TEST(a_retained_message_goes_with_its_copies_and_no_older_one_comes_back)
{
    retain("a", "o");
    retain("a", "x");
    retain("b", "k");
    struct forgetting forgetting = up_to_now();
    forgetting.until = LOG_START;
    assert_int_equal(forget(&forgetting), 0);
    forgetting = up_to_now();
    assert_int_equal(forget(&forgetting), 1);
    assert_int_equal(redact_all(&forgetting), 2);
    crash_at(stage.log.end);
    struct client *client = join(MQTT_3_1_1);
    ask_to_subscribe(client, MQTT_3_1_1, "#", 0);
    hears(client, "90 03 00 01 00 31 04 00 01 62 6b");
    stage.log.newest = stage.log.end;
    settle();
    assert_int_equal(redact_all(&forgetting), 0);
}

TEST(a_will_that_is_picked_is_never_published)
{
    struct mqtt_connect connect = {.has_will = true,
                                   .will = {.topic = SLICE("a"), .payload = SLICE("x")}};
    struct client *picked = join_as(MQTT_3_1_1, connect);
    connect.will.payload = SLICE("k");
    join_as(MQTT_3_1_1, connect);
    settle();
    assert_int_equal(erase(), 1);
    drop(picked);
    settle();
    assert_int_equal(broker_status(stage.broker).received, 0);
    crash();
    settle();
    assert_int_equal(broker_status(stage.broker).received, 1);
}

TEST(flights_whose_messages_are_erased_end_without_a_gap)
{
    struct client *client = rejoin("s", false);
    subscribe(client, MQTT_3_1_1, "a", 2);
    publish("a", "x", 1);
    publish("a", "x", 2);
    publish("a", "k", 1);
    settle();
    drop(client);
    publish("a", "x", 1);
    publish("a", "l", 1);
    erase();
    crash();
    client = rejoin("s", true);
    settle();
    hears(client, "62 02 00 02 3a 06 00 01 61 00 03 6b 32 06 00 01 61 00 04 6c");
    assert_int_equal(broker_status(stage.broker).gaps, 0);
}

TEST(a_redacted_message_keeps_its_qos_2_exchange)
{
    struct client *client = rejoin("p", false);
    says(client, "34 06 00 01 61 00 07 78");
    settle();
    struct forgetting forgetting = up_to_now();
    assert_int_equal(redact_all(&forgetting), 1);
    crash_at(stage.log.end);
    says(rejoin("p", true), "3c 06 00 01 61 00 07 78");
    assert_int_equal(broker_status(stage.broker).received, 0);
}

TEST(what_waits_in_a_lane_is_read_again)
{
    struct client *client = join_with((struct mqtt_connect){0}, "21 00 01", false);
    subscribe(client, MQTT_5, "a", 1);
    publish("a", "k", 1);
    publish("a", "x", 1);
    publish("a", "l", 1);
    hears(client, "32 07 00 01 61 00 01 00 6b");
    erase();
    assert_true(broker_is_purged(stage.broker));
    says(client, "40 02 00 01");
    settle();
    hears(client, "32 07 00 01 61 00 02 00 6c");
}

TEST(only_a_client_that_leaves_its_output_unsent_is_closed)
{
    struct client *slow = join(MQTT_3_1_1);
    struct client *quick = join(MQTT_3_1_1);
    struct client *other = join_estate("o");
    subscribe(slow, MQTT_3_1_1, "a", 0);
    subscribe(quick, MQTT_3_1_1, "a", 0);
    says(other, "c0 00");
    publish("a", "x", 0);
    erase();
    discard_output(quick);
    publish("a", "k", 0);
    assert_false(broker_is_purged(stage.broker));
    broker_end_purge(stage.broker);
    assert_true(broker_needs(slow).is_closing);
    hears(slow, "");
    hears(quick, "30 04 00 01 61 6b");
    hears(other, "d0 00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_retained_message_goes_with_its_copies_and_no_older_one_comes_back),
        STAGED(a_will_that_is_picked_is_never_published),
        STAGED(flights_whose_messages_are_erased_end_without_a_gap),
        STAGED(a_redacted_message_keeps_its_qos_2_exchange),
        STAGED(what_waits_in_a_lane_is_read_again),
        STAGED(only_a_client_that_leaves_its_output_unsent_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
