/* Supply and demand among a broker's clients, on a simulated clock. */
#include "access/party.h"
#include "base/clock.h"
#include "base/text.h"
#include "broker/headcount/condition.h"
#include "broker/headcount/content.h"
#include "broker/headcount/headcount.h"
#include "broker/internal.h"
#include "catalog/keys.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"
#include "refine/stream.h"
#include "support/stage.h"

#include <inttypes.h>
#include <stdio.h>

#define COUNTED(test) cmocka_unit_test_setup_teardown(test, stage_set_up, tear_down)
#define PROBES_MAX 200

static struct probe {
    struct question question;
    struct count *count; /* NULL if it is free */
} probes[PROBES_MAX];

static struct probe *open_question(struct question question)
{
    struct probe *probe = probes;
    while (probe->count)
        probe++;
    probe->question = question;
    probe->count = headcount_open(stage.broker, &probe->question);
    return probe;
}

static struct question question_of(enum metric metric, const char *filter, const char *where)
{
    struct question question = {
        .metric = metric, .party = PARTY_ADMIN_ID, .where = where ? memory_copy_text(where) : NULL};
    topic_set_include(&question.topics, slice_of(filter));
    return question;
}

static struct probe *watch(enum metric metric, const char *filter, const char *where)
{
    return open_question(question_of(metric, filter, where));
}

static struct probe *watch_as(uint64_t party, enum metric metric, const char *filter)
{
    struct question question = question_of(metric, filter, NULL);
    question.party = party;
    return open_question(question);
}

static void unwatch(struct probe *probe)
{
    headcount_close(probe->count);
    question_free(&probe->question);
    probe->count = NULL;
}

static int tear_down(void **state)
{
    for (size_t i = 0; i < PROBES_MAX; i++)
        if (probes[i].count)
            unwatch(&probes[i]);
    return stage_tear_down(state);
}

static double value_of(const struct probe *probe)
{
    return headcount_read(probe->count, &(int64_t){NEVER});
}

static int64_t due_of(const struct probe *probe)
{
    int64_t due = NEVER;
    headcount_read(probe->count, &due);
    return due;
}

#define READS(probe, expected) assert_true(value_of(probe) == (expected))

/* What a count finds that is opened now. */
static int publishers_now(const char *filter, const char *where)
{
    struct probe *probe = watch(METRIC_PUBLISHERS, filter, where);
    int value = (int)value_of(probe);
    unwatch(probe);
    return value;
}

static void send_message(struct client *client, struct mqtt_message message)
{
    says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBLISH, .id = 1, .message = message});
    assert_false(broker_needs(client).is_closing);
}

static void send_text(struct client *client, const char *topic, const char *payload)
{
    send_message(client, (struct mqtt_message){slice_of(topic), slice_of(payload), .qos = 0});
}

static void unsubscribe(struct client *client, const char *filter)
{
    struct buffer filters = {0};
    mqtt_encode_filter(&filters, MQTT_UNSUBSCRIBE,
                       &(struct mqtt_filter){.filter = slice_of(filter)});
    says_packet(client, MQTT_5,
                (struct mqtt_packet){MQTT_UNSUBSCRIBE, .id = 1, .filters = buffer_slice(&filters)});
    buffer_free(&filters);
    settle();
    discard_output(client);
}

static struct client *join_admin(void)
{
    char token[CREDENTIAL_TOKEN_SIZE];
    struct error err;
    SUCCEEDS(credential_issue(stage.world.catalog,
                              snapshot_find(stage.broker->snapshot, &party_kind, "admin"), token,
                              &err));
    follow_catalogue();
    return join_as(MQTT_5, (struct mqtt_connect){.client_id = SLICE("root"),
                                                 .username = SLICE("admin"),
                                                 .password = slice_of(token)});
}

static void give_estate(const char *yaml)
{
    world_put(&stage.world, &party_kind, "estate", PARTY_ADMIN_ID, yaml);
    follow_catalogue();
}

