/* Peers: the sessions that are an end of a link. One is queued every message, whatever its QoS, and
 * sent only what the far end wants. What it brings is taken once, by however many ways it comes.
 * The broker's thread only. */
#pragma once

#include "broker/broker.h"

/* The user property of a CONNECT that makes its session a peer, and of the CONNACK that agrees. */
#define PEER_HELLO_PROPERTY "weir-link"
/* For news that has no message to ride on. It is the payload, at QoS 0, and there is no mark. */
#define PEER_NEWS_TOPIC "$weir/link"
/* It leaves room for a mark, news and a prefix. */
#define PEER_PACKET_MAX (BROKER_PACKET_MAX + ((size_t)128 << 10))

struct peer;

/* The messages that a hub has logged from one start on have one origin. So a copy of a data
 * directory, or one that has lost its newest records, names no two messages alike. */
struct era {
    log_position start;
    uint64_t origin;
};

struct peer_terms {
    bool is_broker; /* the far end is no Weir: it wants all, and counts as a client */
    bool takes_personal;
};

/* The network, as the broker knows it. None of these may block, and only the last two may call
 * functions that change the broker. */
struct peer_desk {
    /* Judges a CONNECT's hello, and appends the one for its CONNACK. */
    int (*greet)(void *context, struct slice hello, struct peer_terms *terms, struct buffer *reply,
                 struct error *err);
    /* Returns the `contact` that the next five are given. */
    void *(*open)(void *context, struct peer *peer);
    void (*attend)(void *contact, bool is_connected);
    void (*resubscribe)(void *contact);
    void (*close)(void *contact);
    /* A failure closes the connection. */
    int (*hear)(void *contact, struct slice news, struct error *err);
    /* After peer_hail: appends what is to ride on a message, up to MARK_NEWS_MAX. */
    void (*board)(void *contact, struct buffer *news);
    /* The listener calls these: once it has restored the broker and for each later snapshot; and
     * after each turn. The second returns the steady time by which it wants another, or NEVER. */
    void (*follow)(void *context, struct broker *broker, const struct snapshot *snapshot);
    int64_t (*tend)(void *context, int64_t wall, int64_t steady);
    void *context;
    const struct era *eras; /* oldest first; at least one */
    size_t era_count;
};

/* Before broker_restore. Without one, a hello is ignored. */
void broker_set_peer_desk(struct broker *broker, const struct peer_desk *desk);

/* One of this hub's own links. */
struct own_link {
    uint64_t party;
    const char *name;
    struct slice filters; /* of what it sends, each as by buffer_append_sized */
    bool takes_personal;
};

/* Makes its peer, or brings that up to date, so that it is owed messages from now on. */
struct peer *broker_keep_link(struct broker *broker, const struct own_link *link);
/* Before its first bytes: it is that link's, and needs no credential. */
void broker_vouch_for_link(struct client *client, uint64_t party, const char *name);
/* Closes any connection, and forgets the session. */
void peer_end(struct peer *peer);

struct peer_counts {
    uint64_t sent, declined;              /* by the far end's acknowledgements */
    uint64_t received, repeated, refused; /* by this end's */
    uint64_t gaps, far_gaps;              /* that this end has met, and the other */
    int64_t delay;                        /* of the last that was received, since its first hub */
    char problem[320];                    /* the last refusal or gap, or "" */
    int64_t problem_time;
};

/* Valid until the broker next changes. */
struct peer_facts {
    uint64_t number, party;
    struct slice id;                   /* its client's, or its own link's name */
    struct slice hello;                /* the latest; empty if there has been none */
    const struct document *credential; /* NULL if it is anonymous, gone, or an own link's */
    struct peer_terms terms;
    bool is_own, is_connected;
    bool is_welcome; /* its credential would still let it in */
    int64_t left;    /* zero while it is connected */
    const char *address;
    const struct peer_counts *counts; /* since this hub started */
};

struct peer_facts peer_facts(const struct peer *peer);
/* Appends the filters of its subscriptions, as by buffer_append_sized. */
void peer_list_filters(const struct peer *peer, struct buffer *out);

/* What it is owed from the log. The positions are UINT64_MAX where there is nothing. */
struct peer_backlog {
    size_t unacknowledged;
    log_position oldest;
    log_position unsent; /* those from here on that match come on top */
};

struct peer_backlog peer_backlog(const struct peer *peer);

/* What the far end has a use for, as by buffer_append_sized. On each connection, nothing is sent
 * until this has been called. */
void peer_set_wants(struct peer *peer, struct slice filters);
/* Messages that were owed to it, or by its far end, are no longer in the log. */
void peer_note_gap(struct peer *peer, bool is_far);
/* There is news for the next message to take along. */
void peer_hail(struct peer *peer);
/* Whether it is connected, and keeping up with its news. */
bool peer_has_room(const struct peer *peer);
void peer_send_news(struct peer *peer, struct slice news);

/* Visits each subscription to ordinary topics that is not another hub's. */
void broker_each_use(const struct broker *broker,
                     void (*visit)(void *context, uint64_t party, struct slice filter),
                     void *context);
/* Changes whenever those do. */
uint64_t broker_uses_version(const struct broker *broker);
