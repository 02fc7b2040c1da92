/* The broker's part in an erasure. It hands out copies of what it keeps, for another thread to
 * judge, and is then told which to forget. */
#include "broker/internal.h"

#define COPIED_BYTES_MAX MIB

void broker_list_retained(const struct broker *broker, uint64_t party, struct queue *origins)
{
    for (struct retained *each = map_first(&broker->retained); each; each = map_next(each))
        if (each->party == party)
            buffer_append(&origins->bytes, &each->origin, sizeof each->origin);
}

void broker_copy_retained(const struct broker *broker, struct queue *origins, struct buffer *out)
{
    while (queue_length(origins) > 0 && out->length < COPIED_BYTES_MAX) {
        struct log_record message;
        if (retained_find(broker, *QUEUE_ITEMS(origins, log_position), &message)) {
            message.type = LOG_MESSAGE;
            log_record_pack(&message, out);
        }
        queue_take(origins, sizeof(log_position));
    }
}

static bool may_use_topics_of(uint64_t caller, uint64_t party)
{
    return rights_may_use(caller, (struct topic_owner){party, rights_is_admin(party)});
}

void broker_copy_wills(struct broker *broker, uint64_t party, struct buffer *out)
{
    for (struct session *each = map_first(&broker->sessions); each; each = map_next(each)) {
        if (!each->will || !may_use_topics_of(each->account->party, party))
            continue;
        struct log_record record;
        broker->journal.room.length = 0;
        describe_will(&each->will->entry, &record, &broker->journal.room);
        log_record_pack(&record, out);
    }
}

log_position broker_forget(struct broker *broker, const struct map *origins,
                           const struct map *wills)
{
    for (void *origin = map_first(origins); origin; origin = map_next(origin)) {
        struct retained *retained = map_find(&broker->retained, map_key(origin));
        if (retained)
            retained_remove(broker, retained);
    }
    for (struct session *each = map_first(&broker->sessions); each; each = map_next(each))
        if (each->will && map_find(wills, MAP_KEY(each->will->message.packet_id)))
            will_discard(each);
    broker->journal.demanded = broker->log.end;
    return broker->journal.demanded;
}

static void purge_inbox(struct inbox *inbox)
{
    lane_clear(&inbox->lanes[FETCH_POSITIONS]);
    catch_up_consider(&inbox->lanes[FETCH_POSITIONS]);
    lane_start_over(&inbox->lanes[FETCH_MESSAGES]);
    lane_start_over(&inbox->lanes[FETCH_READINGS]);
}

void broker_purge(struct broker *broker, uint64_t party)
{
    headcount_purge(broker, party);
    for (struct inbox *inbox = broker->inboxes; inbox; inbox = inbox->next)
        if (inbox_is_attended(inbox) && may_use_topics_of(inbox->party, party))
            purge_inbox(inbox);
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->session && may_use_topics_of(client->session->account->party, party))
            client->unpurged_end = client->sent + queue_length(&client->output);
}

/* Output that has been cut since may never reach the mark. */
static bool is_unpurged(const struct client *client)
{
    return client->sent < client->unpurged_end && queue_length(&client->output) > 0;
}

bool broker_is_purged(const struct broker *broker)
{
    for (const struct client *client = broker->clients; client; client = client->next)
        if (is_unpurged(client))
            return false;
    return true;
}

void broker_end_purge(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next) {
        if (is_unpurged(client))
            client_expel(client, MQTT_QUOTA_EXCEEDED,
                         "it is too slow, and what it has yet to be sent may have been erased");
        client->unpurged_end = 0;
    }
}