static void is_json(json_t *value, const char *expected)
{
    char *text = keys_to_text(value);
    for (char *at = text; (at = strchr(at, '"'));)
        *at = '\'';
    assert_string_equal(text, expected);
    free(text);
    json_decref(value);
}

TEST(a_condition_is_judged_on_the_payload_as_it_was_sent)
{
    static const struct {
        const char *where, *payload;
        bool holds;
    } cases[] = {
        {"temp > 20", "{\"temp\":21}", true},
        {"temp > 20", TEXT_BYTE_ORDER_MARK " {\"Temp\":20.5}\n", true},
        {"temp > 20", "{\"temp\":20}", false},
        {"temp > 20", "{\"temp\":21", false},
        {"temp > 20", "{\"temp\":1e999}", false},
        {"not temp > 20", "{\"temp\":\"hot\"}", false},
        {"not temp > 20", "{}", false},
        {"temp is null", "{\"temp\":nan}", true},
        {"temp > 20 or mode = 'eco'", "{\"temp\":\"hot\",\"mode\":\"\\u0065co\"}", true},
        {"temp", "{\"temp\":1}", false},
        {"open", "{\"open\":true}", true},
        {"energy_power = 3 and pm2_5 = 1", "{\"ENERGY\":{\"Power\":3},\"PM2.5\":1}", true},
        {"\"ENERGY.Power\" = 3", "{\"ENERGY\":{\"Power\":3}}", true},
        {"raum_wärme = 3", "{\"Raum\":{\"WÄRME \":3}}", true},
        {"rx_1_rssi < 0", "{\"rx\":[{\"rssi\":1},{\"rssi\":-1}]}", true},
        {"n = 9007199254740993", "{\"n\":9007199254740993}", true},
        {"n = 9007199254740993", "{\"n\":9007199254740992}", false},
        {"n % 2 = 1", "{\"n\":7}", true},
        {"value = 3", "3", true},
        {"value = 'ON'", "ON", true},
        {"value is null", "\xff\x01", true},
        {"a = 1 and b = 2", "[{\"a\":1},{\"b\":2}]", false},
        {"a = 1 and b = 2", "[{\"a\":\"x\"},{\"a\":1,\"b\":2}]", true},
        {"topic = 't' and client = 'c'", "", true},
        {"client = 'mine'", "{\"client\":\"mine\"}", true},
        {"temp >", "{\"temp\":21}", false},
    };
    struct content content = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct criterion *criterion = criterion_new(cases[i].where);
        content_begin(&content, SLICE("t"), SLICE("c"), slice_of(cases[i].payload));
        CHECK(criterion_is_met(criterion, &content) == cases[i].holds, "%s on %s", cases[i].where,
              cases[i].payload);
        criterion_free(criterion);
    }
    content_free(&content);
}

TEST(a_condition_follows_types_that_keep_changing)
{
    static const char *const values[] = {"1", "2", "\"x\"", "true", "null"};
    struct criterion *criterion = criterion_new("a = 1 or b = 'x' or c");
    struct content content = {0};
    for (size_t i = 0; i < 250; i++) {
        size_t a = i % 5;
        size_t b = i / 5 % 5;
        size_t c = i / 25 % 5;
        char *payload =
            memory_printf("{\"a\":%s,\"b\":%s,\"c\":%s}", values[a], values[b], values[c]);
        content_begin(&content, SLICE("t"), SLICE("c"), slice_of(payload));
        CHECK(criterion_is_met(criterion, &content) == (a == 0 || b == 2 || c == 3), "%s", payload);
        free(payload);
    }
    content_free(&content);
    criterion_free(criterion);
}

static void is_refused(const char *where, const char *words)
{
    struct error err;
    assert_int_equal(condition_check(where, &err), -1);
    assert_contains(err.message, words);
}

TEST(a_mistake_in_a_condition_is_named)
{
    struct error err;
    SUCCEEDS(condition_check("abs(temp) > 20 and client like 'a%'", &err));
    is_refused("temp >", "column 7: expected a name or a value");
    is_refused("abz(temp) > 1", "did you mean \"abs\"");
    is_refused("42", "it must be a condition");
    struct buffer text = {0};
    for (int i = 0; i < CONDITION_NAMES_MAX; i++)
        buffer_printf(&text, "%sv%d", i > 0 ? " or " : "", i);
    SUCCEEDS(condition_check(buffer_text(&text), &err));
    buffer_append_text(&text, " or more");
    is_refused(buffer_text(&text), "at most 32 names");
    buffer_free(&text);
}

