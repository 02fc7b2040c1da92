/* Waiting for computations: until they have caught up, or have been put aside for an erasure. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "compute/engine/checkpoint.h"
#include "compute/engine/internal.h"

#define SETTLE_PATIENCE (10 * SECOND)
#define SUSPEND_PATIENCE MINUTE

bool engine_suspends(const struct engine *engine, const struct runner *runner)
{
    return map_find(&engine->suspensions, slice_of(runner->document->name)) != NULL;
}

struct settling {
    struct engine *engine;
    struct snapshot *documents;
    int64_t deadline;
    struct map seen;
};

static bool is_worth_waiting_for(const struct runner *runner)
{
    return !runner->is_lagging && !runner->status.trouble.code && !runner->engine->is_stopping &&
           !engine_suspends(runner->engine, runner);
}

/* The runner may have gone afterwards. */
static struct runner *await_progress(struct engine *engine, const char *name, int64_t deadline)
{
    bool in_time = thread_wait_until(&engine->progress, &engine->lock, deadline);
    struct runner *runner = engine_find(engine, name);
    if (runner && !in_time)
        runner->is_lagging = true;
    return runner;
}

struct runner *engine_await_change(struct engine *engine, const char *name)
{
    int64_t deadline = clock_steady() + SETTLE_PATIENCE;
    struct runner *runner = engine_find(engine, name);
    while (runner && runner->is_changing && is_worth_waiting_for(runner))
        runner = await_progress(engine, name, deadline);
    return runner;
}

/* Returns the end of its outputs. */
static log_position wait_for_runner(const struct settling *settling, const char *name)
{
    struct engine *engine = settling->engine;
    pthread_mutex_lock(&engine->lock);
    struct runner *runner = engine_find(engine, name);
    log_position goal = runner ? runner->heard : LOG_START;
    while (runner && (runner->done < goal || runner->is_changing) && is_worth_waiting_for(runner) &&
           !computation_of(runner->document)->type->collect)
        runner = await_progress(engine, name, settling->deadline);
    log_position end = runner ? runner->outputs_end : LOG_START;
    pthread_mutex_unlock(&engine->lock);
    return end;
}

static void settle(struct settling *settling, const struct document *document)
{
    if (!document || map_find(&settling->seen, slice_of(document->name)))
        return;
    map_add(&settling->seen, slice_of(document->name), 1);
    const struct computation *computation = computation_of(document);
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        if (input_find(settling->documents, document->owner, computation->inputs[i], &input,
                       &(struct error){0}) == 0)
            settle(settling, computation_find(settling->documents, input.stream->name));
    }
    log_position end = wait_for_runner(settling, document->name);
    if (log_sync(settling->engine->options.log, end, &(struct error){0}) == 0)
        refinery_wait(settling->engine->refinery, end, settling->deadline);
}

void engine_settle(struct engine *engine, const char *name)
{
    struct settling settling = {engine, catalog_snapshot(engine->options.catalog),
                                .deadline = clock_steady() + SETTLE_PATIENCE};
    struct computation_walk walk = {0};
    if (name)
        settle(&settling, computation_find(settling.documents, name));
    for (const struct document *each;
         !name && (each = computation_next(settling.documents, &walk));)
        settle(&settling, each);
    map_clear(&settling.seen);
    snapshot_release(settling.documents);
}

/* One that has just been deleted counts too. */
static bool is_put_aside(const struct engine *engine, const char *name)
{
    for (const struct runner *runner = engine->runners; runner; runner = runner->next)
        if (strcmp(runner->document->name, name) == 0 &&
            (runner->is_at_work || (!runner->is_deleted && runner->unsaved_from != NO_POSITION)))
            return false;
    return true;
}

static void count_suspension(struct engine *engine, const char *name, int change)
{
    int *count = map_find(&engine->suspensions, slice_of(name));
    count = count ? count : map_add(&engine->suspensions, slice_of(name), sizeof *count);
    if ((*count += change) == 0)
        map_remove(&engine->suspensions, count);
    struct runner *runner = engine_find(engine, name);
    if (runner)
        runner_wake(runner);
}

int engine_suspend(struct engine *engine, const char *name, struct error *err)
{
    int64_t deadline = clock_steady() + SUSPEND_PATIENCE;
    bool in_time = true;
    pthread_mutex_lock(&engine->lock);
    count_suspension(engine, name, 1);
    while (in_time && !is_put_aside(engine, name))
        in_time = thread_wait_until(&engine->progress, &engine->lock, deadline);
    if (!in_time)
        count_suspension(engine, name, -1);
    pthread_mutex_unlock(&engine->lock);
    return in_time ? 0 : error_set(err, ERROR_IO, "the state of \"%s\" cannot be saved", name);
}

int engine_forget(struct engine *engine, const char *name, struct slice device, struct error *err)
{
    struct snapshot *documents = catalog_snapshot(engine->options.catalog);
    const struct document *document = computation_find(documents, name);
    int result = document ? checkpoint_forget(catalog_database(engine->options.catalog), document,
                                              device, err)
                          : 0;
    snapshot_release(documents);
    return result;
}

int engine_find_place(struct engine *engine, const char *name, struct place *place,
                      struct error *err)
{
    struct snapshot *documents = catalog_snapshot(engine->options.catalog);
    const struct document *document = computation_find(documents, name);
    struct checkpoint checkpoint = {0};
    int result = document ? checkpoint_find(catalog_database(engine->options.catalog), document,
                                            &checkpoint, err)
                          : 0;
    snapshot_release(documents);
    *place = checkpoint.place;
    return result;
}

int engine_lower_rank(struct engine *engine, const char *name, struct place place, uint64_t count,
                      struct error *err)
{
    struct snapshot *documents = catalog_snapshot(engine->options.catalog);
    const struct document *document = computation_find(documents, name);
    int result = document ? checkpoint_lower_rank(catalog_database(engine->options.catalog),
                                                  document, place, count, err)
                          : 0;
    snapshot_release(documents);
    return result;
}

void engine_resume(struct engine *engine, const char *name)
{
    pthread_mutex_lock(&engine->lock);
    count_suspension(engine, name, -1);
    pthread_mutex_unlock(&engine->lock);
}
