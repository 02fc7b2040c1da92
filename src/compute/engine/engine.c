/* Keeps one runner for each computation that the documents have. */
#include "access/share.h"
#include "base/memory.h"
#include "base/thread.h"
#include "compute/engine/checkpoint.h"
#include "compute/engine/internal.h"

#include <utlist.h>

/* In records: about what a start reads in a few hundredths of a second. */
#define HORIZON_LAG_MAX 100000

struct runner *engine_find(const struct engine *engine, const char *name)
{
    struct runner *runner = engine->runners;
    while (runner && (runner->is_deleted || strcmp(runner->document->name, name) != 0))
        runner = runner->next;
    return runner;
}

static struct runner *add_runner(struct engine *engine, const struct document *document)
{
    struct runner *runner = memory_new(1, sizeof *runner);
    runner->engine = engine;
    runner->document = document_retain(document);
    runner->stream = computation_output(engine->documents, document)->id;
    runner->unsaved_from = NO_POSITION;
    pthread_cond_init(&runner->woken, NULL);
    DL_APPEND(engine->runners, runner);
    return runner;
}

static void start_runner(struct runner *runner)
{
    runner->start = runner->heard = runner->engine->refined;
    runner->is_changing = true;
    runner->thread = thread_start("compute", runner_run, runner);
}

/* Its thread must have ended. */
static void remove_runner(struct engine *engine, struct runner *runner)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone item is its own `prev` */
    DL_DELETE(engine->runners, runner);
    document_release(runner->document);
    trace_clear(&runner->trace);
    pthread_cond_destroy(&runner->woken);
    free(runner);
}

struct engine *engine_open(const struct engine_options *options, struct error *err)
{
    struct engine *engine = memory_new(1, sizeof *engine);
    engine->options = *options;
    pthread_mutex_init(&engine->follow_lock, NULL);
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->progress, NULL);
    engine->documents = catalog_snapshot(options->catalog);
    struct computation_walk walk = {0};
    for (const struct document *each; (each = computation_next(engine->documents, &walk));)
        if (computation_of(each)->type)
            add_runner(engine, each);
    if (engine_recover(engine, err) == 0)
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_start(struct engine *engine, struct refinery *refinery)
{
    log_position refined = refinery_status(refinery).refined;
    pthread_mutex_lock(&engine->lock);
    engine->refinery = refinery;
    engine->refined = MAX(engine->refined, refined);
    for (struct runner *runner = engine->runners; runner; runner = runner->next)
        start_runner(runner);
    pthread_mutex_unlock(&engine->lock);
}

/* An amendment can put another stream there at any time. Zero if there is none. */
static uint64_t stream_behind(const struct snapshot *documents, const char *table)
{
    const struct document *share = snapshot_find(documents, &share_kind, table);
    const struct view *view = share ? ((const struct share *)share->spec)->view : NULL;
    return view ? view->stream : 0;
}

static bool reads_any(const struct runner *runner, const struct snapshot *documents,
                      const struct stream_readings *streams, size_t count)
{
    const struct computation *computation = computation_of(runner->document);
    for (size_t i = 0; i < computation->input_count; i++) {
        uint64_t input = runner->inputs[i] ? runner->inputs[i]
                                           : stream_behind(documents, computation->inputs[i]);
        /* One whose contract has ended is woken by anything, to find that out. */
        for (size_t j = 0; j < count; j++)
            if (input == 0 || input == streams[j].stream->id)
                return true;
    }
    return false;
}

void engine_hear(void *context, const struct stream_readings *streams, size_t count,
                 log_position end)
{
    struct engine *engine = context;
    struct snapshot *documents = catalog_snapshot(engine->options.catalog);
    pthread_mutex_lock(&engine->lock);
    engine->refined = end;
    for (struct runner *runner = engine->runners; runner; runner = runner->next) {
        if (runner->is_changing || reads_any(runner, documents, streams, count)) {
            runner->heard = end;
            runner_wake(runner);
        }
    }
    pthread_mutex_unlock(&engine->lock);
    snapshot_release(documents);
}

/* One that had nothing left to do goes on from now, and not from the past of a new input. */
static void give_document(struct runner *runner, const struct document *document)
{
    if (runner->done >= runner->heard)
        runner->skips_to = runner->engine->refined;
    document_release(runner->document);
    runner->document = document_retain(document);
    runner->is_changing = true;
    runner->is_lagging = false;
    runner->status.trouble.code = 0;
}

