/* Each kind of entry as a record, as in docs/storage-format.md. restore.c reads them. */
#include "broker/internal.h"

static void write_lane(struct buffer *out, const struct lane *lane)
{
    buffer_append_varint(out, lane_cursor(lane));
    buffer_append_byte(out, lane->is_behind || queue_length(&lane->waiting) > 0);
}

/* Writes those of `holder`'s flights that came through `group`, which may be NULL. Readings are
 * sent anew after a crash, so those only lower *readings. */
static void write_flights(struct buffer *out, const struct inbox *holder, const struct inbox *group,
                          log_position *readings)
{
    const struct flight *flights = QUEUE_ITEMS(&holder->flights, struct flight);
    for (size_t i = 0; i < QUEUE_COUNT(&holder->flights, struct flight); i++) {
        const struct flight *flight = &flights[i];
        if (flight->group != group)
            continue;
        if (flight->is_reading) {
            *readings = MIN(*readings, flight->position);
            continue;
        }
        buffer_append_varint(out, flight->position);
        buffer_append_byte(out, flight->qos | (flight->retain ? SAVED_RETAIN : 0) |
                                    (flight->is_greeting ? SAVED_GREETING : 0) |
                                    (flight->state == FLIGHT_RELEASED ? SAVED_RELEASED : 0));
        buffer_append_varint(out, flight->id);
        if (group && flight->qos == 2)
            buffer_append_varint(out, holder->session->number);
    }
}

static void write_inbox(struct buffer *out, const struct inbox *inbox)
{
    log_position readings = lane_cursor(&inbox->lanes[FETCH_READINGS]);
    write_lane(out, &inbox->lanes[FETCH_MESSAGES]);
    write_flights(out, inbox, NULL, &readings);
    if (inbox->kind == INBOX_GROUP)
        for (const struct subscription *each = inbox->subscriptions; each; each = each->next)
            write_flights(out, &each->session->inbox, inbox, &readings);
    buffer_append_varint(out, LOG_START);
    buffer_append_varint(out, readings);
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
            write_lane(room, &each->inbox->lanes[FETCH_MESSAGES]);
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
