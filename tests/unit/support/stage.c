#include "stage.h"

#include "access/party.h"
#include "access/policy/alerts.h"
#include "base/clock.h"
#include "mqtt/topic.h"

struct stage stage;

static void shelve(struct shelf_of_records *shelf, const struct log_record *record)
{
    ARRAY_PUSH(shelf->offsets, shelf->count, shelf->capacity, shelf->bytes.length);
    log_record_pack(record, &shelf->bytes);
}

static struct log_record shelved(const struct shelf_of_records *shelf, size_t index)
{
    struct log_record record;
    CHECK(index < shelf->count, "there is no record %zu", index);
    struct reader reader = {.rest =
                                slice_after(buffer_slice(&shelf->bytes), shelf->offsets[index])};
    assert_true(log_record_unpack(&reader, &record));
    return record;
}

struct log_record logged(log_position position)
{
    return shelved(&stage.records, position - 1);
}

void redact(log_position position)
{
    struct shelf_of_records before = stage.records;
    stage.records = (struct shelf_of_records){0};
    for (size_t i = 0; i < before.count; i++) {
        struct log_record record = shelved(&before, i);
        if (record.position == position)
            record = (struct log_record){LOG_REDACTED, .session = record.session,
                                         .packet_id = record.packet_id, .position = position};
        shelve(&stage.records, &record);
    }
    buffer_free(&before.bytes);
    free(before.offsets);
}

static int store(void *context, const struct log_record *record, log_position *position,
                 struct error *err)
{
    (void)context;
    if (stage.refusal && (!stage.refused_type || stage.refused_type == record->type))
        return error_set(err, stage.refusal, "refused");
    struct log_record copy = *record;
    copy.position = *position = stage.log.end++;
    shelve(&stage.records, &copy);
    stage.log.appended_bytes += log_record_bound(record);
    return 0;
}

static void warn(void *context, const char *words)
{
    (void)context;
    (void)words;
    stage.warnings++;
}

static void audit(void *context, const struct audit_entry *entry)
{
    (void)context;
    buffer_printf(&stage.trail, "%s%s %s %s%s", stage.trail.length > 0 ? ", " : "",
                  entry->who ? entry->who : "-", entry->action,
                  entry->resource ? entry->resource : "-",
                  entry->outcome == AUDIT_OK ? "" : " refused");
    stage.last_owner = entry->owner;
    free(stage.last_detail);
    stage.last_detail = json_dumps(entry->detail, JSON_SORT_KEYS);
}

static bool can_audit(void *context)
{
    (void)context;
    return !stage.is_trail_full;
}

void is_audited(const char *entries)
{
    assert_string_equal(buffer_text(&stage.trail), entries);
    stage.trail.length = 0;
}

static int read_log(void *context, log_position from, broker_visit *visit, void *visit_context,
                    struct error *err)
{
    (void)context;
    (void)err;
    for (log_position position = MAX(from, stage.log.oldest); position < stage.log.end;
         position++) {
        struct log_record record = logged(position);
        visit(visit_context, &record);
    }
    return 0;
}

void follow_catalogue(void)
{
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    broker_set_snapshot(stage.broker, snapshot);
    snapshot_release(snapshot);
}

static void start_broker(void)
{
    struct error err;
    struct broker_past past = {.log = stage.log, .read = read_log};
    for (log_position position = stage.log.oldest; position < stage.log.end; position++)
        if (logged(position).type == LOG_CHECKPOINT)
            past.checkpoint = logged(position).reference;
    stage.broker =
        broker_new(&(struct broker_options){store, warn, audit, can_audit, .alerts = stage.alerts});
    if (stage.peers)
        broker_set_peer_desk(stage.broker, stage.peers);
    broker_set_time(stage.broker, stage.time, stage.time);
    broker_configure(stage.broker, (struct broker_settings){.allows_anonymous = true});
    follow_catalogue();
    SUCCEEDS(broker_restore(stage.broker, &past, &err));
}

static void stop_broker(void)
{
    while (stage.client_count > 0)
        drop(stage.clients[0]);
    broker_free(stage.broker);
}

