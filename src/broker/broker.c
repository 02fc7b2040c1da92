/* The events that concern the broker as a whole. */
#include "access/credential.h"
#include "access/party.h"
#include "base/memory.h"
#include "broker/internal.h"

#include <utlist.h>

#define IDLE_BUFFER_BYTES (4 * KIB)

struct broker *broker_new(const struct broker_options *options)
{
    struct broker *broker = memory_new(1, sizeof *broker);
    broker->options = *options;
    broker->subscriptions = topic_tree_new();
    broker->subscriptions_version = 1;
    return broker;
}

void broker_free(struct broker *broker)
{
    while (broker->wills) {
        struct will *will = broker->wills;
        broker->wills = will->next;
        free(will);
    }
    route_forget_all(broker);
    map_clear(&broker->subscription_bytes);
    topic_tree_free(broker->subscriptions);
    topic_owners_free(broker->owners);
    snapshot_release(broker->snapshot);
    buffer_free(&broker->scratch);
    free(broker);
}

struct broker_status broker_status(const struct broker *broker)
{
    return broker->status;
}

void broker_configure(struct broker *broker, struct broker_settings settings)
{
    broker->settings = settings;
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->state != CLIENT_NEW && !client->credential && !settings.allows_anonymous)
            client_close(client, MQTT_NOT_AUTHORIZED, "the hub is no longer --anonymous");
}

void broker_set_time(struct broker *broker, int64_t wall, int64_t steady)
{
    broker->wall = wall;
    broker->steady = steady;
}

static bool shelf_changed(const struct snapshot *before, const struct snapshot *after,
                          const struct kind *kind)
{
    return !before || snapshot_shelf(before, kind)->version != snapshot_shelf(after, kind)->version;
}

static void close_revoked(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->credential &&
            !snapshot_find(broker->snapshot, &credential_kind, client->credential->name)) {
            free(client->will);
            client->will = NULL;
            client_close(client, MQTT_NOT_AUTHORIZED, "its credential is gone");
        }
}

void broker_set_snapshot(struct broker *broker, const struct snapshot *snapshot)
{
    struct snapshot *before = broker->snapshot;
    broker->snapshot = snapshot_retain(snapshot);
    if (shelf_changed(before, snapshot, &party_kind)) {
        topic_owners_free(broker->owners);
        broker->owners = topic_owners_new(snapshot);
        route_forget_all(broker);
    }
    if (shelf_changed(before, snapshot, &credential_kind))
        close_revoked(broker);
    snapshot_release(before);
}

void broker_log_advanced(struct broker *broker, log_position end)
{
    broker->acknowledged = end;
    will_retry_all(broker);
    /* Once round the list: whoever still waits goes to its back. */
    struct client *last = broker->expectant ? broker->expectant->prev_expectant : NULL;
    for (struct client *client = NULL; client != last;) {
        client = broker->expectant;
        publish_set_expectant(client, false);
        publish_acknowledge(client);
        if (client->is_stalled) {
            client->is_stalled = false;
            client->heard = broker->steady;
            client_mark_changed(client);
            client_take_input(client);
        }
        publish_set_expectant(client,
                              client->is_stalled || queue_length(&client->acknowledgements) > 0);
    }
}

void broker_log_failed(struct broker *broker)
{
    for (struct client *client = broker->expectant; client; client = client->next_expectant)
        client_close(client, MQTT_UNSPECIFIED_ERROR, "the hub cannot store messages");
}

static void release_if_idle(struct buffer *buffer)
{
    if (buffer->length == 0 && buffer->capacity > IDLE_BUFFER_BYTES)
        buffer_free(buffer);
}

void broker_tick(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next) {
        /* A stalled client is silent because it is not being listened to. */
        if (client->patience && !client->is_stalled &&
            broker->steady - client->heard > client->patience)
            client_close(client, MQTT_KEEP_ALIVE_TIMEOUT,
                         client->state == CLIENT_NEW
                             ? "it sent no CONNECT in time"
                             : "it was silent for longer than its keep-alive");
        release_if_idle(&client->input);
        release_if_idle(&client->output.bytes);
        release_if_idle(&client->session.waiting.bytes);
    }
}

static struct client *furthest_behind(const struct broker *broker)
{
    struct client *found = NULL;
    for (struct client *client = broker->clients; client; client = client->next)
        if (client->state != CLIENT_CLOSING &&
            (!found || client_backlog(client) > client_backlog(found)))
            found = client;
    return found;
}

bool broker_end_turn(struct broker *broker)
{
    struct client *client = NULL;
    for (size_t left = broker->backlog;
         left > BROKER_BACKLOG_MAX && (client = furthest_behind(broker));) {
        left -= client_backlog(client);
        client_close(client, MQTT_QUOTA_EXCEEDED, "it is the furthest behind, and memory is short");
    }
    bool was_cut_short = broker->turn_bytes > TURN_BYTES_MAX;
    broker->turn_bytes = 0;
    return was_cut_short;
}

void broker_shut_down(struct broker *broker)
{
    for (struct client *client = broker->clients; client; client = client->next)
        client_close(client, MQTT_SERVER_SHUTTING_DOWN, NULL);
}

void broker_announce(struct broker *broker, uint64_t party, struct slice topic,
                     struct slice payload)
{
    const struct route *route = route_find(broker, topic, &(struct topic_owner){.party = party});
    deliver(route, &(struct mqtt_message){.topic = topic, .payload = payload, .qos = 1}, NULL);
}
