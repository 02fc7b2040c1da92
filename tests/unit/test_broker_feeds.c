/* What the broker does with feeds, on a simulated clock, over a lake that is one batch. */
#include "access/party.h"
#include "broker/supply/press.h"
#include "mqtt/property.h"
#include "reading/sequence.h"
#include "refine/stream.h"
#include "support/stage.h"

#include <inttypes.h>
#include <stdio.h>

#define FEED SHARE_FEED_PREFIX
#define KEPT "11 ff ff ff ff"
#define KEPT_ONE_AT_A_TIME KEPT " 21 00 01"

static struct {
    uint64_t stream;
    struct schema *schema;
    struct batch rows;
    _Atomic uint64_t renderings;
    size_t closings; /* fetches that were for everyone */
    struct buffer heard;
} lake;

/* Every minute has one bucket, whose value is the number of the minute at which it closes. */
static void print_buckets(struct press *press, struct fetch *fetch)
{
    for (int64_t minute = 1; fetch_position_at(minute * MINUTE) < fetch->until; minute++) {
        struct batch bucket = {0};
        batch_open_row(&bucket);
        batch_set_integer(&bucket, READING_TS, (minute - 1) * MINUTE);
        batch_set_text(&bucket, READING_DEVICE, SLICE("a"));
        batch_set_integer(&bucket, READING_FIRST_FIELD, minute);
        batch_keep_row(&bucket);
        struct proof proof = {lake.schema, &bucket, .position = fetch_position_at(minute * MINUTE)};
        for (size_t i = 0; proof.position >= fetch->from && i < press->count; i++)
            press_print(press, &press->editions[i], &proof, &fetch->records);
        batch_free(&bucket);
    }
    lake.closings += fetch->party == 0;
}

static void print_readings(struct press *press, log_position from, struct slice only,
                           struct buffer *out)
{
    struct edition *first = press_find(press, lake.stream);
    press_open(first, lake.schema);
    for (size_t row = 0; row < lake.rows.rows; row++) {
        log_position position = reading_position(&lake.rows, row);
        if (position >= from &&
            (only.length == 0 || memmem(only.data, only.length, &position, sizeof position)))
            press_reading(press, first,
                          &(struct sequence_entry){position, &lake.rows, (uint32_t)row, 0}, 1, 0,
                          out);
    }
}

static void answer_from_lake(struct fetch *fetch)
{
    struct log_sieve sieve = log_sieve_make(
        &(struct log_wish){.filters = buffer_slice(&fetch->filters), .party = fetch->party});
    struct press press = {.renderings = &lake.renderings, .sieve = &sieve};
    press_set_shares(&press, &fetch->shares);
    if (fetch->kind == FETCH_BUCKETS)
        print_buckets(&press, fetch);
    else
        print_readings(&press, fetch->from, buffer_slice(&fetch->positions), &fetch->records);
    fetch->end = fetch->kind == FETCH_BUCKETS ? fetch->until : stage.log.end;
    fetch->is_complete = true;
    press_free(&press);
    log_sieve_free(&sieve);
}

static int set_up(void **state)
{
    stage_set_up(state);
    stage.answer_from_lake = answer_from_lake;
    lake.stream = world_put(&stage.world, &stream_kind, "heat", PARTY_ADMIN_ID,
                            "topic: 'heat/{device}'\nfields: {n: int}");
    lake.schema = schema_for_readings();
    schema_add(lake.schema, "n", COLUMN_INT, "n");
    lake.renderings = lake.closings = 0;
    follow_catalogue();
    return 0;
}

static int tear_down(void **state)
{
    schema_release(lake.schema);
    batch_free(&lake.rows);
    buffer_free(&lake.heard);
    return stage_tear_down(state);
}

