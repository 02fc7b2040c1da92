/* MQTT client state and routing. It is given bytes, the time and the log's progress, and leaves
 * bytes to be sent; it makes no system calls. One thread. */
#pragma once

#include "access/audit/audit.h"
#include "base/queue.h"
#include "broker/fetch.h"
#include "broker/inquiry.h"
#include "broker/unit_desk.h"
#include "catalog/document.h"
#include "log/log.h"

#define BROKER_PACKET_MAX ((size_t)4 << 20)
#define BROKER_WATCH_PREFIX "$weir/watch/"

struct alerts;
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
    /* Tells the operator of something that closes no connection. */
    void (*warn)(void *context, const char *words);
    /* As audit_record, and whether audit_check_room succeeds. */
    void (*audit)(void *context, const struct audit_entry *entry);
    bool (*can_audit)(void *context);
    void *context;
    struct alerts *alerts; /* may be NULL */
    /* How long a checkpoint may be put off because little has been logged since the last. */
    int64_t checkpoint_patience;
};

struct broker_status {
    uint64_t clients;                  /* open connections */
    uint64_t connected, connected_max; /* of those, the ones that have logged in */
    uint64_t sessions, subscriptions, retained;
    uint64_t stream_subscriptions; /* of connected clients, that could match $weir/stream/… */
    uint64_t readership_version;   /* changes when broker_readership may have */
    uint64_t renderings;           /* of rows for feeds; the listener fills it in */
    uint64_t received, refused;    /* messages logged, and not */
    uint64_t delivered, dropped;
    uint64_t gaps;
    uint64_t packets_received, packets_sent, bytes_received, bytes_sent;
    log_position needed;  /* the log from here on holds all of the broker's state */
    log_position awaited; /* a link stands still until all before this is synced */
};

struct broker *broker_new(const struct broker_options *options);
/* Every client must have been dropped, and all that was taken from it handed back. */
void broker_free(struct broker *broker);
struct broker_status broker_status(const struct broker *broker);

typedef void broker_visit(void *context, const struct log_record *record);

/* The log as a start finds it. */
struct broker_past {
    struct log_status log;
    log_position checkpoint; /* the `reference` of its last LOG_CHECKPOINT, or LOG_START */
    /* Visits each record from `from` on. */
    int (*read)(void *context, log_position from, broker_visit *visit, void *visit_context,
                struct error *err);
    void *context;
};

/* Once, after the time, the settings and a snapshot have been given, and before any client. */
int broker_restore(struct broker *broker, const struct broker_past *past, struct error *err);

/* Events. */

/* Closes clients that the new settings would not have let in. */
void broker_configure(struct broker *broker, struct broker_settings settings);
/* The table must outlive the broker. */
void broker_set_services(struct broker *broker, const struct service *services);
/* Before any client. Without one, no unit can register. */
void broker_set_desk(struct broker *broker, struct unit_desk desk);
void broker_set_time(struct broker *broker, int64_t wall, int64_t steady);
/* Closes clients whose credentials are gone. Keeps its own reference. */
void broker_set_snapshot(struct broker *broker, const struct snapshot *snapshot);
/* Acknowledges what now may be, and tries again what the log was too busy for. */
void broker_set_log(struct broker *broker, const struct log_status *log);
/* Does what is due by the clock. */
void broker_tick(struct broker *broker);
/* How long after the last tick the next is due, or NEVER. */
int64_t broker_tick_interval(const struct broker *broker);
/* Appends changed state to the log. Returns false if the log could not take it all. */
bool broker_save(struct broker *broker);
/* Follows each writing of all output; may close clients, and saves. If it returns true, there is
 * more to do at once: broker_set_log must be called soon, in a turn of its own. */
bool broker_end_turn(struct broker *broker);
/* Closes every client. */
void broker_shut_down(struct broker *broker);
/* Delivers checked readings: packed records, in the order of their positions. */
void broker_announce_readings(struct broker *broker, struct slice records);
/* Stores and delivers a message to a party, on a topic of the hub's own, at QoS 1. Fails as
 * log_append does. */
int broker_post(struct broker *broker, uint64_t party, struct slice topic, struct slice payload,
                log_position *position, struct error *err);
