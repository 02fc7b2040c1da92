/* The thread that carries out orders, and the requests that wait for it. */
#include "erasure/erasure.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/thread.h"
#include "erasure/order.h"

#define RETRY_FIRST (250 * MILLISECOND)
#define RETRY_MAX MINUTE
/* How often a request that waits looks whether its caller is still there. */
#define GLANCE (250 * MILLISECOND)

/* An order that is not done, or whose request has yet to take the receipt. */
struct task {
    int64_t due, pause;   /* of the next try */
    struct error failure; /* of the last; its code is zero if there has been none */
    bool is_awaited;
    json_t *receipt;
};

struct allowance {
    int dry_runs, erasures;
};

struct eraser {
    struct eraser_options hub;
    pthread_t thread;
    atomic_bool is_cancelled;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t changed;
    struct map tasks; /* by the names of their orders, oldest first */
    size_t admitted;  /* requests that have no task */
    bool is_working;  /* on a task or a dry run */
    struct map used;  /* allowances, by the subject's id */
    int64_t used_until;
};

static int check_running(void *context, struct error *err)
{
    const struct eraser *eraser = context;
    return eraser->is_cancelled ? error_set(err, ERROR_IO, "the hub is stopping") : 0;
}

/* The one that has been due for longest, so that one which fails holds up no other. */
static struct task *next_task(const struct eraser *eraser)
{
    struct task *next = NULL;
    for (struct task *task = map_first(&eraser->tasks); task; task = map_next(task))
        if (!task->receipt && (!next || task->due < next->due))
            next = task;
    return next;
}

static void put_off(const struct eraser *eraser, struct task *task, const struct error *err)
{
    if (!eraser->is_cancelled && err->code != ERROR_BUSY && err->code != task->failure.code)
        report(REPORT_ERROR, "an erasure will be tried again: %s", err->message);
    task->failure = *err;
    task->pause = MIN(MAX(2 * task->pause, RETRY_FIRST), RETRY_MAX);
    task->due = clock_steady() + task->pause;
}

/* With the lock, which it lets go meanwhile. */
static void work_on(struct eraser *eraser, struct task *task)
{
    struct error err;
    eraser->is_working = true;
    pthread_mutex_unlock(&eraser->lock);
    json_t *order = order_carry_out(&eraser->hub, map_key(task).data, check_running, eraser, &err);
    pthread_mutex_lock(&eraser->lock);
    eraser->is_working = false;
    if (!order)
        put_off(eraser, task, &err);
    else if (task->is_awaited)
        task->receipt = order_receipt(order);
    else
        map_remove(&eraser->tasks, task);
    json_decref(order);
    pthread_cond_broadcast(&eraser->changed);
}

static void *run(void *argument)
{
    struct eraser *eraser = argument;
    pthread_mutex_lock(&eraser->lock);
    while (!eraser->is_cancelled) {
        struct task *task = eraser->is_working ? NULL : next_task(eraser);
        if (!task)
            pthread_cond_wait(&eraser->changed, &eraser->lock);
        else if (task->due > clock_steady())
            thread_wait_until(&eraser->changed, &eraser->lock, task->due);
        else
            work_on(eraser, task);
    }
    pthread_mutex_unlock(&eraser->lock);
    return NULL;
}

struct eraser *eraser_start(const struct eraser_options *options)
{
    struct eraser *eraser = memory_new(1, sizeof *eraser);
    eraser->hub = *options;
    pthread_mutex_init(&eraser->lock, NULL);
    pthread_cond_init(&eraser->changed, NULL);
    struct snapshot *snapshot = catalog_snapshot(options->catalog);
    const struct shelf *orders = snapshot_shelf(snapshot, &erasure_kind);
    for (size_t i = 0; i < orders->count; i++)
        if (!order_is_done(orders->documents[i]->spec))
            map_add(&eraser->tasks, slice_of(orders->documents[i]->name), sizeof(struct task));
    snapshot_release(snapshot);
    eraser->thread = thread_start("eraser", run, eraser);
    return eraser;
}

void eraser_cancel(struct eraser *eraser)
{
    if (!eraser)
        return;
    pthread_mutex_lock(&eraser->lock);
    eraser->is_cancelled = true;
    pthread_cond_broadcast(&eraser->changed);
    pthread_mutex_unlock(&eraser->lock);
}

void eraser_free(struct eraser *eraser)
{
    if (!eraser)
        return;
    eraser_cancel(eraser);
    pthread_join(eraser->thread, NULL);
    map_clear(&eraser->tasks);
    map_clear(&eraser->used);
    free(eraser);
}