TEST(past_its_bounds_a_client_counts_only_in_open_counts)
{
    struct probe *last = watch(METRIC_PUBLISHERS, "t/16384", NULL);
    struct probe *large = watch(METRIC_PUBLISHERS, "t/0", "n = 1");
    struct client *client = join(MQTT_5);
    for (int i = 0; i <= 16384; i++) {
        char topic[16];
        snprintf(topic, sizeof topic, "t/%d", i);
        send_text(client, topic, "{\"n\":0}");
    }
    READS(last, 1);
    assert_int_equal(publishers_now("t/16383", "n = 0"), 1);
    assert_int_equal(publishers_now("t/16384", NULL), 0);

    char *payload = memory_printf("{\"n\":1%2048s}", "");
    send_text(client, "t/0", payload);
    free(payload);
    READS(large, 1);
    assert_int_equal(publishers_now("t/0", "n is null or n is not null"), 0);
    assert_int_equal(publishers_now("t/0", NULL), 1);

    struct question all = question_of(METRIC_SURVEY, "#", NULL);
    json_t *tables[] = {headcount_tabulate(stage.broker, &all.topics),
                        headcount_list(stage.broker, &all.topics, PARTY_ADMIN_ID)};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        assert_true(json_is_true(json_object_get(tables[i], "cut")));
        assert_in_range(json_dumpb(tables[i], NULL, 0, 0), 32 * KIB, 128 * KIB);
        json_decref(tables[i]);
    }
    question_free(&all);
}

TEST(a_purge_wipes_the_partys_payloads)
{
    struct client *client = join_estate("a");
    send_text(client, "estate/a", "1");
    send_text(join(MQTT_5), "other", "1");
    broker_purge(stage.broker, WORLD_ESTATE_ID);
    assert_int_equal(publishers_now("estate/#", "value = 1"), 0);
    assert_int_equal(publishers_now("estate/#", NULL), 1);
    assert_int_equal(publishers_now("other", "value = 1"), 1);
    send_text(client, "estate/a", "1");
    assert_int_equal(publishers_now("estate/#", "value = 1"), 1);
}

TEST(a_topic_that_changes_hands_leaves_its_past_and_its_subscribers)
{
    struct probe *subscribers = watch(METRIC_SUBSCRIBERS, "yard/#", NULL);
    struct client *stranger = join(MQTT_5);
    struct client *own = join_estate("own");
    subscribe(own, MQTT_5, "#", 0);
    subscribe(join(MQTT_5), MQTT_5, "#", 0);
    subscribe(join(MQTT_5), MQTT_5, "yard/a", 0);
    send_text(stranger, "yard/a", "1");
    send_text(stranger, "street", "1");
    READS(subscribers, 2);
    give_estate("topics: [estate/#, yard/#]");
    READS(subscribers, 1);
    assert_int_equal(publishers_now("yard/#", NULL), 0);
    assert_int_equal(publishers_now("street", NULL), 1);
}

TEST(a_kept_session_counts_while_it_is_away_by_its_latest_credential)
{
    struct probe *a = watch(METRIC_SUBSCRIBERS, "estate/a/#", "ignored = 1");
    struct probe *b = watch(METRIC_SUBSCRIBERS, "estate/b/#", NULL);
    struct mqtt_connect login = add_token("{username: u, subscribe: ['estate/#']}");
    login.client_id = SLICE("c");
    struct client *client = join_with(login, "11 00 00 00 0a", false);
    subscribe(client, MQTT_5, "estate/+/x", 0);
    drop(client);
    READS(a, 1);
    READS(b, 1);
    login = add_token("{username: u, subscribe: ['estate/a/#']}");
    login.client_id = SLICE("c");
    drop(join_with(login, "11 00 00 00 0a", true));
    READS(a, 1);
    READS(b, 0);
    unwatch(a);
    unwatch(b);
    crash();
    a = watch(METRIC_SUBSCRIBERS, "estate/a/#", NULL);
    READS(a, 1);
    READS(watch(METRIC_SUBSCRIBERS, "estate/b/#", NULL), 0);
    pass_time_to(MINUTE);
    READS(a, 0);
}

