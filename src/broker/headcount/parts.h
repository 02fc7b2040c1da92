/* The headcount's state, and what its files offer each other. */
#pragma once

#include "broker/headcount/content.h"
#include "broker/headcount/headcount.h"
#include "broker/headcount/marks.h"
#include "broker/headcount/rate.h"
#include "broker/internal.h"

/* Those that the broker answers. */
#define HEADCOUNT_METRICS (METRIC_DELIVERY_RATE + 1)

struct count {
    struct headcount *headcount;
    const struct question *question;
    enum metric metric;
    size_t place;                /* among those of its metric */
    struct criterion *criterion; /* or NULL */
    uint64_t judged;             /* the serial of the last content that it was tried on */
    bool was_met;
    struct topic_entry **entries; /* in the tree, for each included filter */
    size_t heads;                 /* publishers or subscribers */
    struct rate rate;
};

/* A closed one leaves NULL in its place. The marks of that place mean nothing until another takes
 * it, which sets them all. */
struct counts {
    struct count **each;
    size_t count, capacity;
};

/* The counts that a topic's messages concern. Topics with the same ones share it. */
struct audience {
    size_t publishing, count; /* the first so many are of publishing, and the rest of delivery */
    bool has_conditions;
    struct count *each[];
};

/* A topic that a client has published on. */
struct supplied {
    char *payload; /* the latest */
    uint32_t length, capacity;
    bool has_payload;
    uint64_t owner;
    struct supplied *next;
};

/* What a connected client has published and advertised. */
struct supply {
    struct client *client;
    struct supplied *topics, *latest;
    size_t topic_count;
    bool is_cut; /* there was no room for some topic */
    struct document **streams;
    size_t stream_count, stream_capacity;
    struct marks by_message, by_stream;
    struct supply *prev, *next;
};

/* Of a session that has subscriptions. */
struct demand {
    struct session *session;
    struct marks marks;
    bool wants_readings; /* as of its marks */
    struct demand *prev, *next;
    struct demand *prev_stale, *next_stale;
};

struct headcount {
    struct broker *broker;
    uint64_t generation; /* hints of another are void */
    struct counts counts[HEADCOUNT_METRICS];

    struct topic_tree *tree; /* of the counts of messages */
    struct map audiences;
    size_t audience_bytes;
    struct counts found;

    struct supply *supplies;
    struct map supplied; /* by client and topic */
    size_t topic_bytes, payload_bytes;

    struct demand *demands;
    struct demand *stale;      /* whose marks are out of date */
    int64_t next_share_change; /* in wall time */

    struct content content;
    uint64_t content_serial;
    log_position content_position; /* LOG_START unless that names it */
    struct buffer key, filter;
};

/* headcount.c */

/* Makes it the content that conditions are tried on. */
void headcount_present(struct headcount *headcount, const struct log_record *message);
/* Whether that content meets the count's condition, if it has one. */
bool count_admits(struct count *count);

/* audience.c */
void audience_add_count(struct count *count);
void audience_remove_count(struct count *count);
/* NULL if no count is concerned. It lasts as long as the generation, which this may end. */
const struct audience *audience_find(struct headcount *headcount, struct slice topic);
void audience_forget_all(struct headcount *headcount);

/* supply.c */
struct supply *supply_of(struct client *client);
/* NULL if it is new, and there is no room. */
struct supplied *supply_remember(struct supply *supply, struct slice topic, uint64_t owner);
struct slice supplied_topic(const struct supplied *supplied);
void supplied_keep(struct headcount *headcount, struct supplied *supplied, struct slice payload);
void supply_wipe_payloads(struct headcount *headcount, uint64_t owner);
/* A topic that is handed on keeps its past. */
void supply_forget_lost_topics(struct headcount *headcount);
void supply_free(struct headcount *headcount, struct supply *supply);

/* publishers.c */
void publishers_open(struct count *count);
void publishers_add(struct count *count, struct supply *supply);
void publishers_follow_streams(struct headcount *headcount);
/* Adds as keys its topics that are in the set, and its streams' filters narrowed to that. */
void publishers_list_topics(const struct supply *supply, const struct topic_set *topics,
                            struct map *out);

/* subscribers.c */
void subscribers_open(struct count *count);
void subscribers_update(const struct count *count, int64_t *due);
void subscribers_follow_parties(struct headcount *headcount, const struct snapshot *before);
/* Streams or shares have changed. */
void subscribers_follow_readings(struct headcount *headcount);
/* Adds as keys its filters, narrowed to the set and to what it may receive. */
void subscribers_list_filters(const struct demand *demand, const struct topic_set *topics,
                              uint64_t asker, struct map *out);

/* Who reads a feed or a stream is known only to its own party, and to admin. */
static inline bool headcount_may_know(uint64_t asker, const struct session *session)
{
    return rights_is_admin(asker) || asker == session->account->party;
}

static inline void headcount_add_key(struct map *keys, struct slice key)
{
    if (!map_find(keys, key))
        map_add(keys, key, 1);
}
