/* How a link is doing, for its status and for the hub's output. Its own thread tells it, and any
 * may ask. */
#pragma once

#include "network/link/handshake.h"

#include <pthread.h>

enum link_state {
    LINK_CONNECTING, /* its first try is not over */
    LINK_CONNECTED,
    LINK_DOWN,
};

struct health {
    const struct document *link;
    pthread_mutex_t lock;
    enum link_state state;
    int64_t since;
    const char *protocol; /* of the last connection, or NULL */
    uint64_t refused;
    struct error problem; /* the last; its code is zero if there has been none */
    int64_t problem_time;

    /* Only for its own thread. */
    int64_t connected_at;     /* by the steady clock */
    enum error_code reported; /* the kind of failure that the output last told of, or zero */
    struct error warned;
};

/* The link must outlive it. */
void health_init(struct health *health, const struct document *link);
void health_free(struct health *health);

void health_connect(struct health *health, const struct far_terms *terms);
/* Whether it is connected, and has been for long enough to count as mended. That is reported. */
bool health_settle(struct health *health);
void health_fail(struct health *health, const struct error *err);
/* These two leave it connected. Only the first is for the output. */
void health_warn(struct health *health, const struct error *err);
void health_refuse(struct health *health, uint64_t count, const struct error *last);

/* Adds to what the broker says of the link. */
void health_describe(struct health *health, json_t *status);