/* To the unit that the desk knows by that number, if it still listens. Not from within the desk. */
void broker_send_task(struct broker *broker, uint64_t number, struct slice payload);
/* Stores a reading, or stores and delivers a message of the hub's own, before the turn ends or once
 * the log has room. False if too much is waiting for that. */
bool broker_post_later(struct broker *broker, const struct log_record *record);
/* Appends, for each retained message that matches, its party as a varint and its sized topic. */
void broker_list_retained_topics(const struct broker *broker, struct slice filter,
                                 struct buffer *out);

/* Adds those that are connected and listen to feeds. Only their readings need be announced. */
void broker_readership(const struct broker *broker, struct readership *out);

/* Erasure, in the steps that listener_forget and listener_purge take. */

/* Appends the positions of the messages that are retained on a party's topics. */
void broker_list_retained(const struct broker *broker, uint64_t party, struct queue *origins);
/* Takes some of those, and packs the messages that are retained still. */
void broker_copy_retained(const struct broker *broker, struct queue *origins, struct buffer *out);
/* Packs the LOG_WILL of each will that could be on its topics. */
void broker_copy_wills(struct broker *broker, uint64_t party, struct buffer *out);
/* The keys are positions, and the wills' `packet_id`. It demands a checkpoint: once the status's
 * `needed` has reached the result, no start will read a record from before this call. */
log_position broker_forget(struct broker *broker, const struct map *origins,
                           const struct map *wills);
/* All that was read from the log or the lake for those who may use a party's topics is read again.
 * What is in their output cannot be, so it has to be sent, or else they are closed at the end. */
void broker_purge(struct broker *broker, uint64_t party);
bool broker_is_purged(const struct broker *broker);
void broker_end_purge(struct broker *broker);

/* `address` is the peer's, as HOST:PORT. */
struct client *broker_accept(struct broker *broker, void *transport, const char *address);
/* Its transport has verified a certificate with this name. Before its first bytes. */
void broker_vouch(struct client *client, const char *name);
/* Tells the audit trail why it may not be connected. The words must quote nothing that it sent. */
void broker_record_refusal(const struct client *client, const char *words);
void broker_receive(struct client *client, struct slice bytes);
/* The connection is gone. Frees the client. */
void broker_drop(struct client *client);

/* Actions. */

/* What a connection should do now. */
struct client_needs {
    void *transport;
    struct slice output;
    bool wants_input;
    bool is_closing;             /* send what can be sent at once, then drop it */
    const char *complaint;       /* if it is closing for a reason that the operator should hear */
    const char *name, *username; /* from its CONNECT, or "" */
};

/* Takes the next client whose needs have changed, or NULL. */
struct client *broker_next_changed(struct broker *broker);
struct client_needs broker_needs(const struct client *client);
/* The first `count` bytes of its output have been sent. */
void broker_sent(struct client *client, size_t count);
/* Takes the messages of feeds out of its output, which is going where they cannot be recalled. */
void broker_withhold_feeds(struct client *client);

/* Takes the next fetch that is wanted, or NULL. Each must be handed back. */
struct fetch *broker_next_fetch(struct broker *broker);
void broker_fetched(struct broker *broker, struct fetch *fetch);
/* Hands one back that will not be answered, because the hub is stopping. */
void broker_abandon_fetch(struct broker *broker, struct fetch *fetch);

/* A password that takes too long to check for the broker's thread. */
struct password_check {
    struct document *credential;
    struct buffer password;
    bool matches; /* for another thread to set */

    struct client *client; /* the broker's alone, as is the rest; NULL once it has gone */
    enum {
        PASSWORD_QUEUED,
        PASSWORD_RUNNING,
        PASSWORD_DONE
    } state;
    struct password_check *prev, *next;
};

/* Takes the next, or NULL. Each must be handed back. */
struct password_check *broker_next_password_check(struct broker *broker);
void broker_password_checked(struct broker *broker, struct password_check *check);

/* Takes the next that is to be served, or NULL. Each must be handed back, and broker_set_log
 * called after that, for the clients that have waited. */
struct inquiry *broker_next_inquiry(struct broker *broker);
void broker_inquiry_served(struct broker *broker, struct inquiry *inquiry);