/* Gives estate a share of admin's stream. `terms` are the share's, and `view` its view's. */
static void agree(const char *name, const char *terms, const char *view)
{
    char *yaml =
        memory_printf("{contract: %s, provider: %d, consumer: %d, %s view: {%s stream: %" PRIu64
                      ", stream_name: heat, fields: [{name: 'n', type: int}]}}",
                      name, PARTY_ADMIN_ID, WORLD_ESTATE_ID, terms, view, lake.stream);
    world_put(&stage.world, &share_kind, name, PARTY_ADMIN_ID, yaml);
    free(yaml);
    follow_catalogue();
}

/* Publishes a message, and returns what the tap would make of its reading. */
static struct buffer refine(const char *device, int64_t n, bool is_retained)
{
    char topic[32];
    snprintf(topic, sizeof topic, "heat/%s", device);
    publish_message(
        (struct mqtt_message){slice_of(topic), SLICE("x"), .qos = 1, .retain = is_retained});
    log_position position = stage.log.end - 1;
    while (logged(position).type != LOG_MESSAGE)
        position--;
    batch_open_row(&lake.rows);
    batch_set_integer(&lake.rows, READING_TS, stage.time);
    batch_set_text(&lake.rows, READING_DEVICE, slice_of(device));
    batch_set_integer(&lake.rows, READING_RECEIVED, stage.time);
    batch_set_integer(&lake.rows, READING_POSITION, (int64_t)position);
    batch_set_integer(&lake.rows, READING_FIRST_FIELD, n);
    batch_keep_row(&lake.rows);

    struct readership readership = {0};
    struct share_list shares = {0};
    struct press press = {.renderings = &lake.renderings};
    struct buffer records = {0};
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    broker_readership(stage.broker, &readership);
    readership_select(&readership, snapshot, stage.time, false, &shares);
    press_set_shares(&press, &shares);
    print_readings(&press, position, SLICE(""), &records);
    press_free(&press);
    share_list_free(&shares);
    readership_free(&readership);
    snapshot_release(snapshot);
    return records;
}

static void announce(struct buffer records)
{
    broker_announce_readings(stage.broker, buffer_slice(&records));
    buffer_free(&records);
}

static void report(int64_t from, int64_t to)
{
    for (int64_t n = from; n <= to; n++)
        announce(refine("a", n, false));
}

/* Takes what waits for the client, and acknowledges it if asked to, until no more comes. Each is
 * written as its contract and its value, with a star if it is retained. */
static const char *take(struct client *client, bool acknowledges)
{
    lake.heard.length = 0;
    for (settle(); broker_needs(client).output.length > 0; settle()) {
        struct mqtt_packet packet;
        int64_t length = mqtt_decode(broker_needs(client).output, MQTT_5, SIZE_MAX, &packet,
                                     &(struct mqtt_problem){0});
        assert_true(length > 0 && packet.type == MQTT_PUBLISH);
        struct slice payload = packet.message.payload;
        const char *colon = memrchr(payload.data, ':', payload.length);
        buffer_printf(&lake.heard, "%s%.*s%.*s%s", lake.heard.length > 0 ? " " : "",
                      SLICE_ARGS(readership_contract_of(packet.message.topic)),
                      SLICE_ARGS(slice_between(colon + 1, payload.data + payload.length - 1)),
                      packet.message.retain ? "*" : "");
        broker_sent(client, (size_t)length);
        if (acknowledges && packet.message.qos > 0)
            says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBACK, .id = packet.id});
    }
    return buffer_text(&lake.heard);
}

#define GETS(client, expected) assert_string_equal(take(client, true), expected)
#define GETS_IN_SILENCE(client, expected) assert_string_equal(take(client, false), expected)

static struct client *come(const char *id, const char *properties, bool is_present)
{
    return join_with((struct mqtt_connect){.client_id = slice_of(id),
                                           .username = SLICE("estate"),
                                           .password = slice_of(stage.estate_token)},
                     properties, is_present);
}