TEST(a_feeds_subscribers_count_while_its_contract_is_in_force)
{
    uint64_t stream = world_put(&stage.world, &stream_kind, "heat", PARTY_ADMIN_ID,
                                "topic: 'heat/{device}'\nfields: {n: int}");
    struct probe *own = watch_as(WORLD_ESTATE_ID, METRIC_SUBSCRIBERS, "$weir/feed/c/#");
    struct probe *others = watch_as(99, METRIC_SUBSCRIBERS, "$weir/feed/c/#");
    struct probe *admins = watch(METRIC_SUBSCRIBERS, "$weir/feed/c/#", NULL);
    struct probe *foreign = watch(METRIC_SUBSCRIBERS, "$weir/stream/heat/#", NULL);
    subscribe(join_estate("a"), MQTT_5, "$weir/#", 0);
    READS(own, 0);
    char *yaml = memory_printf("{contract: c, provider: 1, consumer: 2, starts: 1000000, ends: "
                               "2000000, view: {stream: %" PRIu64
                               ", stream_name: heat, fields: [{name: 'n', type: int}]}}",
                               stream);
    world_put(&stage.world, &share_kind, "c", PARTY_ADMIN_ID, yaml);
    free(yaml);
    follow_catalogue();
    READS(own, 0);
    assert_int_equal(due_of(own), SECOND);
    pass_time_to(SECOND);
    READS(own, 1);
    READS(admins, 1);
    READS(others, 0);
    READS(foreign, 0);
    pass_time_to(2 * SECOND);
    READS(own, 0);
    assert_int_equal(due_of(own), NEVER);
}

TEST(a_party_learns_only_of_its_own_readers_of_a_stream)
{
    world_put(&stage.world, &stream_kind, "s", WORLD_ESTATE_ID, "topic: 'estate/{device}'");
    subscribe(join_admin(), MQTT_5, "$weir/stream/s/#", 0);
    subscribe(join_estate("a"), MQTT_5, "$weir/stream/+/d", 0);
    READS(watch_as(WORLD_ESTATE_ID, METRIC_SUBSCRIBERS, "$weir/stream/s/#"), 1);
    READS(watch(METRIC_SUBSCRIBERS, "$weir/stream/s/#", NULL), 2);
    struct probe *own = watch_as(WORLD_ESTATE_ID, METRIC_DELIVERY_RATE, "$weir/stream/s/#");
    struct probe *admins = watch(METRIC_DELIVERY_RATE, "$weir/stream/s/#", "n = 2");
    store_reading(10, "$weir/stream/s/d", "{\"n\":1}");
    store_reading(10, "$weir/stream/s/d", "{\"n\":2}");
    store_reading(11, "$weir/stream/s/d", "{\"n\":2}");
    settle();
    pass_time_to(stage.time + SECOND);
    READS(own, 3);
    READS(admins, 4);
}

TEST(a_rate_moves_as_slots_close_and_comes_to_rest)
{
    pass_time_to(HOUR);
    struct probe *rate = watch(METRIC_PUBLISH_RATE, "a", NULL);
    assert_int_equal(due_of(rate), NEVER);
    for (int i = 0; i < 20; i++)
        publish("a", "", 0);
    pass_time_to(HOUR + SECOND - 1);
    READS(rate, 0);
    assert_int_equal(due_of(rate), HOUR + SECOND);
    pass_time_to(HOUR + SECOND);
    READS(rate, 20);
    pass_time_to(HOUR + 4 * SECOND);
    READS(rate, 5);
    pass_time_to(HOUR + 10 * SECOND);
    READS(rate, 2);
    assert_int_equal(due_of(rate), HOUR + 11 * SECOND);
    pass_time_to(HOUR + 11 * SECOND);
    READS(rate, 0);
    assert_int_equal(due_of(rate), NEVER);
    publish("a", "", 0);
    pass_time_to(DAY);
    READS(rate, 0);
}

