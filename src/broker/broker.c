/* The events that concern the broker as a whole. */
#include "access/credential.h"
#include "access/party.h"
#include "access/policy/policy.h"
#include "base/clock.h"
#include "broker/internal.h"
#include "refine/stream.h"

#define TICK_INTERVAL (250 * MILLISECOND)
/* The wall clock may jump, so a deadline that is far off is looked at again this often. */
#define IDLE_TICK_INTERVAL MINUTE
#define IDLE_BUFFER_BYTES (4 * KIB)

struct broker *broker_new(const struct broker_options *options)
{
    struct broker *broker = memory_new(1, sizeof *broker);
    broker->options = *options;
    broker->subscriptions = topic_tree_new();
    broker->sleepers = topic_tree_new();
    broker->subscriptions_version = 1;
    broker->retained_topics = topic_tree_new();
    broker->next_deadline = NEVER;
    broker->headcount = headcount_new(broker);
    return broker;
}

void broker_free(struct broker *broker)
{
    for (struct session *session; (session = map_first(&broker->sessions));)
        session_free(session);
    for (struct seat *seat; (seat = map_first(&broker->seats.by_id));)
        seat_end(seat);
    retained_free_all(broker);
    inquiry_free_all(broker);
    sighting_free_all(broker);
    map_clear(&broker->peering.own_origins);
    headcount_free(broker->headcount);
    share_list_free(&broker->feeds.unannounced);
    route_forget_all(broker);
    map_clear(&broker->accounts);
    topic_tree_free(broker->subscriptions);
    topic_tree_free(broker->sleepers);
    topic_owners_free(broker->owners);
    free(broker->personal);
    snapshot_release(broker->snapshot);
    struct buffer *buffers[] = {&broker->journal.endings.bytes,
                                &broker->journal.room,
                                &broker->unposted.bytes,
                                &broker->peering.news,
                                &broker->key,
                                &broker->encoded,
                                &broker->incoming_properties,
                                &broker->outgoing_properties,
                                &broker->identifiers,
                                &broker->reasons};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    free(broker);
}

struct broker_status broker_status(const struct broker *broker)
{
    return broker->status;
}

void broker_configure(struct broker *broker, struct broker_settings settings)
{
    broker->settings = settings;
    login_close_invalid(broker);
}

void broker_set_time(struct broker *broker, int64_t wall, int64_t steady)
{
    int64_t then = broker->wall;
    broker->wall = wall;
    broker->steady = steady;
    review_follow_clock(broker, then);
    feed_follow_clock(broker, then);
    if (wall >= broker->next_expiry)
        login_close_invalid(broker);
}

void broker_set_snapshot(struct broker *broker, const struct snapshot *snapshot)
{
    struct snapshot *before = broker->snapshot;
    broker->snapshot = snapshot_retain(snapshot);
    bool has_other_parties = snapshot_differs(before, snapshot, &party_kind);
    if (has_other_parties) {
        topic_owners_free(broker->owners);
        broker->owners = topic_owners_new(snapshot);
        route_forget_all(broker);
        account_read_all_limits(broker);
        session_end_orphans(broker);
        retained_sweep(broker);
    }
    if (snapshot_differs(before, snapshot, &credential_kind))
        login_close_invalid(broker);
    if (has_other_parties || snapshot_differs(before, snapshot, &stream_kind) ||
        snapshot_differs(before, snapshot, &policy_kind))
        review_follow_snapshot(broker, before);
    if (snapshot_differs(before, snapshot, &share_kind))
        feed_follow_snapshot(broker, before);
    headcount_follow_snapshot(broker, before);
    snapshot_release(before);
}

bool broker_save(struct broker *broker)
{
    post_flush(broker);
    if (journal_flush(broker, &(struct error){0}) < 0)
        return false;
    output_seal_all(broker);
    journal_checkpoint(broker);
    return queue_length(&broker->unposted) == 0;
}

/* Once round the list: whoever still waits goes to its back. */
static void serve_expectant(struct broker *broker)
{
    size_t count = 0;
    for (const struct client *each = broker->expectant; each; each = each->next_expectant)
        count++;
    while (count-- > 0 && broker->expectant)
        client_follow_log(broker->expectant);
}

