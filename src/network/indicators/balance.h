/* Supply matched with demand, topic by topic. It is arithmetic on a survey, and nothing else. */
#pragma once

#include "base/map.h"
#include "mqtt/topic_tree.h"

#include <jansson.h>
#include <stdint.h>

/* Of matching, in all. After that every figure may be too low. */
#define BALANCE_STEPS_MAX 4000000

/* Clients that always count together. `mark` is for counting each once. */
struct crowd {
    int64_t clients;
    uint64_t mark;
};

/* A topic's publishers on one hub, of which it is not known what else they publish. */
struct strangers {
    size_t hub;
    int64_t clients;
};

/* A topic, or an advertised filter. With no publishers it is a filter that matches neither. */
struct trade {
    const char *topic;
    int64_t publishers, subscribers;
    struct crowd **takers; /* its subscribers */
    size_t taker_count, taker_capacity;
    struct crowd **named; /* those of its publishers that the list has, one in each */
    size_t named_count, named_capacity;
    struct strangers *others; /* the rest of them */
    size_t other_count, other_capacity;
    uint64_t mark;
};

struct trades {
    struct trade **each;
    size_t count, capacity;
};

struct balance {
    struct map trades; /* by topic */
    size_t hub_count;
    int64_t demand; /* the sum of all topics' subscribers */
    bool is_cut;    /* for want of room on some hub, or of steps */

    struct topic_tree *exact;
    struct trades advertised;
    struct crowd *publishers, *subscribers;
    uint64_t marks;
    size_t steps;
};

/* From a network_survey, and this hub's headcount_list or NULL. */
struct balance *balance_new(const json_t *survey, const json_t *list);
void balance_free(struct balance *balance);

/* Sets *found to what a list of filters matches, each once. */
void balance_match(struct balance *balance, const json_t *filters, struct trades *found);
/* Sets *found to those of a list of topics. */
void balance_find(const struct balance *balance, const json_t *topics, struct trades *found);

/* The different clients that subscribe to any of them. */
int64_t balance_count_subscribers(struct balance *balance, const struct trades *trades);

struct bounds {
    int64_t low, high;
};

/* The same for publishers. Other hubs count theirs by topic, so that cannot always be known. */
struct bounds balance_count_publishers(struct balance *balance, const struct trades *trades);
