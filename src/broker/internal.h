/* The broker's state, shared by the files that make up broker.h and by no others. */
#pragma once

#include "access/rights.h"
#include "base/map.h"
#include "broker/broker.h"
#include "mqtt/packet.h"
#include "mqtt/topic_tree.h"

/* What may wait to be sent to one client. */
#define CLIENT_BACKLOG_MAX ((size_t)16 << 20)
/* And to all: past this, those furthest behind are closed at the end of the turn. */
#define BROKER_BACKLOG_MAX ((size_t)128 << 20)

/* Publishers wait for the next turn once this much output has been made in one. */
#define TURN_BYTES_MAX ((size_t)8 << 20)

/* Bytes that are taken from the front. */
struct queue {
    struct buffer bytes;
    size_t taken;
};

enum client_state {
    CLIENT_NEW, /* no CONNECT yet */
    CLIENT_CONNECTED,
    CLIENT_DRAINING, /* refused, but still owed PUBACKs for what it sent before */
    CLIENT_CLOSING,
};

/* What the specification calls a session: all that could outlive a connection. */
struct session {
    char *id;
    uint64_t caller;          /* see access/rights.h */
    struct map subscriptions; /* by filter */
    struct queue waiting;     /* QoS 1 packets for which the client's window has no room */
    uint64_t *in_flight;      /* a bit for each packet identifier; NULL until the first */
    uint32_t in_flight_count;
    uint16_t last_id;
};

struct subscription {
    struct client *client;
    struct topic_entry *entry;
    uint8_t qos;
    bool no_local;
    bool retain_as_published;
};

struct will {
    struct mqtt_message message; /* points into `bytes`, as does `client_id` */
    struct slice client_id;
    uint64_t caller;
    size_t size;
    struct will *prev, *next;
    char bytes[];
};

struct client {
    struct broker *broker;
    void *transport;
    enum client_state state;
    enum mqtt_version version;
    struct document *credential; /* NULL if anonymous */
    char *certified_name;
    struct session session;
    struct client **by_id; /* its entry in the broker's map */
    struct will *will;
    char *complaint;
    enum mqtt_reason closing_reason; /* while draining */

    int64_t patience; /* how long it may be silent; zero for ever */
    int64_t heard;
    uint32_t receive_maximum;
    uint32_t packet_maximum;

    struct buffer input; /* an incomplete packet, or all that came since it stalled */
    struct queue output;
    struct queue acknowledgements; /* that wait for the log */
    bool is_stalled;               /* its next PUBLISH waits for room in the log */

    size_t target_index; /* while a route is being worked out */
    uint64_t target_mark;

    bool is_changed, is_expectant;
    struct client *prev, *next;
    struct client *prev_changed, *next_changed;
    struct client *prev_expectant, *next_expectant;
};

struct broker {
    struct broker_options options;
    struct broker_settings settings;
    struct broker_status status;
    int64_t wall, steady;
    struct snapshot *snapshot;
    struct topic_owners *owners;

    struct client *clients;
    struct client *changed;
    struct client *expectant; /* those that wait for the log: stalled, or to be acknowledged */
    struct map by_id;         /* by caller and client identifier */
    uint64_t assigned_ids;
    size_t backlog;                /* of all clients */
    size_t turn_bytes;             /* added to it since the sockets were last written to */
    struct map subscription_bytes; /* by caller */
    log_position acknowledged;

    struct topic_tree *subscriptions;
    uint64_t subscriptions_version;
    struct map routes; /* by topic */
    size_t route_bytes;
    uint64_t target_marks;

    struct will *wills; /* that the log was too busy for */
    size_t will_bytes;
    struct buffer scratch;
};

static inline struct slice queue_front(const struct queue *queue)
{
    return slice_after(buffer_slice(&queue->bytes), queue->taken);
}

static inline size_t queue_length(const struct queue *queue)
{
    return queue->bytes.length - queue->taken;
}

/* client.c */
void queue_take(struct queue *queue, size_t count);
void client_mark_changed(struct client *client);
void client_send(struct client *client, const struct mqtt_packet *packet);
/* Tells the client why, where its version can. NULL `words` keep it from the operator. */
void client_close(struct client *client, enum mqtt_reason reason, const char *words);
/* The same, once the messages that it has had stored are acknowledged. */
void client_close_when_acknowledged(struct client *client, enum mqtt_reason reason,
                                    const char *words);
size_t client_backlog(const struct client *client);
void client_take_input(struct client *client);

/* connect.c */
void connect_handle(struct client *client, const struct mqtt_packet *packet);

/* publish.c */
/* False if the packet must be offered again, once the log has advanced or the turn has ended. */
bool publish_handle(struct client *client, const struct mqtt_packet *packet);
void publish_set_expectant(struct client *client, bool is_expectant);
void publish_acknowledge(struct client *client);
int publish_store(struct broker *broker, const struct mqtt_message *message, struct slice client_id,
                  uint64_t party, log_position *position, struct error *err);

/* will.c */
struct will *will_new(const struct mqtt_message *message, const struct session *session);
/* Takes the client's will, if it has one. */
void will_publish(struct client *client);
void will_retry_all(struct broker *broker);

/* subscribe.c */
void subscribe_handle(struct client *client, const struct mqtt_packet *packet);
void subscribe_remove_all(struct client *client);

/* route.c */

struct target {
    struct client *client;
    uint8_t qos;
    bool no_local;
    bool retain_as_published;
};

/* Whose a topic is, and who gets its messages. */
struct route {
    struct topic_owner owner;
    uint64_t version;
    struct target *targets;
    size_t count, capacity;
};

/* `owner` is given for the hub's own topics, else NULL. The result is valid until the next call.
 * A topic on which clients cannot publish has none. */
const struct route *route_find(struct broker *broker, struct slice topic,
                               const struct topic_owner *owner);
void route_forget_all(struct broker *broker);

/* deliver.c */
void deliver(const struct route *route, const struct mqtt_message *message,
             const struct client *sender);
void deliver_handle_puback(struct client *client, const struct mqtt_packet *packet);