void broker_set_log(struct broker *broker, const struct log_status *log)
{
    bool is_trimmed = log->oldest > broker->log.oldest;
    log_position end = MAX(broker->log.end, log->end);
    broker->log = *log;
    broker->log.end = end;
    if (is_trimmed)
        catch_up_note_overtaken(broker, true);
    /* Before stalled publishers fill the log again. */
    broker_save(broker);
    serve_expectant(broker);
    if (log->state == LOG_FAILED)
        for (struct client *client = broker->expectant; client; client = client->next_expectant)
            client_close(client, MQTT_UNSPECIFIED_ERROR, "the hub cannot store messages");
}

static void release_if_idle(struct buffer *buffer)
{
    if (buffer->length == 0 && buffer->capacity > IDLE_BUFFER_BYTES)
        buffer_free(buffer);
}

static void tend_session(struct session *session)
{
    /* In case it was held back for the sake of memory, which no event of its own would end. */
    session_pump(session);
    release_if_idle(&session->inbox.flights.bytes);
    for (enum fetch_kind kind = 0; kind < FETCH_KINDS; kind++) {
        release_if_idle(&session->inbox.lanes[kind].waiting.bytes);
        for (struct subscription *each = session->aside; each; each = each->next_aside)
            release_if_idle(&each->inbox->lanes[kind].waiting.bytes);
    }
}

static void tend_client(struct client *client)
{
    bool is_overdue = client->patience && client->broker->steady - client->heard > client->patience;
    if (is_overdue && login_is_pending(client))
        client_close(client, MQTT_SERVER_UNAVAILABLE,
                     "too many passwords are waiting to be checked");
    /* A stalled client is silent because it is not being listened to. */
    if (is_overdue && !client->is_stalled)
        client_close(client, MQTT_KEEP_ALIVE_TIMEOUT,
                     client->state == CLIENT_NEW ? "it sent no CONNECT in time"
                                                 : "it was silent for longer than its keep-alive");
    if (client->state == CLIENT_CONNECTED)
        tend_session(client->session);
    release_if_idle(&client->input);
    release_if_idle(&client->output.bytes);
    release_if_idle(&client->acknowledgements.bytes);
    release_if_idle(&client->parcels.bytes);
    release_if_idle(&client->stamps.bytes);
}

void broker_tick(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next)
        tend_client(client);
    session_meet_deadlines(broker);
    seat_meet_deadlines(broker);
    statistics_announce_if_due(broker);
    journal_urge_lazy(broker);
    broker_save(broker);
    serve_expectant(broker); /* for those that are over their rate */
}

int64_t broker_tick_interval(const struct broker *broker)
{
    if (broker->clients || broker->journal.lazy)
        return TICK_INTERVAL;
    if (broker->next_deadline == NEVER)
        return NEVER;
    return MIN(MAX(broker->next_deadline - broker->wall, TICK_INTERVAL), IDLE_TICK_INTERVAL);
}

static struct client *furthest_behind(const struct broker *broker)
{
    struct client *found = NULL;
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->state != CLIENT_CLOSING &&
            (!found || queue_length(&client->output) > queue_length(&found->output)))
            found = client;
    return found;
}

bool broker_end_turn(struct broker *broker)
{
    struct client *client = NULL;
    for (size_t left = broker->backlog;
         left > BROKER_BACKLOG_MAX && (client = furthest_behind(broker));) {
        left -= queue_length(&client->output);
        client_close(client, MQTT_QUOTA_EXCEEDED, "it is the furthest behind, and memory is short");
    }
    bool has_searches = greeting_begin_turn(broker);
    broker_save(broker);
    bool was_cut_short = broker->turn_bytes > TURN_BYTES_MAX;
    broker->turn_bytes = 0;
    return was_cut_short || has_searches || broker->changed;
}

void broker_shut_down(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next)
        client_close(client, MQTT_SERVER_SHUTTING_DOWN, NULL);
    journal_urge_lazy(broker);
}

void broker_announce_readings(struct broker *broker, struct slice records)
{
    struct reader reader = {.rest = records};
    for (struct log_record reading; log_record_unpack(&reader, &reading);) {
        broker->readings_end = LOG_AFTER(reading.position);
        deliver(route_of_message(broker, &reading), &reading);
    }
}
