/* The broker's state, shared by the files that make up broker.h and by no others.
 * docs/architecture.md tells how the parts work together. */
#pragma once

#include "access/rights.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/socket.h"
#include "broker/broker.h"
#include "broker/headcount/hooks.h"
#include "broker/peer/state.h"
#include "mqtt/packet.h"
#include "mqtt/topic_tree.h"

#include <utlist.h>

/* For a list that an item is in or not, by its members prev_<name> and next_<name>. */
#define ENLIST(head, item, name)                              \
    do {                                                      \
        if (!(item)->prev_##name)                             \
            DL_APPEND2(head, item, prev_##name, next_##name); \
    } while (0)
#define DELIST(head, item, name)                              \
    do {                                                      \
        if ((item)->prev_##name)                              \
            DL_DELETE2(head, item, prev_##name, next_##name); \
        (item)->prev_##name = NULL;                           \
    } while (0)

/* What a party's clients hold, and may. Anonymous clients have one of their own. */
struct account {
    uint64_t party;
    const char *name; /* the snapshot's; NULL for anonymous clients, or if it is gone */
    bool is_gone;
    int64_t connections_max, messages_per_second; /* zero for no limit */
    int64_t connections;
    int64_t paid_until;         /* in steady nanoseconds: each message moves it on */
    int64_t entries_paid_until; /* for the audit trail, in microseconds */
    size_t kept_sessions;
    size_t open_inquiries;
    size_t seats;
    size_t subscription_bytes;
    size_t retained_bytes, retained_levels;
};

/* A piece of state that outlives a crash, as a record in the log. */
struct entry {
    /* Fills in the record, whose payload may be put in `room`. */
    void (*describe)(struct entry *entry, struct log_record *record, struct buffer *room);
    log_position position; /* of its latest record, or LOG_START */
    struct entry **list;   /* the journal's list that it is in, or NULL */
    struct entry *prev, *next;
};

struct journal {
    struct queue endings;   /* packed records of state that is no more */
    struct entry *urgent;   /* to be written before the turn ends */
    struct entry *lazy;     /* to be written at the next tick */
    struct entry *uncopied; /* to be written for the checkpoint */
    struct buffer room;
    log_position demanded; /* a checkpoint that starts no earlier is due at once */

    /* The latest checkpoint. */
    bool is_copying;
    log_position start, end; /* `end` follows its last record */
    int64_t began;
    uint64_t log_bytes_before, copied_bytes, copied_records;
};

/* A message at QoS 1 or 2 that a subscriber has not yet acknowledged. Its content is in the log. */
struct flight {
    log_position position;
    struct inbox *group; /* that it came through, or NULL */
    uint16_t id;
    uint8_t qos;
    uint8_t state;
    bool retain;
    bool is_greeting;
    /* A position does not name one reading or bucket, so those are never sent again as flights. */
    bool is_reading, is_bucket;
    uint64_t source; /* the serial of the inbox that it came through, or its greeting's number */
};

enum flight_state {
    FLIGHT_UNSENT,    /* must be fetched and sent again */
    FLIGHT_PUBLISHED, /* awaits PUBACK or PUBREC */
    FLIGHT_RELEASED,  /* awaits PUBCOMP */
};

/* An inbox's place in one source of messages. A live lane is given each message as it comes. One
 * that is behind is only a position, from which messages are fetched as they can be taken.
 *
 * What it owes is `waiting`, and then if it is behind, all that matches from `next` on. While it is
 * live, `next` stands still, and only keeps out live messages that its last fetch already had. It
 * becomes live when a fetch has reached both the end of the log as it was asked and `skipped_end`.
 */
struct lane {
    struct inbox *inbox;
    enum fetch_kind kind;
    bool is_behind;
    log_position next;        /* all before this has been fetched or given to it */
    log_position last;        /* of the last live message that it took */
    log_position skipped_end; /* after the last live message that it missed by being behind */
    log_position gap_end;     /* of the last gap that was reported; LOG_START for none */
    struct queue waiting;     /* packed records for which there is no room yet */
    struct fetch *fetch;
    struct lane *prev_hungry, *next_hungry;
};

enum inbox_kind {
    INBOX_SESSION, /* of a session's ordinary subscriptions, which get one copy between them */
    INBOX_REPLAY,  /* of one $replay subscription */
    INBOX_GROUP,   /* of the members of a $share group, one of whom gets each message */
};

/* The messages that are owed to some subscriptions. */
struct inbox {
    struct broker *broker;
    enum inbox_kind kind;
    uint64_t serial;
    struct session *session; /* NULL for a group */
    uint64_t party;
    struct subscription *subscriptions;
    size_t attended;      /* how many of them are a connected client's */
    size_t kept;          /* a kept session's */
    size_t want_readings; /* could match $weir/stream/… or a feed */
    size_t want_feeds;
    int64_t since; /* for a replay */
    size_t turn;   /* of a group's members */

    struct lane lanes[FETCH_KINDS];
    /* A session's flights, oldest first; or those that a group's members have left unfinished. */
    struct queue flights;
    size_t unsent;
    size_t lent; /* of its members' flights, how many are a group's */

    struct entry entry; /* a group's; the others are saved with their session */
    struct inbox *prev, *next;
};

/* Those of its session's that one subscription uses: see listening.c. */
struct listenings {
    struct listening **each;
    size_t count, capacity;
    bool are_shared;
};

struct subscription {
    struct session *session; /* whose map has it, by all that its client asked for */
    struct inbox *inbox;
    struct slice filter;       /* without any $share/… or $replay/… before it */
    struct topic_entry *place; /* among the broker's subscriptions, or its sleepers */
    bool is_asleep;            /* see route.c */
    uint8_t qos;
    bool no_local;
    bool retain_as_published;
    uint32_t identifier;
    /* Of the messages in the log, those between these are owed to it. At QoS 0 none is. */
    log_position start, end;
    int64_t began;             /* when it was made, or came back at QoS 0 */
    uint64_t greeting_number;  /* zero if it never asked for retained messages */
    log_position greeting_due; /* the end of the log when it last did */
    size_t alerted;            /* of the accesses that it amounts to, when it was last judged */
    struct listenings listenings;
    struct entry entry;
    struct subscription *prev, *next;             /* in its inbox */
    struct subscription *prev_aside, *next_aside; /* in its session, if the inbox is another */
    struct subscription *prev_ungreeted, *next_ungreeted;
    struct subscription *prev_attending, *next_attending;
};

struct will {
    struct session *session;
    uint32_t delay;            /* seconds */
    struct log_record message; /* points into `bytes` */
    struct buffer bytes;
    char address[SOCKET_ADDRESS_SIZE]; /* of its client; empty after a restart */
    struct entry entry;
};

struct retained {
    log_position origin; /* of the message that set it, which names it even once that is trimmed */
    uint64_t party;
    uint8_t qos;
    struct topic_entry *place;
    struct entry entry;
    size_t length;
    char bytes[]; /* its encoded record */
};

/* How far a session has got with the retained messages that its new subscriptions are owed. */
struct greetings {
    struct subscription *waiting; /* in the order of their numbers */
    uint64_t asked;               /* the last number that was given out */
    uint64_t number;              /* of the last greeting that was begun */
    log_position next;            /* of that one, all before this has been sent */
    struct queue batch;           /* the next positions */
    bool is_last_batch;
    uint64_t repeated; /* the number of the last that had to be asked for again */
};

/* All that can outlive a connection. It is kept, and so saved, if its expiry is not zero. */
struct session {
    struct broker *broker;
    struct account *account;
    uint64_t number;             /* names it in the log */
    struct slice realm, id;      /* in its key; see session_realm */
    uint32_t expiry;             /* seconds; UINT32_MAX for never */
    struct client *client;       /* NULL while it is absent */
    int64_t left;                /* when it became so */
    struct document *credential; /* its latest client's; NULL if anonymous, or if that is gone */
    struct will *will;
    struct peer *peer;     /* NULL unless it is an end of a link */
    struct demand *demand; /* the headcount's */

    struct map subscriptions;
    struct map listenings;
    struct subscription *aside;
    struct inbox inbox;
    struct greetings greetings;
    bool uses_no_local;
    uint16_t last_id;
    bool ids_have_wrapped;  /* so a new one may be in flight already */
    struct buffer receipts; /* sorted identifiers of its QoS 2 messages that await PUBREL */

    struct entry entry, receipts_entry;
    struct session *prev_timed, *next_timed;
    struct session *prev_unsearched, *next_unsearched;
};

enum client_state {
    CLIENT_NEW, /* no CONNECT yet */
    CLIENT_CONNECTED,
    CLIENT_DRAINING, /* refused, but still owed replies for what it sent before */
    CLIENT_CLOSING,
};

struct client {
    struct broker *broker;
    uint64_t number;
    void *transport;
    char address[SOCKET_ADDRESS_SIZE];
    enum client_state state;
    enum mqtt_version version;
    char *id, *username; /* NULL before CONNECT */
    char *certified_name;
    struct password_check *password_check;
    struct inquiry *inquiry;     /* for which its next packet waits */
    struct supply *supply;       /* the headcount's */
    struct seat *seats;          /* whose registrar it is */
    struct document *credential; /* NULL if anonymous */
    struct session *session;     /* NULL before CONNECT, and once another has taken it over */
    char *complaint;
    enum mqtt_reason closing_reason; /* while draining */
    bool is_bridge;
    bool is_peer;
    bool has_secret_id; /* it is also its password */
    bool has_warned;
    bool is_witnessed; /* the audit trail has why it is closing */
    size_t alerted;    /* as in a subscription */

    int64_t patience; /* how long it may be silent; zero for ever */
    int64_t heard;
    uint32_t receive_maximum;
    uint32_t packet_maximum;
    uint32_t reason_string_types; /* a bit for each type of packet that may carry one */

    struct buffer *topics_by_alias; /* that it has set; NULL until the first */
    struct map aliases_by_topic;    /* that it has been given */
    uint16_t alias_maximum;

    struct buffer input;   /* an incomplete packet, or all that came since it stalled */
    size_t stranger_bytes; /* its part of the broker's */
    bool is_stalled;       /* its next packet has to wait */

    struct queue output;
    uint64_t sent;                 /* bytes, in all */
    uint64_t unpurged_end;         /* of those; see broker_purge */
    size_t paced;                  /* of the output, about how much came through lanes */
    struct queue holds;            /* places in the output that wait for the log */
    struct queue acknowledgements; /* that wait for the log */
    struct queue parcels;          /* where the messages of feeds lie in the output */
    struct queue stamps;           /* of those, one after another */

    struct client *prev, *next;
    struct client *prev_changed, *next_changed;
    struct client *prev_expectant, *next_expectant;
    struct client *prev_unsealed, *next_unsealed;
    struct client *prev_laden, *next_laden;
};

/* A compute unit's place in the broker: see seat.c. */
struct seat {
    struct broker *broker;
    struct account *account;
    struct slice id; /* in its key */
    uint64_t number; /* by which the desk knows it; zero while the desk does not */
    struct buffer payload, tasks_topic;
    struct client *registrar;   /* NULL once it has gone */
    struct subscription *taker; /* a connected client's, or NULL */
    enum {
        SEAT_UNDECIDED, /* its registrar may yet subscribe */
        SEAT_PRIVATE,   /* it has, so no other client gets the tasks */
        SEAT_OPEN,
    } sharing;
    int64_t since;            /* in steady time: when its registrar came, or went */
    struct seat *prev, *next; /* in its registrar */
};

struct seats {
    struct unit_desk desk;
    struct map by_id;     /* by party and id */
    struct map by_number; /* of pointers */
    uint64_t serials;
};

/* Each has its own share of the fetches, so that one which cannot be read holds up no other. */
struct fetch_source {
    struct lane *hungry; /* that want a fetch */
    size_t fetches;      /* that have not been handed back */
};

struct feeds {
    struct subscription *attended; /* those of connected clients that could match one */
    struct client *laden;          /* those that have parcels */
    int64_t next_change;           /* of a view, by the clock; it may be too early */
    log_position buckets_end;      /* those that close before this have been announced */
    struct share_list unannounced; /* whose buckets of the next closing have yet to be */
    struct fetch *closing;         /* for some of those */
};

struct guard {
    bool has_policies, watches_subscribing, watches_publishing;
};

#define STATISTICS_COUNT 16

struct statistics {
    int64_t started, announced;
    uint64_t values[STATISTICS_COUNT]; /* as last announced */
};

struct broker {
    struct broker_options options;
    struct broker_settings settings;
    struct broker_status status;
    struct statistics statistics;
    int64_t wall, steady;
    struct snapshot *snapshot;
    struct topic_owners *owners;
    const struct document **personal; /* the snapshot's personal streams */
    size_t personal_count, personal_capacity;
    struct map accounts; /* by party */

    struct log_status log;     /* `end` takes in the broker's own appends since */
    log_position readings_end; /* after the last reading that was announced */
    struct feeds feeds;
    struct guard guard;
    struct journal journal;
    /* Packed wills, their endings, and notices that the log has yet to take. */
    struct queue unposted;

    uint64_t accepted; /* clients, in all */
    struct client *clients;
    struct client *changed;
    struct client *expectant;               /* those that wait for the log */
    struct client *unsealed;                /* those whose last hold waits for the journal */
    struct password_check *password_checks; /* that are queued */
    size_t running_checks;
    int64_t next_expiry;   /* of a credential in use; it may be too early */
    size_t stranger_bytes; /* of input from those that have not logged in */
    size_t backlog;        /* of output to all */
    size_t turn_bytes;     /* added to it since the sockets were last written to */

    const struct service *services; /* or NULL */
    struct inquiry *inquiries;      /* that are queued */
    size_t running_inquiries, open_inquiries;
    struct seats seats;
    struct peering peering;
    struct headcount *headcount;

    struct map sessions;   /* by party, realm and client identifier */
    struct session *timed; /* absent, with a will to publish or an end to come */
    int64_t next_deadline; /* of those; it may be too early */
    uint64_t serials;      /* for sessions, inboxes and client identifiers */

    struct topic_tree *subscriptions, *sleepers;
    uint64_t subscriptions_version;
    struct map routes; /* by topic */
    size_t route_bytes;
    const struct route *latest_route; /* that was found; or NULL */

    struct inbox *inboxes;
    struct map groups; /* by party and $share/… */
    struct fetch_source from_log, from_lake;
    size_t waiting_bytes;

    struct topic_tree *retained_topics;
    struct map retained; /* by origin */
    size_t batched_greetings;
    size_t turn_nodes;          /* of the tree, that searches have looked at in this turn */
    struct session *unsearched; /* whose search, or other sending, waits for another turn */

    /* Scratch space, each for one purpose. */
    struct buffer key, encoded, incoming_properties, outgoing_properties, identifiers, reasons;
};

static inline bool session_is_kept(const struct session *session)
{
    return session->expiry > 0;
}

/* Whether it stands for another Weir, which has clients of its own. */
static inline bool session_is_hub(const struct session *session)
{
    return session->peer && !session->peer->terms.is_broker;
}

/* The most at which it can be sent the message. A link loses nothing, and needs no second step. */
static inline uint8_t session_qos_for(const struct session *session, uint8_t published)
{
    return session && session->peer ? 1 : published;
}
