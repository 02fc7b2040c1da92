/* Decides which of one party's units gets which task. It is given events and the time, and gives
 * back actions: it makes no system calls, and knows nothing of what a task holds. After any event,
 * and at scheduler_due, call scheduler_next until it is false. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A task is given up after so many errors and missed deadlines together, */
#define TASK_FAILURES_MAX 3
/* or once so many units have left while they held it. */
#define TASK_DEPARTURES_MAX 8

struct scheduler;
/* A unit that can be sent tasks. */
struct worker;
/* The tasks of one process. */
struct workload;

enum setback {
    SETBACK_ERROR,
    SETBACK_DEADLINE,
    SETBACK_DEPARTURE,
};

/* The caller's memory. It is lent from scheduler_submit until it has been answered with success
 * or given up, or its workload is closed. */
struct task {
    enum setback last_setback;

    /* The rest is the scheduler's. */
    struct workload *workload;
    uint64_t order, sequence;
    int64_t submitted;
    unsigned failures, departures;
    uint64_t failed_on[TASK_FAILURES_MAX]; /* workers' serials */
    struct task *prev, *next;
};

struct scheduler *scheduler_new(void);
/* Its workers must have left, and its workloads be closed. */
void scheduler_free(struct scheduler *scheduler);

struct abilities {
    const char *const *functions; /* they are copied */
    size_t function_count;
    size_t concurrency;
};

/* `context` comes back in actions. */
struct worker *scheduler_join(struct scheduler *scheduler, const struct abilities *abilities,
                              void *context);
/* It keeps the tasks that it holds. */
void scheduler_retrain(struct scheduler *scheduler, struct worker *worker,
                       const struct abilities *abilities);
/* Frees it. Its tasks go to others. */
void scheduler_leave(struct scheduler *scheduler, struct worker *worker);

/* `function` must outlive the workload. */
struct workload *scheduler_open(struct scheduler *scheduler, const char *function,
                                int64_t deadline);
/* Forgets its tasks. Answers to them will be late. */
void scheduler_close(struct scheduler *scheduler, struct workload *workload);
/* While it is held back, only tasks that have been tried before go out. */
void scheduler_hold_back(struct workload *workload, bool is_held_back);

/* Tasks of all workloads go out by their `order`, which within one must not fall. */
void scheduler_submit(struct scheduler *scheduler, struct workload *workload, struct task *task,
                      uint64_t order, int64_t now);
/* Returns the task that the worker holds under this ticket, or NULL if the answer is late or not
 * that worker's to give. One that has failed is tried again or given up. */
struct task *scheduler_answer(struct scheduler *scheduler, struct worker *worker, uint64_t ticket,
                              bool has_failed, int64_t now);

struct schedule_action {
    enum {
        SCHEDULE_SEND,
        SCHEDULE_GIVE_UP,
    } kind;
    struct task *task;
    /* To send: */
    void *worker_context;
    uint64_t ticket; /* new for each try, and never zero */
};

bool scheduler_next(struct scheduler *scheduler, int64_t now, struct schedule_action *action);
/* Undoes the action that has just sent this worker a task. No task of that workload goes out until
 * it is cleared, though those that are out may be answered. */
void scheduler_halt(struct worker *worker);
/* Forgets a workload's tasks, of which none may be running, and lets new ones go out. */
void scheduler_clear(struct workload *workload);
/* When there may be an action without an event; or NEVER. Ask once scheduler_next is false. */
int64_t scheduler_due(const struct scheduler *scheduler, int64_t now);

/* These are as of the last scheduler_next. */

struct worker_figures {
    bool is_active; /* it is in the rotation, or holds a task */
    size_t running;
    uint64_t completed, failed, missed;
};

struct workload_figures {
    size_t workers; /* that have its function */
    size_t running;
    double rate;  /* a second */
    int64_t time; /* the 95th percentile; zero if it is not known */
};

struct worker_figures scheduler_worker_figures(const struct worker *worker);
struct workload_figures scheduler_workload_figures(const struct workload *workload);
