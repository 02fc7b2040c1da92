/* Each party's units and processes, round its scheduler. Private to this folder. Everything here is
 * guarded by the one lock in `struct units`, unless it says otherwise. */
#pragma once

#include "base/thread.h"
#include "compute/unit/message.h"
#include "compute/unit/permit.h"
#include "compute/unit/units.h"

struct units {
    struct catalog *catalog; /* never changes */
    pthread_mutex_t lock;
    struct map pools;          /* by party */
    struct map by_number;      /* of struct unit */
    struct listener *listener; /* NULL unless it has been started, and not stopped */
    struct buffer message;

    pthread_t timer;
    pthread_cond_t is_due_sooner;
    int64_t timer_due;
};

/* It lasts while it has a unit or a window. */
struct pool {
    uint64_t party;
    uint64_t era; /* of its tasks' ids */
    struct scheduler *scheduler;
    size_t unit_count;
    struct window *windows;
};

struct unit {
    uint64_t number;
    struct pool *pool;
    char *id;
    struct registration registration;
    struct worker *worker; /* NULL while it does not listen */
};

/* A reading, from when it is taken until its outputs are yielded. */
struct held_row {
    struct task task;
    struct window *window;
    struct cause cause;
    const char *stream;
    struct slice reading;
    enum {
        ROW_UNFINISHED,
        ROW_ANSWERED,
        ROW_REJECTED,
    } state;
    struct buffer outcome; /* the result, or the last error */
    struct held_row *prev, *next;
    char text[]; /* the device, and the reading */
};

/* The operator of one process: the rows that it holds, in their order. */
struct window {
    /* These three never change. */
    struct operator_setting setting;
    struct pool *pool;
    struct workload *workload;

    struct permit permit;
    bool is_outdated; /* its permit has lapsed, so the rows that are not out must be read again */
    struct held_row *rows;
    size_t row_count, reading_bytes, result_bytes;
    uint64_t unread; /* rows that are still in the lake */
    struct window *prev, *next;

    struct buffer scratch; /* its computation's thread's alone */
};

extern const struct operator_type window_type;

struct pool *pool_ensure(struct units *units, uint64_t party);
/* Does what its scheduler asks for now. It must follow each event, and frees a pool that is
 * empty. */
void pool_run(struct units *units, struct pool *pool);

/* Takes the answer's text. */
void window_note_answer(struct held_row *row, struct answer *answer);
void window_give_up(struct held_row *row);
/* Whether it is outdated, and no unit has a task of its any more. */
bool window_is_drained(const struct window *window);

static inline const struct process *window_process(const struct window *window)
{
    return window->setting.document->spec;
}
