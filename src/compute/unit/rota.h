/* The scheduler's state, and the choices that it makes from that: which workers are in the
 * rotation, and which of them gets a task. Private to the scheduler. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "compute/unit/load.h"
#include "compute/unit/scheduler.h"

#define ROTA_REVIEW_INTERVAL (50 * MILLISECOND)

/* One of a worker's places, which a task has taken. */
struct assignment {
    uint64_t ticket;
    /* NULL once it has been taken away. The worker is probably still at it, so the place stays
     * taken until the late answer comes or it expires. */
    struct task *task;
    int64_t sent, expiry;
};

struct worker {
    uint64_t serial;
    void *context;
    struct map functions; /* a set */
    size_t concurrency;
    struct assignment *assignments;
    size_t assignment_count, assignment_capacity;

    bool is_in_rotation;
    double spare;         /* of its concurrency, while the rotation is being chosen */
    uint64_t last_ticket; /* so the lowest is next in turn */
    unsigned strikes;     /* deadlines missed since it last kept one */
    int64_t rests_until;  /* until then it gets only what no other worker can do */
    uint64_t completed, failed, missed;
    struct worker *prev, *next;
};

struct workload {
    const char *function;
    int64_t deadline;
    bool is_held_back, is_halted;
    struct load load;
    struct task *waiting; /* by sequence */
    struct task *given_up;
    size_t running;
    struct worker **able; /* those that have its function, the preferred first */
    size_t able_count, able_capacity;
    struct workload *prev, *next;
};

struct scheduler {
    struct worker *workers;     /* the preferred first */
    struct workload *workloads; /* those with the fewest able workers first */
    uint64_t last_serial, last_sequence, last_ticket;
    int64_t next_expiry; /* no assignment expires before it */
    int64_t next_review;
    bool is_shuffled; /* so `able` and the order of workloads are out of date */
};

/* Chooses the rotation again, if that is due. It must come before the calls below. */
void rota_review(struct scheduler *scheduler, int64_t now);

struct pairing {
    struct task *task; /* NULL if none can go now */
    struct worker *worker;
};

/* The first task that can go now. */
struct pairing rota_pair(const struct scheduler *scheduler, int64_t now);
/* When a task that has not been tried stops waiting for the rotation, and takes any worker. */
int64_t rota_patience_end(const struct task *task);