TEST(a_long_window_has_longer_slots)
{
    struct question question = question_of(METRIC_PUBLISH_RATE, "a", NULL);
    question.window = QUESTION_WINDOW_MAX;
    struct probe *rate = open_question(question);
    int64_t start = stage.time;
    publish("a", "", 0);
    assert_int_equal(due_of(rate), start + MINUTE);
    pass_time_to(start + HOUR);
    assert_int_equal((int)(value_of(rate) * 3600 + 0.5), 1);
    pass_time_to(start + HOUR + MINUTE);
    READS(rate, 0);
}

TEST(a_hubs_link_is_no_client_but_the_readings_that_it_brings_count)
{
    struct probe *publishers = watch(METRIC_PUBLISHERS, "#", NULL);
    struct probe *subscribers = watch(METRIC_SUBSCRIBERS, "#", NULL);
    struct probe *rate = watch(METRIC_PUBLISH_RATE, "#", NULL);
    struct client *client = join(MQTT_5);
    struct peer peer = {0};
    subscribe(client, MQTT_5, "b", 0);
    for (int is_broker = 0; is_broker <= 1; is_broker++) {
        peer.terms.is_broker = is_broker;
        client->session->peer = &peer;
        headcount_note_subscriptions(client->session);
        headcount_note_message(client, &(struct headcount_hint){0},
                               &(struct log_record){.topic = SLICE("a")});
        pass_time_to(stage.time + SECOND);
        READS(publishers, is_broker);
        READS(subscribers, is_broker);
        READS(rate, 1);
        client->session->peer = NULL;
    }
}

static void answer_announcement(struct inquiry *inquiry, const char *topic,
                                const struct error *failure)
{
    inquiry->failure = failure ? failure->code : 0;
    inquiry->media_type = "t";
    buffer_append_text(&inquiry->answer, topic);
}

/* Returns the reason code of its acknowledgement. */
static int request(struct client *client, const char *payload, const char *response_topic)
{
    static const struct service services[] = {{"$weir/advertise", NULL, answer_announcement}, {0}};
    struct buffer properties = {0};
    if (response_topic)
        mqtt_property_append(&properties, (struct mqtt_property){MQTT_RESPONSE_TOPIC,
                                                                 .text = slice_of(response_topic)});
    broker_set_services(stage.broker, services);
    send_message(client, (struct mqtt_message){SLICE("$weir/advertise"), slice_of(payload),
                                               buffer_slice(&properties), .qos = 1});
    buffer_free(&properties);
    struct inquiry *inquiry = broker_next_inquiry(stage.broker);
    if (inquiry) {
        buffer_append_text(&inquiry->advertised, "wind");
        broker_inquiry_served(stage.broker, inquiry);
    }
    settle();
    struct slice reply = queue_front(&client->output);
    CHECK(reply.length >= 4 && reply.data[0] == 0x40, "there is no PUBACK");
    int reason = reply.length > 4 ? (uint8_t)reply.data[4] : 0;
    discard_output(client);
    return reason;
}