static struct client *listener(const char *id, const char *properties, const char *filter,
                               uint8_t qos)
{
    struct client *client = come(id, properties, false);
    subscribe(client, MQTT_5, filter, qos);
    return client;
}

TEST(a_feed_starts_and_ends_by_the_clock)
{
    struct client *client = listener("x", KEPT, FEED "c/#", 1);
    agree("c", "starts: 1000000, ends: 2000000,", "");
    report(1, 1);
    pass_time_to(SECOND);
    report(2, 2);
    GETS(client, "c2");
    report(3, 3);
    struct buffer on_its_way = refine("a", 4, false);
    pass_time_to(2 * SECOND);
    announce(on_its_way);
    GETS(client, "");
}

TEST(an_amendment_reaches_the_output_the_queue_and_what_is_being_announced)
{
    agree("c", "", "where: n < 4 or n = 6,");
    agree("d", "", "where: n < 3,");
    struct client *client = listener("x", KEPT " 21 00 03", FEED "#", 1);
    report(1, 5);
    agree("c", "", "where: n > 2,");
    GETS(client, "d1 d2 c3 c4 c5");
    struct buffer on_its_way = refine("a", 6, false);
    agree("c", "", "where: n > 3,");
    announce(on_its_way);
    GETS(client, "c6");
    on_its_way = refine("a", 7, false);
    agree("c", "", "where: n > 7,");
    announce(on_its_way);
    GETS(client, "");
}

TEST(a_packet_that_has_been_begun_is_finished_and_its_neighbours_stay_whole)
{
    agree("c", "", "");
    agree("d", "", "where: n = 2,");
    struct client *client = listener("x", "22 00 08", FEED "#", 0);
    report(1, 1);
    size_t first = broker_needs(client).output.length;
    report(2, 3);
    broker_sent(client, 1);
    agree("c", "suspended: true,", "");
    broker_sent(client, first - 1);
    GETS(client, "d2");
}

TEST(output_that_waits_for_the_log_still_does_after_a_recall)
{
    agree("c", "", "");
    struct client *client = listener("x", KEPT, FEED "#", 1);
    report(1, 2);
    ask_to_subscribe(client, MQTT_5, "estate/t", 1);
    agree("c", "suspended: true,", "");
    hears(client, "");
    settle();
    hears(client, "90 04 00 01 00 01");
}

TEST(a_fetch_that_is_under_way_is_made_again_for_the_new_view)
{
    agree("c", "", "where: n < 3,");
    drop(listener("x", KEPT, FEED "c/#", 1));
    report(1, 4);
    assert_int_equal(lake.renderings, 0);
    struct client *client = come("x", KEPT, true);
    struct fetch *fetch = broker_next_fetch(stage.broker);
    answer(fetch);
    agree("c", "", "where: n > 1,");
    broker_fetched(stage.broker, fetch);
    GETS(client, "c2 c3 c4");
}

TEST(what_was_not_acknowledged_comes_again_through_the_present_view)
{
    static const char *const filters[] = {FEED "#", "$share/g/" FEED "#", "$replay/all/" FEED "#"};
    agree("c", "", "");
    agree("d", "", "where: n = 2,");
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        drop(listener(filters[i], KEPT, filters[i], 1));
    report(1, 1);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        struct client *client = come(filters[i], KEPT, true);
        GETS(client, "c1");
        drop(client);
    }
    report(2, 3);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        struct client *client = come(filters[i], KEPT_ONE_AT_A_TIME, true);
        assert_int_equal(strlen(take(client, false)), strlen("c2"));
        drop(client);
        assert_int_equal(strlen(take(come(filters[i], KEPT, true), false)), strlen("c2 d2 c3"));
    }
    crash();
    agree("c", "", "where: n != 2,");
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        GETS(come(filters[i], KEPT, true), "d2 c3");
}

