/* Rebuilding the broker from the log since its last checkpoint. A first reading finds the latest
 * record of each piece of state. A second delivers the messages to the sessions, all absent, so
 * that each falls behind at the first that it is owed, just as it would have without a restart. */
#include "access/credential.h"
#include "broker/internal.h"

struct restoration {
    struct broker *broker;
    struct map latest;   /* packed records, by what they describe */
    struct map sessions; /* by number */
    struct buffer key;
    log_position delivered; /* in the second reading */
};

static void remember(struct restoration *restoration, const struct log_record *record)
{
    struct buffer *key = &restoration->key;
    key->length = 0;
    buffer_append_byte(key, record->type);
    buffer_append_varint(key, record->type == LOG_SHARED ? record->party : record->session);
    if (record->type == LOG_PACKET_ID || record->type == LOG_WILL)
        buffer_append_varint(key, record->packet_id);
    if (record->type == LOG_SUBSCRIPTION || record->type == LOG_SHARED)
        buffer_append_slice(key, record->topic);

    struct buffer *latest = map_find(&restoration->latest, buffer_slice(key));
    if (latest && record->ended) {
        buffer_free(latest);
        map_remove(&restoration->latest, latest);
    } else if (!record->ended) {
        latest = latest ? latest : map_add(&restoration->latest, buffer_slice(key), sizeof *latest);
        latest->length = 0;
        log_record_pack(record, latest);
    }
}

/* A record names one identifier, or a checkpoint's lists them. */
static void remember_receipts(struct restoration *restoration, const struct log_record *record)
{
    struct log_record receipt = {LOG_PACKET_ID, .ended = record->ended, .session = record->session,
                                 .packet_id = record->packet_id};
    if (receipt.packet_id) {
        remember(restoration, &receipt);
        return;
    }
    for (struct reader ids = {.rest = record->payload}; reader_has_more(&ids);) {
        uint16_t id = 0;
        reader_copy(&ids, &id, sizeof id);
        receipt.packet_id = id;
        remember(restoration, &receipt);
    }
}

/* A message keeps it when it is redacted. A will's number is too large to be mistaken for one. */
static bool carries_receipt(const struct log_record *record)
{
    return (log_record_is_published(record) || record->type == LOG_REDACTED) &&
           record->packet_id > 0 && record->packet_id <= UINT16_MAX;
}

static void read_state(void *context, const struct log_record *record)
{
    struct restoration *restoration = context;
    enum log_record_type type = record->type;
    restoration->broker->serials = MAX(restoration->broker->serials, record->session);
    if (type == LOG_WILL)
        restoration->broker->serials = MAX(restoration->broker->serials, record->packet_id);
    if ((log_record_is_published(record) && record->retain) || type == LOG_RETAINED)
        retained_set(restoration->broker, record);
    if (type == LOG_MESSAGE && record->origin_hub)
        sighting_note(restoration->broker, record);
    if (type == LOG_SIGHTINGS)
        sighting_restore(restoration->broker, record);
    if (carries_receipt(record) || type == LOG_PACKET_ID)
        remember_receipts(restoration, record);
    if (type == LOG_SESSION || type == LOG_SUBSCRIPTION || type == LOG_WILL || type == LOG_SHARED)
        remember(restoration, record);
}

static struct session *session_numbered(const struct restoration *restoration, uint64_t number)
{
    struct session **session = map_find(&restoration->sessions, MAP_KEY(number));
    return session ? *session : NULL;
}

/* NULL for an anonymous client's, and for one that is gone. */
static const struct document *read_credential(const struct broker *broker, struct reader *reader,
                                              uint64_t party)
{
    char *name = slice_copy(reader_sized(reader));
    const struct document *credential = snapshot_find(broker->snapshot, &credential_kind, name);
    free(name);
    return credential && credential->owner == party ? credential : NULL;
}

static void build_session(struct restoration *restoration, const struct log_record *record)
{
    struct broker *broker = restoration->broker;
    uint32_t expiry = (uint32_t)reader_varint(&(struct reader){.rest = record->payload});
    /* Only damage to the log can have lost the former's ending. */
    struct session *former = session_find(broker, record->party, record->topic, record->client);
    if (former) {
        map_remove(&restoration->sessions,
                   map_find(&restoration->sessions, MAP_KEY(former->number)));
        session_free(former);
    }
    struct session *session = session_new(broker, record->party, record->topic, record->client);
    session->number = record->session;
    session->left = record->time;
    session->last_id = (uint16_t)record->packet_id;
    session->ids_have_wrapped = true;
    session->entry.position = record->position;
    session_set_expiry(session, expiry);
    peer_restore(session, record);
    *(struct session **)map_add(&restoration->sessions, MAP_KEY(session->number),
                                sizeof(struct session *)) = session;
}

