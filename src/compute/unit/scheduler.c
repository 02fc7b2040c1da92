/* What each event does to the scheduler's state. Its choices are in rota.c. */
#include "compute/unit/scheduler.h"

#include "base/memory.h"
#include "compute/unit/rota.h"

#include <utlist.h>

#define REST_MAX (10 * MINUTE)
#define STRIKES_MAX 20

struct scheduler *scheduler_new(void)
{
    struct scheduler *scheduler = memory_new(1, sizeof *scheduler);
    scheduler->next_expiry = NEVER;
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    free(scheduler);
}

/* Takes the task away from its worker. */
static struct task *detach(struct assignment *assignment)
{
    struct task *task = assignment->task;
    assignment->task = NULL;
    task->workload->running--;
    return task;
}

static void vacate(struct worker *worker, size_t index)
{
    worker->assignments[index] = worker->assignments[--worker->assignment_count];
}

static void requeue(struct task *task)
{
    struct workload *workload = task->workload;
    struct task *later = workload->waiting;
    while (later && later->sequence < task->sequence)
        later = later->next;
    DL_PREPEND_ELEM(workload->waiting, later, task);
}

static void set_back(struct task *task, const struct worker *worker, enum setback setback)
{
    task->last_setback = setback;
    if (setback == SETBACK_DEPARTURE)
        task->departures++;
    else
        task->failed_on[task->failures++] = worker->serial;
    if (task->failures < TASK_FAILURES_MAX && task->departures < TASK_DEPARTURES_MAX)
        requeue(task);
    else
        DL_APPEND(task->workload->given_up, task);
}

void scheduler_retrain(struct scheduler *scheduler, struct worker *worker,
                       const struct abilities *abilities)
{
    map_clear(&worker->functions);
    for (size_t i = 0; i < abilities->function_count; i++)
        if (!map_find(&worker->functions, slice_of(abilities->functions[i])))
            map_add(&worker->functions, slice_of(abilities->functions[i]), 1);
    worker->concurrency = abilities->concurrency;
    scheduler->is_shuffled = true;
}

struct worker *scheduler_join(struct scheduler *scheduler, const struct abilities *abilities,
                              void *context)
{
    struct worker *worker = memory_new(1, sizeof *worker);
    worker->serial = ++scheduler->last_serial;
    worker->context = context;
    struct worker *worse = scheduler->workers;
    while (worse && worse->strikes == 0)
        worse = worse->next;
    DL_PREPEND_ELEM(scheduler->workers, worse, worker);
    scheduler_retrain(scheduler, worker, abilities);
    return worker;
}

void scheduler_leave(struct scheduler *scheduler, struct worker *worker)
{
    for (size_t i = 0; i < worker->assignment_count; i++)
        if (worker->assignments[i].task)
            set_back(detach(&worker->assignments[i]), worker, SETBACK_DEPARTURE);
    DL_DELETE(scheduler->workers, worker);
    scheduler->is_shuffled = true;
    map_clear(&worker->functions);
    free(worker->assignments);
    free(worker);
}

struct workload *scheduler_open(struct scheduler *scheduler, const char *function, int64_t deadline)
{
    struct workload *workload = memory_new(1, sizeof *workload);
    workload->function = function;
    workload->deadline = deadline;
    DL_APPEND(scheduler->workloads, workload);
    scheduler->is_shuffled = true;
    return workload;
}

void scheduler_close(struct scheduler *scheduler, struct workload *workload)
{
    for (struct worker *worker = scheduler->workers; worker; worker = worker->next)
        for (size_t i = 0; i < worker->assignment_count; i++)
            if (worker->assignments[i].task && worker->assignments[i].task->workload == workload)
                detach(&worker->assignments[i]);
    DL_DELETE(scheduler->workloads, workload);
    scheduler->is_shuffled = true;
    free(workload->able);
    free(workload);
}

void scheduler_hold_back(struct workload *workload, bool is_held_back)
{
    workload->is_held_back = is_held_back;
}

void scheduler_submit(struct scheduler *scheduler, struct workload *workload, struct task *task,
                      uint64_t order, int64_t now)
{
    *task = (struct task){.workload = workload,
                          .order = order,
                          .sequence = ++scheduler->last_sequence,
                          .submitted = now};
    DL_APPEND(workload->waiting, task);
    if (workload->load.rate == 0)
        scheduler->next_review = now; /* it has no worker in the rotation */
    load_count_arrival(&workload->load, now);
}

/* It is preferred least from now on, and its rest doubles with each strike. Deadlines that pass
 * during a rest add none, for a worker that hangs misses all that it holds. */
static void strike(struct scheduler *scheduler, struct worker *worker, int64_t deadline,
                   int64_t now)
{
    worker->missed++;
    if (now >= worker->rests_until && worker->strikes < STRIKES_MAX)
        worker->strikes++;
    worker->rests_until = now + MIN(deadline << worker->strikes, REST_MAX);
    if (worker->next) {
        DL_DELETE(scheduler->workers, worker);
        DL_APPEND(scheduler->workers, worker);
    }
    scheduler->is_shuffled = true;
}