static void update_runners(struct engine *engine)
{
    for (struct runner *runner = engine->runners, *next; runner; runner = next) {
        next = runner->next;
        const struct document *now = computation_find(engine->documents, runner->document->name);
        runner->is_deleted |= !now || now->id != runner->document->id || !computation_of(now)->type;
        if (now && !runner->is_deleted && now != runner->document)
            give_document(runner, now);
        if (runner->has_ended) {
            pthread_join(runner->thread, NULL);
            remove_runner(engine, runner);
        } else if (runner->is_deleted || runner->is_changing) {
            runner_wake(runner);
        }
    }
}

/* If storing its start fails, its thread tries again. */
static void add_if_new(struct engine *engine, const struct document *document)
{
    pthread_mutex_lock(&engine->lock);
    bool is_new = computation_of(document)->type && !engine_find(engine, document->name);
    log_position start = engine->refined;
    if (is_new)
        start_runner(add_runner(engine, document));
    pthread_mutex_unlock(&engine->lock);
    if (is_new)
        checkpoint_enrol(catalog_database(engine->options.catalog), document, start,
                         &(struct error){0});
}

/* A model that no longer forecasts keeps no readings, which no erasure would look for. */
static void follow_document(struct engine *engine, const struct document *was,
                            const struct document *document)
{
    if (document == was)
        return;
    if (was && computation_of(was)->type && !computation_of(document)->type)
        checkpoint_drop(catalog_database(engine->options.catalog), document, &(struct error){0});
    add_if_new(engine, document);
}

void engine_follow(struct engine *engine)
{
    pthread_mutex_lock(&engine->follow_lock);
    struct snapshot *before = engine->documents;
    struct snapshot *now = catalog_snapshot(engine->options.catalog);
    pthread_mutex_lock(&engine->lock);
    engine->documents = now;
    bool is_running = !engine->is_stopping;
    if (is_running)
        update_runners(engine);
    pthread_mutex_unlock(&engine->lock);
    struct computation_walk walk = {0};
    for (const struct document *each; is_running && (each = computation_next(now, &walk));)
        follow_document(engine, snapshot_find(before, each->kind, each->name), each);
    snapshot_release(before);
    pthread_mutex_unlock(&engine->follow_lock);
}

static log_position move_horizon(struct engine *engine, uint64_t lag_max)
{
    pthread_mutex_lock(&engine->follow_lock);
    pthread_mutex_lock(&engine->lock);
    log_position needed = log_status(engine->options.log).synced;
    bool has_runners = engine->runners != NULL;
    for (const struct runner *runner = engine->runners; runner; runner = runner->next)
        if (!runner->is_deleted)
            needed = MIN(needed, runner->unsaved_from);
    pthread_mutex_unlock(&engine->lock);
    if (has_runners && log_distance(engine->horizon, needed) > lag_max &&
        checkpoint_save_horizon(catalog_database(engine->options.catalog), needed,
                                &(struct error){0}) == 0)
        engine->horizon = needed;
    pthread_mutex_unlock(&engine->follow_lock);
    return needed;
}

log_position engine_needed(struct engine *engine)
{
    return move_horizon(engine, HORIZON_LAG_MAX);
}

void engine_stop(struct engine *engine)
{
    if (!engine || !engine->refinery)
        return;
    pthread_mutex_lock(&engine->follow_lock);
    pthread_mutex_lock(&engine->lock);
    engine->is_stopping = true;
    for (struct runner *runner = engine->runners; runner; runner = runner->next)
        runner_wake(runner);
    pthread_mutex_unlock(&engine->lock);
    pthread_mutex_unlock(&engine->follow_lock);
    for (struct runner *runner = engine->runners; runner; runner = runner->next)
        pthread_join(runner->thread, NULL);
    move_horizon(engine, 0);
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    while (engine->runners)
        remove_runner(engine, engine->runners);
    snapshot_release(engine->documents);
    map_clear(&engine->suspensions);
    free(engine);
}

struct engine_status engine_status(struct engine *engine, const struct document *document)
{
    struct engine_status status = {0};
    pthread_mutex_lock(&engine->lock);
    const struct runner *runner = engine_await_change(engine, document->name);
    if (runner) {
        status = runner->status;
        status.is_behind = runner->done < runner->heard;
    }
    pthread_mutex_unlock(&engine->lock);
    return status;
}