static void build_subscription(struct restoration *restoration, const struct log_record *record)
{
    struct session *session = session_numbered(restoration, record->session);
    struct wish wish;
    if (!session || subscription_parse(record->topic, restoration->broker->wall, &wish))
        return;
    wish.since = record->time;
    struct reader reader = {.rest = record->payload};
    struct mqtt_filter terms = {.qos = record->qos,
                                .no_local = reader_byte(&reader),
                                .retain_as_published = record->retain};
    struct subscription *subscription = subscription_add(session, &wish);
    subscription_set_terms(subscription, &terms, (uint32_t)reader_varint(&reader));
    subscription->start = record->reference;
    log_position end = reader_varint(&reader);
    subscription->end = record->qos == 0 ? end : UINT64_MAX;
    subscription->greeting_number = reader_varint(&reader);
    subscription->greeting_due = reader_varint(&reader);
    if (reader_has_more(&reader))
        subscription->began = (int64_t)reader_varint(&reader);
    subscription->entry.position = record->position;
}

static void build_receipt(struct restoration *restoration, const struct log_record *record)
{
    struct session *session = session_numbered(restoration, record->session);
    if (session)
        publish_set_receipt(session, (uint16_t)record->packet_id, true);
}

/* A session that was not kept is made only to end, and so to publish its will. */
static void build_will(struct restoration *restoration, const struct log_record *record)
{
    struct broker *broker = restoration->broker;
    struct reader reader = {.rest = record->payload};
    const struct document *credential = read_credential(broker, &reader, record->party);
    struct session *session = session_numbered(restoration, record->session);
    if (!session) {
        /* No user name holds a NUL, so this realm is its alone. */
        uint64_t realm[] = {0, record->packet_id};
        session = session_new(broker, record->party, MAP_KEY(realm), record->client);
        session->number = record->session;
    }
    struct log_record message = *record;
    message.payload = reader.rest;
    will_publish(session); /* an earlier one, that was due but not yet logged */
    session_set_credential(session, credential);
    will_set(session, &message);
}

static void read_lanes(struct reader *reader, struct inbox *inbox)
{
    inbox->lanes[FETCH_MESSAGES].next = reader_varint(reader);
    uint8_t flags = reader_byte(reader);
    inbox->lanes[FETCH_MESSAGES].is_behind = flags & SAVED_BEHIND;
    if (flags & SAVED_FEEDS) {
        inbox->lanes[FETCH_READINGS].next = reader_varint(reader);
        inbox->lanes[FETCH_BUCKETS].next = reader_varint(reader);
    }
}

/* A group's flight at QoS 2 belongs to the member that began it, and to nobody if that is gone. */
static void read_flight(const struct restoration *restoration, struct reader *reader,
                        struct inbox *inbox, log_position position)
{
    uint8_t flags = reader_byte(reader);
    if (flags & SAVED_READING && inbox->session) {
        greeting_repeat(inbox->session, reader_varint(reader));
        return;
    }
    struct flight flight = {
        .position = position,
        .id = (uint16_t)reader_varint(reader),
        .qos = flags & SAVED_QOS,
        .state = flags & SAVED_RELEASED ? FLIGHT_RELEASED : FLIGHT_UNSENT,
        .retain = flags & SAVED_RETAIN,
        .is_greeting = flags & SAVED_GREETING,
    };
    if (inbox->kind == INBOX_GROUP && flight.qos == 2) {
        struct session *member = session_numbered(restoration, reader_varint(reader));
        if (!member || !map_find(&member->subscriptions, map_key(inbox->subscriptions)) ||
            flight_find(&member->inbox, flight.id))
            return;
        flight.group = inbox;
        inbox = &member->inbox;
    }
    flight_add(inbox, flight);
}

static void read_inbox(const struct restoration *restoration, struct reader *reader,
                       struct inbox *inbox)
{
    read_lanes(reader, inbox);
    for (log_position position; (position = reader_varint(reader)) != LOG_START;)
        read_flight(restoration, reader, inbox, position);
    inbox->lanes[FETCH_READINGS].next = reader_varint(reader);
}

