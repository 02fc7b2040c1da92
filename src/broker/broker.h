/* MQTT client state and routing. It is given bytes, the time and the log's progress, and leaves
 * bytes to be sent; it makes no system calls. One thread. */
#pragma once

#include "catalog/document.h"
#include "log/record.h"

#define BROKER_PACKET_MAX ((size_t)4 << 20)

struct broker;
struct client;

/* What can change while it runs. */
struct broker_settings {
    bool allows_anonymous;
    uint16_t keep_alive_max; /* seconds; zero for no limit */
};

struct broker_options {
    /* As log_append. */
    int (*store)(void *context, const struct log_record *record, log_position *position,
                 struct error *err);
    void *context;
};

struct broker_status {
    uint64_t clients;
    uint64_t stream_subscriptions; /* that could match $weir/stream/… */
    uint64_t received, refused;    /* messages logged, and not */
    uint64_t delivered, dropped;
};

/* Give it a snapshot before any client. */
struct broker *broker_new(const struct broker_options *options);
/* Every client must have been dropped. */
void broker_free(struct broker *broker);
struct broker_status broker_status(const struct broker *broker);

/* Events. */

/* Closes clients that the new settings would not have let in. */
void broker_configure(struct broker *broker, struct broker_settings settings);
void broker_set_time(struct broker *broker, int64_t wall, int64_t steady);
/* Closes clients whose credentials are gone. Keeps its own reference. */
void broker_set_snapshot(struct broker *broker, const struct snapshot *snapshot);
/* Acknowledges all before `end`, and tries again what the log was too busy for. */
void broker_log_advanced(struct broker *broker, log_position end);
/* What has not been acknowledged by now never will be. */
void broker_log_failed(struct broker *broker);
/* Closes clients that have been silent for too long. Call it about twice a second. */
void broker_tick(struct broker *broker);
/* Follows each writing of all output, and may close clients. If it returns true, publishers are
 * waiting for this, and broker_log_advanced must be called soon. */
bool broker_end_turn(struct broker *broker);
/* Closes every client. */
void broker_shut_down(struct broker *broker);
/* Delivers a message of the hub's own, which is not logged, to those who may see `party`'s. */
void broker_announce(struct broker *broker, uint64_t party, struct slice topic,
                     struct slice payload);

struct client *broker_accept(struct broker *broker, void *transport);
/* Its transport has verified a certificate with this name. Before its first bytes. */
void broker_vouch(struct client *client, const char *name);
void broker_receive(struct client *client, struct slice bytes);
/* The connection is gone. Publishes any will, and frees the client. */
void broker_drop(struct client *client);

/* Actions. */

/* What a connection should do now. */
struct client_needs {
    void *transport;
    struct slice output;
    bool wants_input;
    bool is_closing;       /* send what can be sent at once, then drop it */
    const char *complaint; /* if it is closing for a reason that the operator should hear */
    const char *name;      /* its client identifier, or "" */
};

/* Takes the next client whose needs have changed, or NULL. */
struct client *broker_next_changed(struct broker *broker);
struct client_needs broker_needs(const struct client *client);
/* The first `count` bytes of its output have been sent. */
void broker_sent(struct client *client, size_t count);
