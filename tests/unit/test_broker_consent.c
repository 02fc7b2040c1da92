/* Feeds while consents change: the device `a` keeps its consent, and `b`'s comes and goes. A
 * reading's payload is its number, and then a + if it shows the optional field. */
#include "access/party.h"
#include "access/share.h"
#include "broker/stamp.h"
#include "support/stage.h"

#include <stdio.h>

#define FEED SHARE_FEED_PREFIX "c/"
#define READINGS_MAX 4096

enum consent {
    NONE,
    MANDATORY,
    ALL,
};

static struct {
    struct snapshot *snapshot;
    struct document *share;
    enum consent consent;
    struct reading {
        log_position position;
        char device;
    } readings[READINGS_MAX];
    int count;
    struct buffer heard;
} lake;

static const struct view *view_of(const struct document *share)
{
    return ((const struct share *)share->spec)->view;
}

static void set_consent(enum consent consent)
{
    struct error err;
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){0, NEVER, 1});
    if (consent != NONE)
        grants_draft_add(&draft, SLICE("b"), (struct grant){0, NEVER, consent == ALL});
    struct grants *grants = grants_make(&draft);
    json_t *terms =
        json_pack("{sissss s[]}", "stream", 9, "stream_name", "heat", "consent",
                  "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "fields");
    struct view *view = view_parse(terms, &err);
    CHECK(view, "%s", err.message);
    view_grant(view, grants);
    struct snapshot *stored = lake.snapshot ? lake.snapshot : catalog_snapshot(stage.world.catalog);
    struct snapshot *snapshot = snapshot_copy(stored);
    document_release(lake.share);
    lake.share = share_with_view(snapshot_find(stored, &share_kind, "c"), view);
    lake.consent = consent;
    snapshot_put(snapshot, lake.share);
    broker_set_snapshot(stage.broker, snapshot);
    lake.snapshot = snapshot;
    snapshot_release(stored);
    grants_release(grants);
    json_decref(terms);
}

static void print(const struct view *view, int number, struct buffer *out)
{
    const struct reading *reading = &lake.readings[number];
    struct slice device = {&reading->device, 1};
    const struct grant *grant = grant_at(grants_find(view->grants, device), 0);
    if (!grant)
        return;
    char topic[32];
    char payload[16];
    struct buffer label = {0};
    snprintf(topic, sizeof topic, FEED "%c", reading->device);
    snprintf(payload, sizeof payload, "%d%s", number, grant->agreed ? "+" : "");
    buffer_append(&label, "c", 2);
    stamp_write(&label, view, device, 0);
    log_record_pack(&(struct log_record){LOG_NOTICE, .qos = 1, .party = WORLD_ESTATE_ID,
                                         .client = buffer_slice(&label), .topic = slice_of(topic),
                                         .payload = slice_of(payload), .stream = view->identity,
                                         .reference = FETCH_READINGS,
                                         .position = reading->position},
                    out);
    buffer_free(&label);
}

static void answer_from_lake(struct fetch *fetch)
{
    for (int i = 0; i < lake.count; i++)
        if (lake.readings[i].position >= fetch->from)
            print(view_of(fetch->shares.shares[0]), i, &fetch->records);
    fetch->end = stage.log.end;
    fetch->is_complete = true;
}

/* Logs one message with so many readings, and adds what the tap makes of it to `tapped`. */
static void refine(char device, int count, struct buffer *tapped)
{
    publish("heat", "x", 1);
    for (int i = 0; i < count; i++) {
        lake.readings[lake.count] = (struct reading){stage.log.end - 1, device};
        print(view_of(lake.share), lake.count++, tapped);
    }
}

static void announce(struct buffer *tapped)
{
    broker_announce_readings(stage.broker, buffer_slice(tapped));
    buffer_free(tapped);
}

static void report(const char *devices)
{
    struct buffer tapped = {0};
    for (; *devices; devices++)
        refine(*devices, 1, &tapped);
    announce(&tapped);
}

static int set_up(void **state)
{
    stage_set_up(state);
    memset(&lake, 0, sizeof lake);
    stage.answer_from_lake = answer_from_lake;
    world_put(&stage.world, &share_kind, "c", PARTY_ADMIN_ID,
              "{contract: c, provider: 1, consumer: 2}");
    set_consent(ALL);
    return 0;
}

static int tear_down(void **state)
{
    snapshot_release(lake.snapshot);
    document_release(lake.share);
    buffer_free(&lake.heard);
    return stage_tear_down(state);
}

static struct client *listener(const char *properties, const char *filter, uint8_t qos)
{
    struct mqtt_connect connect = {.username = SLICE("estate"),
                                   .password = slice_of(stage.estate_token)};
    struct client *client = join_with(connect, properties, false);
    subscribe(client, MQTT_5, filter, qos);
    return client;
}