TEST(a_replay_of_one_contract_waits_for_it_and_so_has_no_gap)
{
    report(1, 1);
    struct client *replay = listener("x", "", "$replay/all/" FEED "c/#", 0);
    struct client *plain = listener("y", "", FEED "c/#", 1);
    agree("c", "", "");
    report(2, 2);
    GETS(replay, "c1 c2");
    GETS(plain, "c2");
    agree("c", "suspended: true,", "");
    report(3, 3);
    GETS(replay, "");
    agree("c", "", "");
    report(4, 4);
    GETS(replay, "c3 c4");
    GETS(plain, "c4");
}

TEST(a_new_subscription_gets_the_readings_of_retained_messages_first)
{
    agree("c", "", "where: n != 4,");
    announce(refine("a", 1, true));
    announce(refine("a", 2, true));
    announce(refine("b", 3, true));
    announce(refine("d", 4, true));
    announce(refine("b", 5, false));
    struct buffer on_its_way = refine("e", 6, true);
    struct client *client = come("x", KEPT, false);
    ask_to_subscribe(client, MQTT_5, FEED "c/+", 1);
    announce(on_its_way);
    announce(refine("f", 7, true));
    broker_save(stage.broker);
    sync_to(stage.log.end);
    hears(client, "90 04 00 01 00 01");
    GETS(client, "c2* c3* c6* c7");
    GETS(listener("y", "", FEED "c/b", 0), "c3*");
}

TEST(retained_readings_are_owed_until_acknowledged_and_judged_again)
{
    agree("c", "", "");
    announce(refine("a", 1, true));
    announce(refine("b", 2, true));
    announce(refine("d", 3, true));
    struct client *client = listener("x", KEPT, FEED "#", 1);
    agree("c", "", "where: n > 1,");
    GETS_IN_SILENCE(client, "c2* c3*");
    drop(client);
    GETS_IN_SILENCE(come("x", KEPT, true), "c2* c3*");
    crash();
    agree("c", "", "where: n > 2,");
    GETS(come("x", KEPT, true), "c3*");
    crash();
    GETS(come("x", KEPT, true), "");
}

TEST(buckets_go_out_as_they_close_from_one_fetch_and_readings_never)
{
    agree("c", "", "resolution: minute,");
    pass_time_to(MINUTE + 30 * SECOND);
    struct client *sure = listener("x", KEPT, FEED "#", 1);
    struct client *lossy = listener("y", "", FEED "c/a", 0);
    announce(refine("a", 99, true));
    pass_time_to(2 * MINUTE + FETCH_BUCKET_GRACE - 1);
    GETS(sure, "");
    lake.renderings = lake.closings = 0;
    pass_time_to(2 * MINUTE + FETCH_BUCKET_GRACE);
    GETS(sure, "c2");
    GETS(lossy, "c2");
    assert_int_equal(lake.renderings, 1);
    assert_int_equal(lake.closings, 1);
    GETS(listener("z", "", FEED "#", 1), "");
}

TEST(a_closing_goes_a_view_at_a_time_and_a_leap_of_the_clock_loses_no_bucket)
{
    agree("c", "", "resolution: minute,");
    agree("d", "", "resolution: minute, where: n > 0,");
    agree("e", "", "resolution: minute,");
    agree("f", "", "resolution: hour,");
    pass_time_to(MINUTE + 30 * SECOND);
    struct client *client = listener("x", KEPT_ONE_AT_A_TIME, FEED "#", 1);
    struct client *narrow = listener("y", "", FEED "d/#", 1);
    settle();
    lake.renderings = lake.closings = 0;
    pass_time_to(2 * MINUTE + FETCH_BUCKET_GRACE);
    GETS(client, "c2 e2 d2");
    assert_int_equal(lake.closings, 2);
    assert_int_equal(lake.renderings, 2);
    pass_time_to(5 * MINUTE + FETCH_BUCKET_GRACE);
    GETS(narrow, "d2 d3 d4 d5");
    pass_time_to(HOUR - SECOND);
    settle();
    lake.closings = 0;
    pass_time_to(HOUR + FETCH_BUCKET_GRACE);
    settle();
    assert_int_equal(lake.closings, 3);
}

