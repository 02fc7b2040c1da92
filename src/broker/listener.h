/* The event-loop thread: it owns the MQTT connections and the broker, and never waits for the
 * disk. Any thread may call these. */
#pragma once

#include "access/audit/audit.h"
#include "broker/broker.h"
#include "broker/forgetting.h"
#include "broker/peer/peer.h"
#include "broker/survey.h"
#include "broker/transport/acceptor.h"
#include "broker/unit_desk.h"
#include "catalog/catalog.h"
#include "log/log.h"
#include "refine/refinery.h"

struct listener;

/* What can change while it runs. It takes its own reference to the certificates. */
struct listener_settings {
    struct broker_settings broker;
    struct certificates *certificates; /* NULL if no socket has TLS */
};

struct listener_options {
    struct acceptor_options acceptor;
    struct listener_settings settings;
    struct log *log;
    struct catalog *catalog;
    struct audit *audit;
    struct lake *lake;
    struct refinery *refinery;
    int64_t log_age;
    /* Is kept at the position from which the log is needed to restore the broker. */
    _Atomic log_position *needed;
    const struct service *services;
    void *service_context;
    struct unit_desk units;
    const struct peer_desk *peers; /* may be NULL */
};

/* Restores the broker from the log. Blocks. */
struct listener *listener_start(const struct listener_options *options, struct error *err);
/* Acknowledges what has been received, once it is synced, and closes every connection. Blocks. */
void listener_stop(struct listener *listener);

/* They hold for every connection and packet that comes after the call. */
void listener_configure(struct listener *listener, struct listener_settings settings);

struct posting {
    uint64_t party;
    struct slice topic, payload;
};

/* Publishes one or more messages of the hub's own, in order and at QoS 1, and returns once they are
 * synced. After a failure some may have gone. ERROR_BUSY: the log had no room for some seconds. Not
 * once listener_stop has been called. */
int listener_post(struct listener *listener, const struct posting *postings, size_t count,
                  struct error *err);

/* The hub's one queue of them, which lives until listener_stop. */
struct alerts *listener_alerts(struct listener *listener);
/* Of its socket with these layers, or zero if it has none. */
int listener_port(const struct listener *listener, struct layers layers);
struct broker_status listener_status(struct listener *listener);
/* Waits for the loop to fill in the survey. Not once listener_stop has been called. */
void listener_survey(struct listener *listener, struct survey *survey);

typedef void errand_work(struct broker *broker, void *context);

/* Has the loop's thread do a short piece of work, in a turn of its own, and waits for that. The
 * work must not call the listener. Neither this nor the next two once listener_stop has been
 * called. */
void listener_run(struct listener *listener, errand_work *work, void *context);
/* Has it take another turn soon. It never blocks. */
void listener_wake(struct listener *listener);

/* This hub's end of one of its own links. */
struct link_end {
    int socket; /* which does not block */
    uint64_t party;
    const char *name;
    const struct sockaddr_storage *far_address; /* by which policies and the audit trail know it */
};

/* Takes the socket, on which a CONNECT must follow. Waits for the loop. */
void listener_adopt(struct listener *listener, const struct link_end *end);

/* An erasure takes these steps, and after a crash all of them again:
 *
 * 1. Withdraw the consents. That takes the readings out of feeds, queued ones too.
 * 2. Set `until` to the log's end, and call listener_forget.
 * 3. Redact the records that forgetting_covers, up to the log's end as it is by then, for copies
 *    can lie past `until`. Rewrite the lake.
 * 4. Call listener_purge.
 *
 * Both calls block. Neither may be made once listener_stop has been called. */

/* Forgets retained messages and wills, and waits for a checkpoint without them. No start then needs
 * an earlier record, so redacting one neither brings back an older retained message nor loses the
 * identifier of a QoS 2 exchange. Fails if the log cannot take the checkpoint. */
int listener_forget(struct listener *listener, struct forgetting *forgetting, struct error *err);
/* Drops the copies that wait for subscribers to a party's topics and streams, to be read again. A
 * client that does not take within two seconds what is already in its output is closed. */
void listener_purge(struct listener *listener, uint64_t party);
