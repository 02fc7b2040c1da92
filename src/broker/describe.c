/* Each kind of entry as a record, as in docs/storage-format.md. restore.c reads them. */
#include "broker/internal.h"

/* Lowers `cursor` to the oldest of the holder's flights that came through the lane. */
static log_position lower_cursor(const struct lane *lane, const struct inbox *holder,
                                 log_position cursor)
{
    const struct flight *flights = QUEUE_ITEMS(&holder->flights, struct flight);
    for (size_t i = 0; i < QUEUE_COUNT(&holder->flights, struct flight); i++)
        if (flights[i].is_reading && !flights[i].is_greeting &&
            flights[i].source == lane->inbox->serial &&
            flights[i].is_bucket == (lane->kind == FETCH_BUCKETS))
            cursor = MIN(cursor, flights[i].position);
    return cursor;
}

/* Readings and buckets are sent anew after a crash, from the first that is not acknowledged. */
static void write_unacknowledged(struct buffer *out, const struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    log_position cursor = lane_cursor(lane);
    if (inbox->session)
        cursor = lower_cursor(lane, &inbox->session->inbox, cursor);
    else
        for (const struct subscription *each = inbox->subscriptions; each; each = each->next)
            cursor = lower_cursor(lane, &each->session->inbox, cursor);
    buffer_append_varint(out, cursor);
}

static void write_lanes(struct buffer *out, const struct inbox *inbox)
{
    const struct lane *lane = &inbox->lanes[FETCH_MESSAGES];
    bool is_behind = lane->is_behind || queue_length(&lane->waiting) > 0;
    buffer_append_varint(out, lane_cursor(lane));
    buffer_append_byte(out,
                       (is_behind ? SAVED_BEHIND : 0) | (inbox->want_feeds > 0 ? SAVED_FEEDS : 0));
    if (inbox->want_feeds > 0) {
        write_unacknowledged(out, &inbox->lanes[FETCH_READINGS]);
        write_unacknowledged(out, &inbox->lanes[FETCH_BUCKETS]);
    }
}

/* Writes those of `holder`'s flights that came through `group`, which may be NULL. */
static void write_flights(struct buffer *out, const struct inbox *holder, const struct inbox *group)
{
    const struct flight *flights = QUEUE_ITEMS(&holder->flights, struct flight);
    for (size_t i = 0; i < QUEUE_COUNT(&holder->flights, struct flight); i++) {
        const struct flight *flight = &flights[i];
        if (flight->group != group || (flight->is_reading && !flight->is_greeting))
            continue;
        buffer_append_varint(out, flight->position);
        buffer_append_byte(out, flight->qos | (flight->retain ? SAVED_RETAIN : 0) |
                                    (flight->is_greeting ? SAVED_GREETING : 0) |
                                    (flight->is_reading ? SAVED_READING : 0) |
                                    (flight->state == FLIGHT_RELEASED ? SAVED_RELEASED : 0));
        buffer_append_varint(out, flight->is_reading ? flight->source : flight->id);
        if (group && flight->qos == 2)
            buffer_append_varint(out, holder->session->number);
    }
}

static void write_inbox(struct buffer *out, const struct inbox *inbox)
{
    write_lanes(out, inbox);
    write_flights(out, inbox, NULL);
    if (inbox->kind == INBOX_GROUP)
        for (const struct subscription *each = inbox->subscriptions; each; each = each->next)
            write_flights(out, &each->session->inbox, inbox);
    buffer_append_varint(out, LOG_START);
    write_unacknowledged(out, &inbox->lanes[FETCH_READINGS]);
}

static void write_credential(struct buffer *out, const struct session *session)
{
    buffer_append_sized(out, slice_of(session->credential ? session->credential->name : ""));
}

void describe_session(struct entry *entry, struct log_record *record, struct buffer *room)
{
    const struct session *session = CONTAINER_OF(entry, struct session, entry);
    buffer_append_varint(room, session->expiry);
    write_credential(room, session);
    buffer_append_varint(room, session->greetings.number);
    buffer_append_varint(room, session->greetings.next);
    write_inbox(room, &session->inbox);
    for (const struct subscription *each = session->aside; each; each = each->next_aside) {
        if (each->inbox->kind == INBOX_REPLAY) {
            buffer_append_sized(room, map_key(each));
            write_lanes(room, each->inbox);
        }
    }
    *record = (struct log_record){
        .type = LOG_SESSION,
        .session = session->number,
        .party = session->account->party,
        .client = session->id,
        .topic = session->realm,
        .time = session->client ? 0 : session->left,
        .packet_id = session->last_id,
        .payload = buffer_slice(room),
    };
    if (session->peer)
        peer_describe(session->peer, record);
}

void describe_receipts(struct entry *entry, struct log_record *record, struct buffer *room)
{
    (void)room;
    const struct session *session = CONTAINER_OF(entry, struct session, receipts_entry);
    *record = (struct log_record){LOG_PACKET_ID, .session = session->number,
                                  .payload = buffer_slice(&session->receipts)};
}

void describe_subscription(struct entry *entry, struct log_record *record, struct buffer *room)
{
    const struct subscription *subscription = CONTAINER_OF(entry, struct subscription, entry);
    buffer_append_byte(room, subscription->no_local);
    buffer_append_varint(room, subscription->identifier);
    buffer_append_varint(room, subscription->qos == 0 ? subscription->end : LOG_START);
    buffer_append_varint(room, subscription->greeting_number);
    buffer_append_varint(room, subscription->greeting_due);
    buffer_append_varint(room, (uint64_t)subscription->began);
    *record = (struct log_record){
        .type = LOG_SUBSCRIPTION,
        .session = subscription->session->number,
        .topic = map_key(subscription),
        .qos = subscription->qos,
        .retain = subscription->retain_as_published,
        .reference = subscription->start,
        .time = subscription->inbox->since,
        .payload = buffer_slice(room),
    };
}

void describe_will(struct entry *entry, struct log_record *record, struct buffer *room)
{
    const struct will *will = CONTAINER_OF(entry, struct will, entry);
    write_credential(room, will->session);
    buffer_append_slice(room, will->message.payload);
    *record = will->message;
    record->type = LOG_WILL;
    record->session = will->session->number;
    record->party = will->session->account->party;
    record->client = will->session->id;
    record->payload = buffer_slice(room);
}

void describe_group(struct entry *entry, struct log_record *record, struct buffer *room)
{
    const struct inbox *group = CONTAINER_OF(entry, struct inbox, entry);
    write_inbox(room, group);
    *record =
        (struct log_record){LOG_SHARED, .party = group->party,
                            .topic = map_key(group->subscriptions), .payload = buffer_slice(room)};
}

void describe_retained(struct entry *entry, struct log_record *record, struct buffer *room)
{
    (void)room;
    *record = retained_message(CONTAINER_OF(entry, struct retained, entry));
    record->type = LOG_RETAINED;
    record->reference = record->position;
    record->packet_id = record->session = 0;
}