TEST(a_device_announces_only_where_it_may_publish)
{
    struct probe *any = watch(METRIC_PUBLISHERS, "#", NULL);
    struct probe *warm = watch(METRIC_PUBLISHERS, "#", "temp > 20 or temp is null");
    struct probe *rate = watch(METRIC_PUBLISH_RATE, "#", NULL);
    struct client *device = join_as(MQTT_5, add_token("{username: u, publish: ['estate/u/#']}"));
    assert_int_equal(request(device, "{\"topic\":\"estate/v\"}", NULL), 0x87);
    assert_int_equal(request(device, "{\"topic\":\"estate/u\"}", "estate/v"), 0x87);
    assert_int_equal(request(device, "{\"topic\":\"estate/u\",\"\\u0073tream\":\"s\"}", NULL),
                     0x87);
    assert_int_equal(request(join_estate("e"), "{\"topic\":\"other\"}", NULL), 0x87);
    assert_int_equal(request(join(MQTT_5), "{\"topic\":\"other\"}", NULL), 0x87);
    assert_int_equal(request(device, "{\"topic\":\"estate/u/#\"}", NULL), 0x99);
    assert_int_equal(request(device, "{\"topic\":\"estate/u\",\"smaple\":1}", NULL), 0x99);
    READS(any, 0);
    assert_int_equal(request(device, "{\"topic\":\"estate/u\"}", "estate/u/answers"), 0);
    READS(any, 1);
    READS(warm, 0);
    assert_int_equal(request(device, "{\"topic\":\"estate/u\",\"sample\":{\"temp\":21}}", NULL), 0);
    READS(warm, 1);
    assert_int_equal(publishers_now("estate/u", "temp = 21"), 1);
    assert_int_equal(due_of(rate), NEVER);
    drop(device);
    READS(any, 0);
}

static void declare_wind(const char *yaml)
{
    world_put(&stage.world, &stream_kind, "wind", WORLD_ESTATE_ID, yaml);
    follow_catalogue();
}

TEST(an_advertiser_counts_while_its_stream_has_an_offer)
{
    struct probe *mast = watch(METRIC_PUBLISHERS, "estate/+/mast", NULL);
    struct client *quiet = join_estate("quiet");
    struct client *busy = join_estate("busy");
    declare_wind("{topic: 'estate/wind/{device}', offer: {}}");
    assert_int_equal(request(quiet, "{}", NULL), 0);
    assert_int_equal(request(busy, "{}", NULL), 0);
    send_text(busy, "estate/wind/mast", "1");
    READS(mast, 2);
    assert_int_equal(publishers_now("estate/wind/a", NULL), 2);
    assert_int_equal(publishers_now("estate/wind/a", "temp is null"), 0);
    declare_wind("{topic: 'estate/gusts', offer: {}}");
    READS(mast, 1);
    declare_wind("{topic: 'estate/wind/{device}', offer: {}}");
    READS(mast, 2);
    declare_wind("{topic: 'estate/wind/{device}'}");
    READS(mast, 1);
    declare_wind("{topic: 'estate/wind/{device}', offer: {}}");
    READS(mast, 1);
}

TEST(tables_show_what_is_in_the_set_and_lists_only_the_callers_clients)
{
    struct client *a = join_estate("a");
    struct client *b = join_estate("b");
    struct client *root = join_admin();
    send_text(a, "estate/x", "");
    send_text(a, "estate/secret/y", "");
    send_text(root, "estate/x", "");
    send_text(root, "other", "");
    subscribe(a, MQTT_5, "#", 0);
    subscribe(a, MQTT_5, "+/x", 0);
    subscribe(b, MQTT_5, "$share/g/estate/x", 0);
    subscribe(b, MQTT_5, "estate/#", 0);
    subscribe(root, MQTT_5, "estate/secret/#", 0);
    subscribe(root, MQTT_5, "+/z", 0);
    struct topic_set set = {0};
    topic_set_include(&set, SLICE("estate/#"));
    topic_set_exclude(&set, SLICE("estate/secret/#"));
    is_json(headcount_tabulate(stage.broker, &set),
            "{'supply':{'estate/x':2},'demand':[{'filters':['estate/#','estate/x'],'clients':2},"
            "{'filters':['estate/z'],'clients':1}],'cut':false}");
    drop(b);
    is_json(headcount_list(stage.broker, &set, WORLD_ESTATE_ID),
            "{'publishers':[{'client':'a','party':'estate','topics':['estate/x']}],'subscribers':[{"
            "'client':'a','party':'estate','connected':true,'filters':['estate/#','estate/x']}],"
            "'cut':false}");
    json_t *all = headcount_list(stage.broker, &set, PARTY_ADMIN_ID);
    assert_int_equal(json_array_size(json_object_get(all, "publishers")), 2);
    assert_int_equal(json_array_size(json_object_get(all, "subscribers")), 2);
    json_decref(all);
    topic_set_free(&set);
}