TEST(one_who_subscribes_before_a_closing_is_sent_gets_it)
{
    agree("c", "", "resolution: minute,");
    pass_time_to(MINUTE + FETCH_BUCKET_GRACE / 4);
    struct client *client = listener("x", "", FEED "#", 1);
    struct client *member = listener("y", "", "$share/g/" FEED "#", 0);
    pass_time_to(MINUTE + FETCH_BUCKET_GRACE);
    GETS(client, "c1");
    GETS(member, "c1");
}

TEST(at_qos_0_buckets_wait_for_a_client_that_is_there_but_not_for_one_that_is_away)
{
    agree("c", "", "resolution: minute,");
    pass_time_to(30 * SECOND);
    struct client *client = listener("x", KEPT, FEED "#", 0);
    pass_time_to(3 * MINUTE + 30 * SECOND);
    GETS(client, "c1 c2 c3");
    drop(client);
    pass_time_to(5 * MINUTE + 30 * SECOND);
    client = come("x", KEPT, true);
    pass_time_to(6 * MINUTE + 30 * SECOND);
    GETS(client, "c6");
}

TEST(buckets_are_queued_over_downtime_and_replayed)
{
    agree("c", "", "resolution: minute,");
    pass_time_to(MINUTE + 30 * SECOND);
    struct client *client = listener("x", KEPT, FEED "#", 1);
    pass_time_to(2 * MINUTE + 30 * SECOND);
    GETS(client, "c2");
    pass_time_to(3 * MINUTE + 30 * SECOND);
    GETS_IN_SILENCE(client, "c3");
    trim_log();
    stage.time = 5 * MINUTE + 30 * SECOND;
    crash();
    client = come("x", KEPT, true);
    GETS(client, "c3 c4 c5");
    struct client *all = listener("y", "", "$replay/all/" FEED "#", 0);
    struct client *recent = listener("z", "", "$replay/2m/" FEED "#", 1);
    pass_time_to(6 * MINUTE + 30 * SECOND);
    GETS(client, "c6");
    GETS(all, "c1 c2 c3 c4 c5 c6");
    GETS(recent, "c4 c5 c6");
}

TEST(readings_that_were_queued_do_not_outlast_a_change_to_buckets)
{
    agree("c", "", "");
    struct client *client = listener("x", KEPT_ONE_AT_A_TIME, FEED "#", 1);
    report(7, 9);
    agree("c", "", "resolution: minute,");
    pass_time_to(MINUTE + 30 * SECOND);
    GETS(client, "c1");
}

#define FED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FED(a_feed_starts_and_ends_by_the_clock),
        FED(an_amendment_reaches_the_output_the_queue_and_what_is_being_announced),
        FED(a_packet_that_has_been_begun_is_finished_and_its_neighbours_stay_whole),
        FED(output_that_waits_for_the_log_still_does_after_a_recall),
        FED(a_fetch_that_is_under_way_is_made_again_for_the_new_view),
        FED(what_was_not_acknowledged_comes_again_through_the_present_view),
        FED(a_replay_of_one_contract_waits_for_it_and_so_has_no_gap),
        FED(a_new_subscription_gets_the_readings_of_retained_messages_first),
        FED(retained_readings_are_owed_until_acknowledged_and_judged_again),
        FED(buckets_go_out_as_they_close_from_one_fetch_and_readings_never),
        FED(a_closing_goes_a_view_at_a_time_and_a_leap_of_the_clock_loses_no_bucket),
        FED(one_who_subscribes_before_a_closing_is_sent_gets_it),
        FED(at_qos_0_buckets_wait_for_a_client_that_is_there_but_not_for_one_that_is_away),
        FED(buckets_are_queued_over_downtime_and_replayed),
        FED(readings_that_were_queued_do_not_outlast_a_change_to_buckets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