int stage_set_up(void **state)
{
    (void)state;
    struct error err;
    stage =
        (struct stage){.address = "192.0.2.1:1000",
                       .time = 1,
                       .log = {.end = 1, .acknowledged = 1, .synced = 1, .oldest = 1, .newest = 1}};
    stage.alerts = alerts_new();
    world_make(&stage.world);
    struct snapshot *snapshot = catalog_snapshot(stage.world.catalog);
    SUCCEEDS(credential_issue(stage.world.catalog, snapshot_find(snapshot, &party_kind, "estate"),
                              stage.estate_token, &err));
    snapshot_release(snapshot);
    start_broker();
    return 0;
}

int stage_tear_down(void **state)
{
    (void)state;
    stop_broker();
    world_remove(&stage.world);
    buffer_free(&stage.records.bytes);
    buffer_free(&stage.readings.bytes);
    alerts_free(stage.alerts);
    buffer_free(&stage.trail);
    free(stage.last_detail);
    free(stage.records.offsets);
    free(stage.readings.offsets);
    return 0;
}

void pass_time_to(int64_t time)
{
    stage.time = time;
    broker_set_time(stage.broker, time, time);
    broker_tick(stage.broker);
}

void sync_to(log_position end)
{
    stage.log.synced = stage.log.acknowledged = MAX(end, stage.log.synced);
    broker_set_log(stage.broker, &stage.log);
}

static bool is_asked_for(const struct fetch *fetch, const struct log_record *record)
{
    if (!log_record_is_published(record) || record->position < fetch->start ||
        record->qos < fetch->qos_min || record->time < fetch->since ||
        (fetch->party && record->party != fetch->party))
        return false;
    for (struct reader filters = {.rest = buffer_slice(&fetch->filters)};
         reader_has_more(&filters);)
        if (topic_matches(reader_sized(&filters), record->topic))
            return true;
    return false;
}

static void answer_range(struct fetch *fetch, const struct shelf_of_records *shelf)
{
    size_t count = 0;
    log_position last = LOG_START;
    for (size_t i = fetch->kind == FETCH_MESSAGES ? fetch->start - 1 : 0; i < shelf->count; i++) {
        struct log_record record = shelved(shelf, i);
        if (!is_asked_for(fetch, &record))
            continue;
        bool is_full = fetch->records.length >= fetch->bytes_max ||
                       (stage.fetch_records_max && count >= stage.fetch_records_max);
        if (is_full && record.position != last) {
            fetch->end = LOG_AFTER(last);
            return;
        }
        log_record_pack(&record, &fetch->records);
        last = record.position;
        count++;
    }
    fetch->end = stage.log.end;
    fetch->is_complete = true;
}

static void answer_positions(struct fetch *fetch)
{
    const log_position *positions = (const log_position *)fetch->positions.data;
    size_t count = fetch->positions.length / sizeof *positions;
    for (size_t i = 0; i < MIN(count, stage.fetch_records_max ? stage.fetch_records_max : count);
         i++) {
        struct log_record record = {.type = LOG_REDACTED, .position = positions[i]};
        if (positions[i] >= stage.log.oldest)
            record = logged(positions[i]);
        log_record_pack(&record, &fetch->records);
    }
}

void answer(struct fetch *fetch)
{
    stage.log.synced = stage.log.acknowledged = stage.log.end;
    fetch->start = fetch->kind == FETCH_MESSAGES ? MAX(fetch->from, stage.log.oldest) : fetch->from;
    if (fetch->kind == FETCH_POSITIONS)
        answer_positions(fetch);
    else if (fetch_is_from_lake(fetch->kind) && stage.answer_from_lake)
        stage.answer_from_lake(fetch);
    else
        answer_range(fetch, fetch->kind == FETCH_MESSAGES ? &stage.records : &stage.readings);
    stage.fetches++;
}

bool answer_fetch(void)
{
    struct fetch *fetch = broker_next_fetch(stage.broker);
    if (!fetch)
        return false;
    answer(fetch);
    broker_fetched(stage.broker, fetch);
    return true;
}