/* The model knows every topic, and so needs no reasoning about filters. Even devices are estate's,
 * and odd ones anonymous. */
#define DEVICES 12
#define MODEL_SECONDS 100
#define MODEL_WINDOW 3

static const char *const topics[] = {"estate/a", "estate/b", "estate/a/x", "free/a", "free/b"};
static const char *const filters[] = {"#", "+/a", "estate/#", "estate/a/#", "estate/b", "free/+"};

static struct {
    uint64_t seed;
    int second;
    struct device {
        struct client *client;
        int latest[COUNT_OF(topics)]; /* from 1; zero for none */
        bool has_filter[COUNT_OF(filters)];
    } devices[DEVICES];
    struct expectation {
        const char *filter, *excluded;
        int above; /* its condition; zero for none */
        int opened;
        bool has_matched[DEVICES];
        int events[MODEL_SECONDS + 1];
    } expectations[PROBES_MAX];
} model;

static size_t draw(size_t bound)
{
    return random_below(&model.seed, (uint32_t)bound);
}

static bool may_use(size_t device, size_t topic)
{
    return (device % 2 == 0) == (topics[topic][0] == 'e');
}

static bool is_watched(const struct expectation *each, size_t topic)
{
    return topic_matches(slice_of(each->filter), slice_of(topics[topic])) &&
           !(each->excluded && topic_matches(slice_of(each->excluded), slice_of(topics[topic])));
}

static bool receives(size_t device, size_t topic)
{
    bool is_wanted = false;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        is_wanted |= model.devices[device].has_filter[i] &&
                     topic_matches(slice_of(filters[i]), slice_of(topics[topic]));
    return is_wanted && may_use(device, topic);
}

static void model_open(void)
{
    struct expectation new = {.filter = filters[draw(COUNT_OF(filters))],
                              .excluded = draw(3) == 0 ? "estate/a/#" : NULL,
                              .above = (int)draw(3) * 4,
                              .opened = model.second};
    char *where = memory_printf("n > %d", new.above);
    struct question question = question_of(draw(4), new.filter, new.above ? where : NULL);
    free(where);
    question.window = MODEL_WINDOW * SECOND;
    if (new.excluded)
        topic_set_exclude(&question.topics, slice_of(new.excluded));
    for (size_t i = 0; i < DEVICES; i++)
        for (size_t j = 0; j < COUNT_OF(topics); j++)
            new.has_matched[i] |= is_watched(&new, j) && model.devices[i].latest[j] > new.above;
    model.expectations[open_question(question) - probes] = new;
}

static void model_publish(size_t device, size_t topic)
{
    int n = 1 + (int)draw(10);
    char *payload = memory_printf("{\"n\":%d%*s}", n, (int)draw(150), "");
    send_text(model.devices[device].client, topics[topic], payload);
    free(payload);
    model.devices[device].latest[topic] = n;
    int deliveries = 0;
    for (size_t i = 0; i < DEVICES; i++)
        deliveries += receives(i, topic);
    for (size_t i = 0; i < PROBES_MAX; i++) {
        struct expectation *each = &model.expectations[i];
        if (!probes[i].count || !is_watched(each, topic) || n <= each->above)
            continue;
        each->has_matched[device] = true;
        each->events[model.second] +=
            probes[i].question.metric == METRIC_DELIVERY_RATE ? deliveries : 1;
    }
}

static void model_act(size_t index)
{
    struct device *device = &model.devices[index];
    size_t topic = draw(COUNT_OF(topics));
    size_t filter = draw(COUNT_OF(filters));
    size_t deed = draw(10);
    if (!device->client) {
        device->client = index % 2 ? join(MQTT_5) : join_estate((char[]){(char)('a' + index), 0});
    } else if (deed == 0) {
        drop(device->client);
        *device = (struct device){0};
        for (size_t i = 0; i < PROBES_MAX; i++)
            model.expectations[i].has_matched[index] = false;
    } else if (deed > 3 && may_use(index, topic)) {
        model_publish(index, topic);
    } else if (deed <= 3 && filters[filter][0] != (index % 2 ? 'e' : 'f')) {
        discard_output(device->client);
        if (device->has_filter[filter])
            unsubscribe(device->client, filters[filter]);
        else
            subscribe(device->client, MQTT_5, filters[filter], 0);
        device->has_filter[filter] ^= true;
    }
}

