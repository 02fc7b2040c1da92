/* The broker's state for links, and what the files that keep it offer the rest of the broker. */
#pragma once

#include "base/map.h"
#include "broker/peer/mark.h"
#include "broker/peer/peer.h"
#include "mqtt/packet.h"

struct entry;
struct session;
struct journal;
struct subscription;

struct peer {
    struct session *session;
    void *contact;
    struct buffer hello;
    struct peer_terms terms;
    struct peer_counts counts;
    bool is_hailed;
    struct buffer mark; /* of the message that is being sent, as a property */

    /* See wants.c. */
    struct map wants;
    struct topic_tree *want_tree;
    bool has_wants; /* on this connection */
    bool is_choosy; /* its last wants left out some of what it subscribes to */
};

struct peering {
    const struct peer_desk *desk; /* or NULL */
    struct map own_origins;
    struct map logbooks; /* by party: see sighting.c */
    uint64_t uses_version;
    struct buffer news;
};

/* peer.c */

/* What a CONNECT says of being a link's. */
struct peer_arrival {
    struct slice hello; /* `data` is NULL if it says nothing */
    struct peer_terms terms;
    struct buffer reply;
};

/* Closes the client if its hello will not do. */
bool peer_judge_arrival(struct client *client, const struct mqtt_packet *connect,
                        struct peer_arrival *arrival);
/* Before the client is attached. A session stays a peer, or not, as long as it lasts. */
void peer_welcome(struct session *session, const struct peer_arrival *arrival);
void peer_attend(struct peer *peer, bool is_connected);
void peer_note_subscriptions(struct session *session);
/* Before it is removed: what it is still owed goes to those that overlap it. */
void peer_bequeath(const struct subscription *subscription);
void peer_free(struct session *session);
void peer_describe(const struct peer *peer, struct log_record *session_record);
void peer_restore(struct session *session, const struct log_record *session_record);

/* traffic.c */

/* Sets the peer's `mark`, and holds the client's output until the message is on disk. */
void traffic_prepare(struct peer *peer, const struct log_record *message, bool is_greeting);
void traffic_note_reply(struct peer *peer, const struct mqtt_packet *reply);
void traffic_note_refusal(struct peer *peer, struct slice topic, const char *words);
/* For a message that has been admitted: gives it its origin. False if it has been taken before. */
bool traffic_admit(struct peer *peer, const struct mark *mark, struct log_record *message);
/* That has been stored. */
void traffic_note_taken(struct peer *peer, const struct log_record *message);
void traffic_hear(struct client *client, struct slice news);

/* wants.c */
bool wants_are_awaited(const struct peer *peer);
/* A retained message's deletion is always wanted, for the far end may hold that from before. */
bool wants_message(const struct peer *peer, struct slice topic, bool is_deletion);
/* For a retained one that it may have been greeted with already. */
bool wants_greeting(const struct peer *peer, struct slice topic);
/* It has a new subscription, which is to be greeted with all that is wanted. */
void wants_forget_greetings(struct peer *peer);
void wants_free(struct peer *peer);

/* sighting.c */

enum sighting {
    SIGHTING_FIRST,
    SIGHTING_REPEATED,
    SIGHTING_FORGOTTEN, /* it is too old to tell */
    SIGHTING_DISPUTED,  /* it is hearsay, and its name may have been given to another */
};

/* Both take a message with an `origin_hub`. */
enum sighting sighting_judge(struct broker *broker, const struct log_record *message);
void sighting_note(struct broker *broker, const struct log_record *message);
void sighting_restore(struct broker *broker, const struct log_record *record);
void sighting_each_entry(struct broker *broker,
                         void (*visit)(struct journal *journal, struct entry *entry));
void sighting_free_all(struct broker *broker);