void settle(void)
{
    for (struct password_check *check; (check = broker_next_password_check(stage.broker));) {
        check->matches =
            credential_password_matches(check->credential, buffer_slice(&check->password));
        broker_password_checked(stage.broker, check);
    }
    bool has_more = false;
    do {
        while (broker_next_changed(stage.broker))
            continue;
        has_more = broker_end_turn(stage.broker);
        sync_to(stage.log.end);
        broker_save(stage.broker);
    } while (has_more || answer_fetch() || stage.log.synced < stage.log.end);
}

void trim_log(void)
{
    settle();
    stage.log.newest = stage.log.end;
    settle();
    stage.log.oldest = MAX(stage.log.oldest, broker_status(stage.broker).needed);
    settle();
}

void crash_at(log_position end)
{
    CHECK(end >= stage.log.synced, "a crash cannot lose what was synced");
    stop_broker();
    if (end <= stage.records.count)
        stage.records.bytes.length = stage.records.offsets[end - 1];
    stage.records.count = end - 1;
    stage.log.end = stage.log.synced = stage.log.acknowledged = end;
    start_broker();
}

void crash(void)
{
    settle();
    broker_tick(stage.broker);
    settle();
    crash_at(stage.log.end);
}

void add_password(const char *username, const char *hash)
{
    struct error err;
    json_t *body = json_pack("{ssss}", "username", username, "password", hash);
    struct document *credential = credential_new_user(WORLD_ESTATE_ID, body, &err);
    CHECK(credential, "%s", err.message);
    SUCCEEDS(catalog_put(stage.world.catalog, credential, &err));
    document_release(credential);
    json_decref(body);
    follow_catalogue();
}

struct mqtt_connect add_token(const char *yaml)
{
    static char token[CREDENTIAL_TOKEN_SIZE];
    struct error err;
    json_t *body = json_pack("{ss}", "username", "estate");
    struct document *draft = credential_new_token(WORLD_ESTATE_ID, body, token, &err);
    CHECK(draft, "%s", err.message);
    world_put(&stage.world, &credential_kind, draft->name, WORLD_ESTATE_ID, yaml);
    document_release(draft);
    json_decref(body);
    follow_catalogue();
    return (struct mqtt_connect){.username = SLICE("u"), .password = slice_of(token)};
}

void store_reading(log_position position, const char *topic, const char *payload)
{
    struct error err;
    while (stage.log.end <= position)
        SUCCEEDS(store(NULL, &(struct log_record){.type = LOG_READING}, &(log_position){0}, &err));
    struct log_record reading = {LOG_NOTICE,
                                 .qos = 1,
                                 .party = WORLD_ESTATE_ID,
                                 .topic = slice_of(topic),
                                 .payload = slice_of(payload),
                                 .position = position};
    size_t before = stage.readings.bytes.length;
    shelve(&stage.readings, &reading);
    if (broker_status(stage.broker).stream_subscriptions > 0)
        broker_announce_readings(stage.broker,
                                 slice_after(buffer_slice(&stage.readings.bytes), before));
}

struct client *arrive(void)
{
    assert_true(stage.client_count < COUNT_OF(stage.clients));
    return stage.clients[stage.client_count++] = broker_accept(stage.broker, NULL, stage.address);
}

void drop(struct client *client)
{
    for (size_t i = 0; i < stage.client_count; i++)
        if (stage.clients[i] == client)
            stage.clients[i] = stage.clients[--stage.client_count];
    broker_drop(client);
}

void says(struct client *client, const char *notation)
{
    struct buffer bytes = bytes_of(notation);
    for (size_t i = 0; i < bytes.length; i++)
        broker_receive(client, (struct slice){bytes.data + i, 1});
    buffer_free(&bytes);
}

void says_packet(struct client *client, enum mqtt_version version, struct mqtt_packet packet)
{
    struct buffer bytes = {0};
    mqtt_encode(&bytes, version, &packet);
    broker_receive(client, buffer_slice(&bytes));
    buffer_free(&bytes);
}

