/* What the engine and its runners share. */
#pragma once

#include "compute/engine/engine.h"
#include "compute/engine/trace.h"

#define NO_POSITION UINT64_MAX

struct engine {
    struct engine_options options;
    struct refinery *refinery;   /* NULL until it is started */
    pthread_mutex_t follow_lock; /* is taken first */
    log_position horizon;        /* as last saved; under that lock */

    pthread_mutex_t lock;    /* over what follows, and over the runners */
    pthread_cond_t progress; /* of any runner */
    struct runner *runners;
    struct snapshot *documents; /* that they follow */
    struct map suspensions;     /* by name, each an int that counts them */
    log_position refined;
    bool is_stopping;
};

/* The thread of one computation, through all versions of its document. */
struct runner {
    struct engine *engine;
    pthread_t thread;
    log_position start; /* where it begins, if it has no checkpoint */
    struct trace trace; /* the thread's own */

    /* The engine sets these, and then calls runner_wake. */
    struct document *document;
    uint64_t stream;  /* the id of the one that it writes */
    bool is_changing; /* it has yet to begin with that document */
    bool is_deleted;
    log_position skips_to;
    log_position heard; /* the end of the last stretch that may have rows for it */

    /* The thread sets these. */
    uint64_t inputs[COMPUTATION_INPUTS_MAX]; /* the ids of their streams; zero for a contract's */
    log_position done;                       /* it has logged the outputs for all before this */
    log_position outputs_end;
    log_position unsaved_from; /* the log from here on has its trace; or NO_POSITION */
    struct engine_status status;
    bool is_at_work, has_ended;

    bool is_woken;
    bool is_lagging; /* a wait for it was in vain, and it has not caught up since */
    pthread_cond_t woken;
    struct runner *prev, *next;
};

/* The life of the thread. */
void *runner_run(void *argument);

/* These need the lock. */

void runner_wake(struct runner *runner);
/* The one that writes this stream, or NULL. */
struct runner *engine_find(const struct engine *engine, const char *name);
/* The same, once it has begun with its document, or a few seconds have passed. It lets go of the
 * lock meanwhile. */
struct runner *engine_await_change(struct engine *engine, const char *name);
bool engine_suspends(const struct engine *engine, const struct runner *runner);

/* Gives each runner the trace that it has left in the log. Before any has a thread. Blocks. */
int engine_recover(struct engine *engine, struct error *err);