static void expire_assignments(struct scheduler *scheduler, struct worker *worker, int64_t now)
{
    for (size_t i = worker->assignment_count; i-- > 0;) {
        struct assignment *assignment = &worker->assignments[i];
        if (assignment->expiry <= now && assignment->task) {
            int64_t deadline = assignment->task->workload->deadline;
            set_back(detach(assignment), worker, SETBACK_DEADLINE);
            strike(scheduler, worker, deadline, now);
            assignment->expiry = now + deadline;
        }
        if (assignment->expiry <= now)
            vacate(worker, i);
        else
            scheduler->next_expiry = MIN(scheduler->next_expiry, assignment->expiry);
    }
}

/* A worker that is moved to the back is visited again, which finds nothing more. */
static void expire(struct scheduler *scheduler, int64_t now)
{
    if (now < scheduler->next_expiry)
        return;
    scheduler->next_expiry = NEVER;
    for (struct worker *worker = scheduler->workers, *next; worker; worker = next) {
        next = worker->next;
        expire_assignments(scheduler, worker, now);
    }
}

static struct task *accept_answer(struct worker *worker, struct assignment *assignment,
                                  bool has_failed, int64_t now)
{
    struct task *task = detach(assignment);
    load_count_answer(&task->workload->load, now - assignment->sent, now);
    worker->strikes = 0;
    worker->rests_until = 0;
    worker->completed += !has_failed;
    worker->failed += has_failed;
    if (has_failed)
        set_back(task, worker, SETBACK_ERROR);
    return task;
}

struct task *scheduler_answer(struct scheduler *scheduler, struct worker *worker, uint64_t ticket,
                              bool has_failed, int64_t now)
{
    expire(scheduler, now);
    for (size_t i = 0; i < worker->assignment_count; i++) {
        struct assignment *assignment = &worker->assignments[i];
        if (assignment->ticket != ticket)
            continue;
        struct task *task =
            assignment->task ? accept_answer(worker, assignment, has_failed, now) : NULL;
        vacate(worker, i);
        return task;
    }
    return NULL;
}

static struct task *take_given_up(struct scheduler *scheduler)
{
    for (struct workload *each = scheduler->workloads; each; each = each->next) {
        struct task *task = each->given_up;
        if (task) {
            DL_DELETE(each->given_up, task);
            return task;
        }
    }
    return NULL;
}

static uint64_t assign(struct scheduler *scheduler, struct task *task, struct worker *worker,
                       int64_t now)
{
    struct workload *workload = task->workload;
    struct assignment assignment = {++scheduler->last_ticket, task, now, now + workload->deadline};
    DL_DELETE(workload->waiting, task);
    workload->running++;
    ARRAY_PUSH(worker->assignments, worker->assignment_count, worker->assignment_capacity,
               assignment);
    worker->last_ticket = assignment.ticket;
    scheduler->next_expiry = MIN(scheduler->next_expiry, assignment.expiry);
    return assignment.ticket;
}

bool scheduler_next(struct scheduler *scheduler, int64_t now, struct schedule_action *action)
{
    expire(scheduler, now);
    rota_review(scheduler, now);
    *action = (struct schedule_action){SCHEDULE_GIVE_UP, .task = take_given_up(scheduler)};
    if (action->task)
        return true;
    struct pairing pairing = rota_pair(scheduler, now);
    if (!pairing.task)
        return false;
    *action = (struct schedule_action){SCHEDULE_SEND, pairing.task, pairing.worker->context,
                                       assign(scheduler, pairing.task, pairing.worker, now)};
    return true;
}

void scheduler_halt(struct worker *worker)
{
    struct task *task = detach(&worker->assignments[--worker->assignment_count]);
    task->workload->is_halted = true;
    requeue(task);
}

void scheduler_clear(struct workload *workload)
{
    workload->waiting = workload->given_up = NULL;
    workload->is_halted = false;
}

int64_t scheduler_due(const struct scheduler *scheduler, int64_t now)
{
    int64_t due = scheduler->next_expiry;
    for (const struct workload *each = scheduler->workloads; each; each = each->next) {
        if (!each->waiting || each->is_halted || each->able_count == 0)
            continue;
        int64_t patience_end = rota_patience_end(each->waiting);
        due = MIN(due, scheduler->next_review);
        due = patience_end > now ? MIN(due, patience_end) : due;
    }
    return due;
}

struct worker_figures scheduler_worker_figures(const struct worker *worker)
{
    size_t running = 0;
    for (size_t i = 0; i < worker->assignment_count; i++)
        running += worker->assignments[i].task != NULL;
    return (struct worker_figures){worker->is_in_rotation || running > 0, running,
                                   worker->completed, worker->failed, worker->missed};
}

struct workload_figures scheduler_workload_figures(const struct workload *workload)
{
    return (struct workload_figures){workload->able_count, workload->running, workload->load.rate,
                                     workload->load.time};
}