void discard_output(struct client *client)
{
    broker_sent(client, broker_needs(client).output.length);
}

void hears(struct client *client, const char *notation)
{
    assert_bytes_equal(broker_needs(client).output, notation);
    discard_output(client);
}

/* Returns its length. */
static size_t peek(struct client *client, enum mqtt_version version, struct mqtt_packet *packet)
{
    struct mqtt_problem problem;
    int64_t length = mqtt_decode(broker_needs(client).output, version, SIZE_MAX, packet, &problem);
    CHECK(length > 0, "no packet is waiting");
    return (size_t)length;
}

void is_closed_with(struct client *client, enum mqtt_reason reason)
{
    struct mqtt_packet packet;
    assert_true(broker_needs(client).is_closing);
    peek(client, MQTT_5, &packet);
    assert_int_equal(packet.reason, reason);
}

static struct client *log_in(enum mqtt_version version, struct mqtt_packet connect, bool is_present)
{
    struct client *client = arrive();
    struct mqtt_packet connack;
    says_packet(client, version, connect);
    assert_false(broker_needs(client).is_closing);
    size_t length = peek(client, version, &connack);
    assert_int_equal(connack.session_present, is_present);
    broker_sent(client, length);
    return client;
}

struct client *join_as(enum mqtt_version version, struct mqtt_connect connect)
{
    connect.clean_start = true;
    return log_in(version, (struct mqtt_packet){MQTT_CONNECT, .connect = connect}, false);
}

struct client *join(enum mqtt_version version)
{
    return join_as(version, (struct mqtt_connect){0});
}

struct client *join_estate(const char *id)
{
    return join_as(MQTT_5, (struct mqtt_connect){.client_id = slice_of(id),
                                                 .username = SLICE("estate"),
                                                 .password = slice_of(stage.estate_token)});
}

struct client *rejoin(const char *id, bool is_present)
{
    return log_in(MQTT_3_1_1, (struct mqtt_packet){MQTT_CONNECT, .connect.client_id = slice_of(id)},
                  is_present);
}

struct client *join_with(struct mqtt_connect connect, const char *properties, bool is_present)
{
    struct buffer bytes = bytes_of(properties);
    struct client *client = log_in(
        MQTT_5,
        (struct mqtt_packet){MQTT_CONNECT, .properties = buffer_slice(&bytes), .connect = connect},
        is_present);
    buffer_free(&bytes);
    return client;
}

void ask_to_subscribe(struct client *client, enum mqtt_version version, const char *filter,
                      uint8_t options)
{
    struct buffer filters = {0};
    mqtt_encode_filter(&filters, MQTT_UNSUBSCRIBE,
                       &(struct mqtt_filter){.filter = slice_of(filter)});
    buffer_append_byte(&filters, options);
    says_packet(client, version,
                (struct mqtt_packet){MQTT_SUBSCRIBE, .id = 1, .filters = buffer_slice(&filters)});
    buffer_free(&filters);
}

void subscribe(struct client *client, enum mqtt_version version, const char *filter,
               uint8_t options)
{
    ask_to_subscribe(client, version, filter, options);
    settle();
    struct mqtt_packet suback;
    size_t length = peek(client, version, &suback);
    assert_int_equal(suback.type, MQTT_SUBACK);
    assert_int_equal((uint8_t)suback.reasons.data[0], options & 3);
    broker_sent(client, length);
}

void publish_message(struct mqtt_message message)
{
    struct client *client = slice_starts_with(message.topic, SLICE("estate/"))
                                ? join_estate("publisher")
                                : join(MQTT_5);
    says_packet(client, MQTT_5, (struct mqtt_packet){MQTT_PUBLISH, .id = 1, .message = message});
    assert_false(broker_needs(client).is_closing);
    drop(client);
}

void publish(const char *topic, const char *payload, uint8_t qos)
{
    publish_message((struct mqtt_message){slice_of(topic), slice_of(payload), .qos = qos});
}
