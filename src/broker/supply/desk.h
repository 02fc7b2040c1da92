/* A thread that answers fetches, in rounds: all that are waiting share one sync of the log. Its
 * queue is as long as the broker lets it be. Private to the supplier. */
#pragma once

#include "broker/fetch.h"
#include "log/log.h"
#include "log/sieve.h"

struct desk;

struct round {
    log_position goal; /* an answer that reaches this is complete; all before it is synced */
    int64_t began;     /* by the steady clock */
};

struct desk_options {
    const char *name; /* of the thread */
    struct log *log;
    /* After a failure it is called again for that fetch, after a pause. */
    int (*answer)(void *clerk, struct fetch *fetch, const struct round *round, struct error *err);
    /* Lets go of caches when nothing has been asked for a while. */
    void (*rest)(void *clerk);
    void *clerk;
    void (*deliver)(void *context, struct fetch *fetch);
    void *context;
};

struct desk *desk_start(const struct desk_options *options);
/* Waits for the fetch in hand, and delivers the others unanswered. */
void desk_stop(struct desk *desk);
/* Any thread. */
void desk_ask(struct desk *desk, struct fetch *fetch);

/* Fetches in the order in which they came. A zeroed queue is empty. */
struct fetch_queue {
    struct fetch *first, *last;
};

void fetch_queue_push(struct fetch_queue *queue, struct fetch *fetch);
/* NULL if it is empty. */
struct fetch *fetch_queue_pop(struct fetch_queue *queue);

static inline struct log_wish fetch_wish(const struct fetch *fetch)
{
    return (struct log_wish){buffer_slice(&fetch->filters), fetch->party, fetch->qos_min,
                             fetch->since};
}