static void place_session(struct restoration *restoration, const struct log_record *record)
{
    struct session *session = session_numbered(restoration, record->session);
    struct reader reader = {.rest = record->payload};
    if (!session)
        return;
    reader_varint(&reader);
    session_set_credential(session, read_credential(session->broker, &reader, record->party));
    session->greetings.number = reader_varint(&reader);
    session->greetings.next = reader_varint(&reader);
    greeting_restore(session);
    read_inbox(restoration, &reader, &session->inbox);
    while (reader_has_more(&reader)) {
        struct subscription *replay = map_find(&session->subscriptions, reader_sized(&reader));
        read_lanes(&reader, replay ? replay->inbox : &(struct inbox){0});
    }
}

static void place_group(struct restoration *restoration, const struct log_record *record)
{
    struct inbox *group = inbox_find_group(restoration->broker, record->party, record->topic);
    if (group)
        read_inbox(restoration, &(struct reader){.rest = record->payload}, group);
}

static void build_all(struct restoration *restoration)
{
    static const struct {
        enum log_record_type type;
        void (*build)(struct restoration *restoration, const struct log_record *record);
    } steps[] = {
        {LOG_SESSION, build_session},   {LOG_SUBSCRIPTION, build_subscription},
        {LOG_PACKET_ID, build_receipt}, {LOG_SESSION, place_session},
        {LOG_SHARED, place_group},      {LOG_WILL, build_will},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        for (struct buffer *each = map_first(&restoration->latest); each; each = map_next(each)) {
            struct log_record record;
            if (map_key(each).data[0] == (char)steps[i].type &&
                log_record_unpack(&(struct reader){.rest = buffer_slice(each)}, &record))
                steps[i].build(restoration, &record);
        }
    }
}

/* Anyone may have been owed what damage has taken. Its next fetch will tell of the gap. */
static void step_to(struct restoration *restoration, log_position position)
{
    log_position from = restoration->delivered;
    if (log_distance(from, position) == 0)
        return;
    for (struct inbox *inbox = restoration->broker->inboxes; inbox; inbox = inbox->next) {
        struct lane *lane = &inbox->lanes[FETCH_MESSAGES];
        if (!lane->is_behind && lane->next < position)
            lane_rewind(lane, MAX(lane->next, from));
    }
}

static void deliver_again(void *context, const struct log_record *record)
{
    struct restoration *restoration = context;
    step_to(restoration, record->position);
    restoration->delivered = LOG_AFTER(record->position);
    const struct route *route =
        log_record_is_published(record) ? route_of_message(restoration->broker, record) : NULL;
    if (route)
        deliver(route, record);
}

static int deliver_all_again(struct restoration *restoration, const struct broker_past *past,
                             struct error *err)
{
    restoration->delivered = MAX(past->checkpoint, past->log.oldest);
    if (past->read(past->context, past->checkpoint, deliver_again, restoration, err) < 0)
        return -1;
    step_to(restoration, past->log.end);
    return 0;
}

/* Those that were connected at a crash have been absent since this start. */
static void start_clocks(struct broker *broker)
{
    struct session *next = NULL;
    for (struct session *session = map_first(&broker->sessions); session; session = next) {
        next = map_next(session);
        if (!session->left)
            inbox_note_change(&session->inbox, true);
        session_await(session, session->left ? session->left : broker->wall);
    }
}

static void settle(struct broker *broker)
{
    journal_forget_changes(broker);
    for (struct inbox *inbox = broker->inboxes; inbox; inbox = inbox->next)
        inbox_park(inbox);
    broker->feeds.buckets_end = closing_horizon(broker);
    session_end_orphans(broker);
    retained_sweep(broker);
    catch_up_note_overtaken(broker, false);
    start_clocks(broker);
}

int broker_restore(struct broker *broker, const struct broker_past *past, struct error *err)
{
    struct restoration restoration = {.broker = broker};
    broker->log = past->log;
    broker->statistics.started = broker->statistics.announced = broker->steady;
    /* From the clock too, so that the numbers of sessions which have been trimmed do not recur. */
    broker->serials = (uint64_t)MAX(broker->wall, 0);
    int result = past->read(past->context, past->checkpoint, read_state, &restoration, err);
    if (result == 0)
        build_all(&restoration);
    if (result == 0 && broker->status.subscriptions > 0)
        result = deliver_all_again(&restoration, past, err);
    if (result == 0)
        settle(broker);
    broker->status.needed = broker->journal.start = past->checkpoint;

    for (struct buffer *each = map_first(&restoration.latest); each; each = map_next(each))
        buffer_free(each);
    map_clear(&restoration.latest);
    map_clear(&restoration.sessions);
    buffer_free(&restoration.key);
    return result < 0 ? error_prefix(err, "cannot restore sessions and retained messages") : 0;
}
