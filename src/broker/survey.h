/* Who would get a message on one topic, as far as one party may know. */
#pragma once

#include "access/rights.h"
#include "broker/broker.h"

#define SURVEY_RECEIVERS_MAX 100

/* One subscription. */
struct receiver {
    uint64_t party; /* or CALLER_ANONYMOUS */
    char *client, *username;
    char *filter; /* as it was asked for, with any $share/… or $replay/… */
    char *group;  /* NULL unless it is shared */
    uint8_t qos;
    bool is_connected;
    bool is_link; /* one of this hub's, whose name is `client` */
};

struct survey {
    /* The question. The rest starts zeroed. */
    uint64_t caller;
    struct slice topic;
    struct topic_owner owner;

    struct receiver receivers[SURVEY_RECEIVERS_MAX];
    size_t count, unlisted;
    bool has_retained;
    int64_t retained_at;
    size_t retained_bytes;
};

/* On the broker's thread. It costs about as much as routing a first message on the topic. */
void survey_take(struct survey *survey, const struct broker *broker);
/* Frees what it holds. */
void survey_clear(struct survey *survey);
