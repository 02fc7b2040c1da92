/* The watches that reach one hub. Each spans the network as a tree: offers go out from the hub that
 * has it, and reports come back. It is given news and the time, and makes no system calls.
 * docs/link-protocol.md has the rules. One thread. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "broker/headcount/question.h"
#include "network/watch/figure.h"

#include <jansson.h>

/* How long an update waits for a message to ride on. */
#define FOREST_RIDE_PATIENCE (50 * MILLISECOND)
/* How long a neighbour may take to answer, before it counts as unreachable. */
#define FOREST_ANSWER_PATIENCE (5 * SECOND)
/* Of the filters in each list of a set that crosses a border. */
#define FOREST_FILTER_BYTES_MAX 32768
#define FOREST_WIDTH_MAX 1e300

struct forest;
/* One watch, at this hub. */
struct branch;
/* The far end of one link. */
struct neighbour;

struct report {
    struct figure figure;
    size_t hubs, unreachable;
    bool is_complete;
    json_t *parts; /* of a survey, one for each hub; else NULL */
};

/* At this hub. */
struct measurement {
    struct figure figure;
    bool is_partial; /* it is known to leave something out */
    json_t *part;    /* of a survey: lent */
};

/* None may call the forest. */
struct forest_hooks {
    /* Measuring at this hub. The question lasts until `close`. Reading is false while there is no
     * value, and may lower *due. */
    void *(*open)(void *context, const struct question *question);
    bool (*read)(void *gauge, struct measurement *out, int64_t *due);
    void (*close)(void *gauge);

    /* Which of the topics may be asked about over a border, as its link calls them. */
    struct topic_set (*ask)(void *border, const struct question *question, bool is_own);
    /* Sets the topics and the party of `own`, for a question that has come over it. */
    void (*admit)(void *border, const struct question *heard, struct question *own);
    /* A survey's parts, with their topics as the link calls them if they are leaving, and else as
     * this hub does; or NULL if they are malformed. */
    json_t *(*translate)(void *border, const json_t *parts, bool is_leaving);

    /* Of a watch of this hub's. If it returns false, it is called again. */
    bool (*announce)(void *owner, const struct report *report);
    void *context;
};

struct forest *forest_new(uint64_t hub, const struct forest_hooks *hooks);
/* Its neighbours must have been removed. */
void forest_free(struct forest *forest);
/* For when what they measure is about to go. It is not tended after that. */
void forest_close_gauges(struct forest *forest);
bool forest_is_empty(const struct forest *forest);
/* Does all that has become due, and returns when it next wants to be called, or NEVER. It must also
 * be called after any other call, and when a gauge may have changed. */
int64_t forest_tend(struct forest *forest, int64_t now);

/* A watch of this hub's, with an `id` that no other has had. Both take the question. */
struct branch *forest_plant(struct forest *forest, uint64_t id, struct question question,
                            double imprecision, void *owner);
void forest_requestion(struct branch *branch, struct question question);
void forest_fell(struct branch *branch);
/* Whether the watch lacks an answer that the neighbour should give. */
bool forest_misses(const struct branch *branch, const struct neighbour *neighbour);

/* It starts as not connected. */
struct neighbour *neighbour_add(struct forest *forest, void *border);
void neighbour_remove(struct neighbour *neighbour);
/* Either way, all that has been said is forgotten. */
void neighbour_set_connected(struct neighbour *neighbour, bool is_connected);
/* Its border may have changed. If its hub is not known, `hub` is a number of its own. */
void neighbour_review(struct neighbour *neighbour, uint64_t hub);

/* When its news must go alone, or NEVER if there is none. */
int64_t neighbour_news_due(const struct neighbour *neighbour);
/* Takes some of that, as a list; or NULL. What is to ride on a message is under 32 KB. */
json_t *neighbour_take_news(struct neighbour *neighbour, bool rides);
int neighbour_hear(struct neighbour *neighbour, const json_t *news, struct error *err);
