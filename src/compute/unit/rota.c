#include "compute/unit/rota.h"

#include "base/memory.h"

#include <limits.h>
#include <utlist.h>

#define PATIENCE_MIN (10 * MILLISECOND)
#define PATIENCE_UNTIMED (100 * MILLISECOND)
/* So many tasks that wait for particular workers may be passed by later ones. */
#define PASSED_MAX 32
/* After so many departures a task may be their cause. */
#define SUSPECT_DEPARTURES 2

static bool is_resting(const struct worker *worker, int64_t now)
{
    return now < worker->rests_until;
}

static void find_able(const struct scheduler *scheduler, struct workload *workload)
{
    workload->able_count = 0;
    for (struct worker *worker = scheduler->workers; worker; worker = worker->next)
        if (map_find(&worker->functions, slice_of(workload->function)))
            ARRAY_PUSH(workload->able, workload->able_count, workload->able_capacity, worker);
}

static int compare_choice(const struct workload *a, const struct workload *b)
{
    return COMPARE(a->able_count, b->able_count);
}

/* A workload with few able workers chooses first, or others would use them up. */
static void settle_shuffle(struct scheduler *scheduler)
{
    for (struct workload *each = scheduler->workloads; each; each = each->next)
        find_able(scheduler, each);
    DL_SORT(scheduler->workloads, compare_choice);
    scheduler->is_shuffled = false;
}

static bool are_all_resting(const struct workload *workload, int64_t now)
{
    for (size_t i = 0; i < workload->able_count; i++)
        if (!is_resting(workload->able[i], now))
            return false;
    return true;
}

/* Meets demand from the workers that are in the rotation already, or from the others, which then
 * join it. Returns what is left. */
static double cover(const struct workload *workload, double demand, bool from_rotation, int64_t now)
{
    bool has_no_choice = are_all_resting(workload, now);
    for (size_t i = 0; i < workload->able_count && demand > 0; i++) {
        struct worker *worker = workload->able[i];
        if (worker->is_in_rotation != from_rotation || (is_resting(worker, now) && !has_no_choice))
            continue;
        double share = MIN(demand, worker->spare);
        worker->is_in_rotation = true;
        worker->spare -= share;
        demand -= share;
    }
    return demand;
}

void rota_review(struct scheduler *scheduler, int64_t now)
{
    if (scheduler->is_shuffled)
        settle_shuffle(scheduler);
    else if (now < scheduler->next_review)
        return;
    scheduler->next_review = now + ROTA_REVIEW_INTERVAL;
    for (struct worker *worker = scheduler->workers; worker; worker = worker->next) {
        worker->is_in_rotation = false;
        worker->spare = (double)worker->concurrency;
    }
    for (struct workload *each = scheduler->workloads; each; each = each->next) {
        load_review(&each->load, now);
        cover(each, cover(each, load_demand(&each->load), true, now), false, now);
    }
}

/* With half a task's time, the delay stays under twice that time while any worker is idle. */
int64_t rota_patience_end(const struct task *task)
{
    int64_t time = task->workload->load.time;
    return task->submitted + (time ? MAX(time / 2, PATIENCE_MIN) : PATIENCE_UNTIMED);
}

static bool was_tried(const struct task *task)
{
    return task->failures + task->departures > 0;
}

/* A task goes only to the workers for which this is least, even if it must wait for them. */
static unsigned aversion(const struct task *task, const struct worker *worker, int64_t now)
{
    unsigned last_failure = 0;
    for (unsigned i = 0; i < task->failures; i++)
        if (task->failed_on[i] == worker->serial)
            last_failure = i + 1;
    return last_failure + (is_resting(worker, now) ? TASK_FAILURES_MAX : 0);
}

static bool is_suspect(const struct task *task)
{
    return task && task->departures >= SUSPECT_DEPARTURES;
}

/* Suspects are kept apart, so that one which kills workers takes no other with it to the end. */
static bool has_room(const struct worker *worker, const struct task *task)
{
    if (worker->assignment_count >= worker->concurrency)
        return false;
    for (size_t i = 0; is_suspect(task) && i < worker->assignment_count; i++)
        if (is_suspect(worker->assignments[i].task))
            return false;
    return true;
}

static unsigned least_aversion(const struct task *task, int64_t now)
{
    unsigned least = UINT_MAX;
    for (size_t i = 0; i < task->workload->able_count && least > 0; i++)
        least = MIN(least, aversion(task, task->workload->able[i], now));
    return least;
}

static struct worker *worker_for(const struct task *task, int64_t now)
{
    unsigned least = least_aversion(task, now);
    struct worker *in_turn = NULL;
    struct worker *reserve = NULL;
    for (size_t i = 0; i < task->workload->able_count; i++) {
        struct worker *worker = task->workload->able[i];
        if (!has_room(worker, task) || aversion(task, worker, now) > least)
            continue;
        if (!worker->is_in_rotation)
            reserve = reserve ? reserve : worker;
        else if (!in_turn || worker->last_ticket < in_turn->last_ticket)
            in_turn = worker;
    }
    if (in_turn)
        return in_turn;
    return was_tried(task) || now >= rota_patience_end(task) ? reserve : NULL;
}

/* Tasks that were tried stand before the rest, of which only the first may go. */
static struct pairing pair_within(const struct workload *workload, int64_t now)
{
    struct task *task = workload->waiting;
    for (size_t passed = 0; task && was_tried(task); task = task->next) {
        struct worker *worker = worker_for(task, now);
        if (worker || ++passed > PASSED_MAX)
            return (struct pairing){worker ? task : NULL, worker};
    }
    struct worker *worker = task && !workload->is_held_back ? worker_for(task, now) : NULL;
    return (struct pairing){worker ? task : NULL, worker};
}

static bool came_before(const struct task *a, const struct task *b)
{
    return a->order != b->order ? a->order < b->order : a->sequence < b->sequence;
}

struct pairing rota_pair(const struct scheduler *scheduler, int64_t now)
{
    struct pairing first = {0};
    for (const struct workload *each = scheduler->workloads; each; each = each->next) {
        if (!each->waiting || each->is_halted ||
            (first.task && came_before(first.task, each->waiting)))
            continue;
        struct pairing pairing = pair_within(each, now);
        if (pairing.task && (!first.task || came_before(pairing.task, first.task)))
            first = pairing;
    }
    return first;
}