/* Takes and acknowledges one message, which the present consent must allow. False if none waits. */
static bool take_one(struct client *client, bool keeps_b)
{
    struct mqtt_packet packet;
    int64_t length = mqtt_decode(broker_needs(client).output, MQTT_5, SIZE_MAX, &packet,
                                 &(struct mqtt_problem){0});
    if (length <= 0)
        return false;
    bool is_of_b = slice_is(packet.message.topic, FEED "b");
    if (is_of_b)
        assert_true(lake.consent >=
                    (slice_contains(packet.message.payload, '+') ? ALL : MANDATORY));
    if (keeps_b || !is_of_b)
        buffer_printf(&lake.heard, "%.*s ", SLICE_ARGS(packet.message.payload));
    broker_sent(client, (size_t)length);
    if (packet.message.qos > 0)
        says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBACK, .id = packet.id});
    return true;
}

static const char *take_all(struct client *client, bool keeps_b)
{
    for (settle(); take_one(client, keeps_b);)
        settle();
    return buffer_text(&lake.heard);
}

TEST(a_withdrawal_takes_only_its_own_out_of_the_output_and_the_queue)
{
    struct client *client = listener("21 00 03", FEED "#", 1);
    report("ababab");
    stage.fetches = 0;
    set_consent(NONE);
    assert_string_equal(take_all(client, true), "0+ 2+ 4+ ");
    assert_int_equal(stage.fetches, 0);
}

TEST(what_shows_a_field_that_is_no_longer_agreed_is_rendered_again)
{
    struct client *client = listener("21 00 01", FEED "#", 1);
    struct client *wide = listener("", FEED "#", 1);
    report("abab");
    set_consent(MANDATORY);
    assert_string_equal(take_all(client, true), "0+ 1 2+ 3 ");
    lake.heard.length = 0;
    assert_string_equal(take_all(wide, true), "0+ 1 2+ 3 ");
}

TEST(a_fetch_under_way_misses_nothing_that_follows_a_new_consent)
{
    set_consent(NONE);
    report("a");
    struct client *client = listener("", "estate/t", 0);
    ask_to_subscribe(client, MQTT_5, "$replay/all/" FEED "#", 0);
    discard_output(client);
    struct fetch *fetch = broker_next_fetch(stage.broker);
    assert_int_equal(fetch->kind, FETCH_READINGS);
    set_consent(ALL);
    report("ba");
    answer(fetch);
    broker_fetched(stage.broker, fetch);
    assert_string_equal(take_all(client, true), "0+ 1+ 2+ ");
}

TEST(a_connection_that_closes_leaves_no_feed_to_be_written_later)
{
    struct client *client = listener("", FEED "#", 0);
    report("ab");
    says(client, "c0 00");
    broker_withhold_feeds(client);
    hears(client, "d0 00");
}

static void churn(struct client *client, uint64_t seed)
{
    struct buffer tapped = {0};
    struct fetch *fetch = NULL;
    for (int step = 0; step < 1000; step++) {
        uint32_t choice = random_below(&seed, 8);
        if (choice < 2) {
            refine("ab"[choice], 1 + (int)random_below(&seed, 3), &tapped);
        } else if (choice == 2) {
            set_consent(random_below(&seed, 3));
        } else if (choice == 3) {
            announce(&tapped);
        } else if (choice == 4 && !fetch) {
            fetch = broker_next_fetch(stage.broker);
        } else if (choice == 4) {
            answer(fetch);
            broker_fetched(stage.broker, fetch);
            fetch = NULL;
        } else {
            take_one(client, false);
        }
    }
    announce(&tapped);
    if (fetch) {
        answer(fetch);
        broker_fetched(stage.broker, fetch);
    }
}

TEST(no_change_of_one_consent_loses_or_doubles_anothers_readings)
{
    static const char *const filters[] = {FEED "#", "$share/g/" FEED "#", "$replay/all/" FEED "#"};
    for (unsigned seed = 0; seed < 60; seed++) {
        lake.count = 0;
        lake.heard.length = 0;
        struct client *client =
            listener(seed % 5 < 2 ? "21 00 02" : "", filters[seed % 3], seed % 2);
        churn(client, seed);
        struct buffer expected = {0};
        for (int i = 0; i < lake.count; i++)
            if (lake.readings[i].device == 'a')
                buffer_printf(&expected, "%d+ ", i);
        assert_string_equal(take_all(client, false), buffer_text(&expected));
        buffer_free(&expected);
        drop(client);
    }
}

#define FED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FED(a_withdrawal_takes_only_its_own_out_of_the_output_and_the_queue),
        FED(what_shows_a_field_that_is_no_longer_agreed_is_rendered_again),
        FED(a_fetch_under_way_misses_nothing_that_follows_a_new_consent),
        FED(a_connection_that_closes_leaves_no_feed_to_be_written_later),
        FED(no_change_of_one_consent_loses_or_doubles_anothers_readings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