/* With the lock. */
static int charge_link(struct eraser *eraser, const struct erasure_request *request,
                       struct error *err)
{
    if (clock_steady() >= eraser->used_until) {
        map_clear(&eraser->used);
        eraser->used_until = clock_steady() + HOUR;
    }
    struct allowance *used = map_find(&eraser->used, MAP_KEY(request->subject->id));
    used = used ? used : map_add(&eraser->used, MAP_KEY(request->subject->id), sizeof *used);
    int *count = request->is_dry_run ? &used->dry_runs : &used->erasures;
    int limit = request->is_dry_run ? ERASER_LINK_DRY_RUNS_MAX : ERASER_LINK_ERASURES_MAX;
    if (*count >= limit)
        return error_set(err, ERROR_BUSY, "a link may ask for %d %s in an hour: try again later",
                         limit, request->is_dry_run ? "dry runs" : "erasures");
    ++*count;
    return 0;
}

static int admit(struct eraser *eraser, const struct erasure_request *request, struct error *err)
{
    pthread_mutex_lock(&eraser->lock);
    size_t waiting = map_count(&eraser->tasks) + eraser->admitted;
    int result = 0;
    if (waiting >= (request->by ? ERASER_QUEUE_MAX : ERASER_QUEUE_MAX / 2))
        result = error_set(err, ERROR_BUSY, "%zu erasures are waiting: try again later", waiting);
    else if (!request->by)
        result = charge_link(eraser, request, err);
    eraser->admitted += result == 0;
    pthread_mutex_unlock(&eraser->lock);
    return result;
}

struct caller {
    struct eraser *eraser;
    const struct erasure_request *request;
};

static int check_caller(void *context, struct error *err)
{
    const struct caller *caller = context;
    if (check_running(caller->eraser, err) < 0)
        return -1;
    return caller->request->is_abandoned(caller->request->context)
               ? error_set(err, ERROR_IO, "the caller has closed its connection")
               : 0;
}

/* With the lock. */
static int await_change(struct caller *caller, struct error *err)
{
    struct eraser *eraser = caller->eraser;
    if (check_caller(caller, err) < 0)
        return -1;
    thread_wait_until(&eraser->changed, &eraser->lock, clock_steady() + GLANCE);
    return 0;
}

/* With the lock, which it lets go meanwhile. Erasures go first. */
static json_t *rehearse(struct caller *caller, json_t *order, struct error *err)
{
    struct eraser *eraser = caller->eraser;
    while (eraser->is_working || (next_task(eraser) && next_task(eraser)->due <= clock_steady()))
        if (await_change(caller, err) < 0)
            return NULL;
    eraser->is_working = true;
    pthread_mutex_unlock(&eraser->lock);
    int result = order_rehearse(&eraser->hub, order, check_caller, caller, err);
    pthread_mutex_lock(&eraser->lock);
    eraser->is_working = false;
    pthread_cond_broadcast(&eraser->changed);
    return result < 0 ? NULL : order_receipt(order);
}

/* With the lock. A hub that is only busy is waited for. */
static json_t *await_receipt(struct caller *caller, const char *name, struct error *err)
{
    struct eraser *eraser = caller->eraser;
    struct task *task = map_add(&eraser->tasks, slice_of(name), sizeof *task);
    *task = (struct task){.due = clock_steady(), .is_awaited = true};
    pthread_cond_broadcast(&eraser->changed);
    while (!task->receipt && await_change(caller, err) == 0) {
        if (task->failure.code && task->failure.code != ERROR_BUSY) {
            error_format(err, ERROR_IO, "%s", task->failure.message);
            break;
        }
    }
    json_t *receipt = task->receipt;
    task->is_awaited = false;
    if (receipt)
        map_remove(&eraser->tasks, task);
    else
        error_format_prefix(err, "the erasure is not done yet, and will go on by itself");
    return receipt;
}

json_t *eraser_erase(struct eraser *eraser, const struct erasure_request *request,
                     struct error *err)
{
    if (admit(eraser, request, err) < 0)
        return NULL;
    struct caller caller = {eraser, request};
    json_t *order = order_draft(&eraser->hub, request, err);
    char *name =
        order && !request->is_dry_run ? order_place(&eraser->hub, request, order, err) : NULL;
    pthread_mutex_lock(&eraser->lock);
    json_t *receipt = order && request->is_dry_run ? rehearse(&caller, order, err) : NULL;
    eraser->admitted--;
    if (name)
        receipt = await_receipt(&caller, name, err);
    pthread_mutex_unlock(&eraser->lock);
    json_decref(order);
    free(name);
    return receipt;
}

json_t *eraser_list(struct eraser *eraser, const struct document *subject)
{
    struct snapshot *snapshot = catalog_snapshot(eraser->hub.catalog);
    struct shelf orders = order_shelf(snapshot, subject->id);
    json_t *receipts = json_array();
    pthread_mutex_lock(&eraser->lock);
    for (size_t i = 0; i < orders.count; i++) {
        const json_t *order = orders.documents[i]->spec;
        const struct task *task = map_find(&eraser->tasks, slice_of(orders.documents[i]->name));
        json_t *receipt = order_receipt(order);
        if (task && task->failure.code && !order_is_done(order))
            json_object_set_new(receipt, "error", json_string(task->failure.message));
        json_array_append_new(receipts, receipt);
    }
    pthread_mutex_unlock(&eraser->lock);
    snapshot_release(snapshot);
    return receipts;
}