static double model_value(const struct expectation *each, enum metric metric)
{
    int total = 0;
    if (metric == METRIC_PUBLISH_RATE || metric == METRIC_DELIVERY_RATE) {
        int covered = MIN(model.second - each->opened, MODEL_WINDOW);
        for (int i = 1; i <= covered; i++)
            total += each->events[model.second - i];
        return covered ? (double)total / covered : 0;
    }
    for (size_t i = 0; i < DEVICES; i++) {
        bool is_subscriber = false;
        for (size_t j = 0; j < COUNT_OF(topics); j++)
            is_subscriber |= is_watched(each, j) && receives(i, j);
        total += metric == METRIC_SUBSCRIBERS ? is_subscriber : each->has_matched[i];
    }
    return total;
}

TEST(every_count_agrees_with_a_plain_model)
{
    size_t open = 0;
    model.seed = 8;
    for (int step = 0; model.second < MODEL_SECONDS; step++) {
        struct probe *probe = &probes[draw(PROBES_MAX)];
        size_t deed = draw(60);
        if (deed == 0) {
            model.second++;
            pass_time_to(stage.time + SECOND);
        } else if (deed < 4 && probe->count) {
            unwatch(probe);
            open--;
        } else if (deed < 10 && open < PROBES_MAX) {
            model_open();
            open++;
        } else {
            model_act(draw(DEVICES));
        }
        /* Not always, so that changes also pile up unread. */
        for (size_t i = step % 5 ? PROBES_MAX : 0; i < PROBES_MAX; i++) {
            if (!probes[i].count)
                continue;
            double expected = model_value(&model.expectations[i], probes[i].question.metric);
            CHECK(value_of(&probes[i]) == expected, "step %d: %s of %s is %g, not %g", step,
                  metric_names[probes[i].question.metric], model.expectations[i].filter,
                  value_of(&probes[i]), expected);
        }
    }
}

TEST(a_client_can_be_in_hundreds_of_counts)
{
    struct client *client = join(MQTT_5);
    for (size_t i = 0; i < PROBES_MAX; i++)
        watch(METRIC_PUBLISHERS, i % 3 ? "a" : "b", NULL);
    send_text(client, "a", "");
    for (size_t i = 0; i < PROBES_MAX; i++)
        READS(&probes[i], i % 3 != 0);
    drop(client);
    for (size_t i = 0; i < PROBES_MAX; i++)
        READS(&probes[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_condition_is_judged_on_the_payload_as_it_was_sent),
        cmocka_unit_test(a_condition_follows_types_that_keep_changing),
        cmocka_unit_test(a_mistake_in_a_condition_is_named),
        COUNTED(past_its_bounds_a_client_counts_only_in_open_counts),
        COUNTED(a_purge_wipes_the_partys_payloads),
        COUNTED(a_topic_that_changes_hands_leaves_its_past_and_its_subscribers),
        COUNTED(a_kept_session_counts_while_it_is_away_by_its_latest_credential),
        COUNTED(a_feeds_subscribers_count_while_its_contract_is_in_force),
        COUNTED(a_party_learns_only_of_its_own_readers_of_a_stream),
        COUNTED(a_rate_moves_as_slots_close_and_comes_to_rest),
        COUNTED(a_long_window_has_longer_slots),
        COUNTED(a_hubs_link_is_no_client_but_the_readings_that_it_brings_count),
        COUNTED(a_device_announces_only_where_it_may_publish),
        COUNTED(an_advertiser_counts_while_its_stream_has_an_offer),
        COUNTED(tables_show_what_is_in_the_set_and_lists_only_the_callers_clients),
        COUNTED(every_count_agrees_with_a_plain_model),
        COUNTED(a_client_can_be_in_hundreds_of_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
