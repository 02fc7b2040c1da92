/* A computation's thread: it waits for work, has its shift do that, logs the outputs, and saves. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "compute/engine/internal.h"
#include "compute/engine/shift.h"

/* What has not been saved is worked out again after a crash, so saving need not be frequent. */
#define SAVE_INTERVAL (10 * SECOND)
/* Large states are saved less often, so that at most this share of the time goes on it. */
#define SAVE_SHARE 20
#define REST_AFTER (2 * SECOND)
#define RETRY_INTERVAL (500 * MILLISECOND)
#define POLL_INTERVAL (50 * MILLISECOND)
/* How long one that should leave waits for room in the log. */
#define PARTING_PATIENCE (5 * SECOND)

/* What the thread has while a shift lasts. */
struct duty {
    struct runner *runner;
    struct engine *engine;
    struct document *document;
    uint64_t stream;
    struct shift *shift;
    struct step step;
    struct log_record *records;
    size_t record_capacity;
    int64_t save_at, rest_at; /* by the steady clock */

    /* All that arrived before `time` lies before `end` in the log. */
    struct {
        int64_t time;
        log_position end;
    } lull;
};

void runner_wake(struct runner *runner)
{
    runner->is_woken = true;
    pthread_cond_signal(&runner->woken);
}

static void wake_from_outside(void *context)
{
    struct runner *runner = context;
    pthread_mutex_lock(&runner->engine->lock);
    runner_wake(runner);
    pthread_mutex_unlock(&runner->engine->lock);
}

static bool must_end(const struct runner *runner)
{
    return runner->engine->is_stopping || runner->is_deleted;
}

/* With the lock. */
static bool must_leave(const struct duty *duty)
{
    const struct runner *runner = duty->runner;
    if (must_end(runner))
        return true;
    return !shift_is_retracing(duty->shift) &&
           (runner->document != duty->document || engine_suspends(duty->engine, runner));
}

static bool is_asked_to_leave(const struct duty *duty)
{
    pthread_mutex_lock(&duty->engine->lock);
    bool is_asked = must_leave(duty);
    pthread_mutex_unlock(&duty->engine->lock);
    return is_asked;
}

/* With the lock. `err` is NULL when the trouble is over. */
static void set_trouble(struct runner *runner, const struct error *err)
{
    struct error *trouble = &runner->status.trouble;
    if (err && !trouble->code && !runner->is_deleted)
        report(REPORT_WARNING, "the %s \"%s\" stands still: %s", runner->document->kind->name,
               runner->document->name, err->message);
    if (err)
        *trouble = *err;
    else
        trouble->code = 0;
}

/* Being woken by new rows is no reason to try sooner. */
static void pause_after(const struct duty *duty, const struct error *err)
{
    struct runner *runner = duty->runner;
    int64_t deadline = clock_steady() + RETRY_INTERVAL;
    pthread_mutex_lock(&duty->engine->lock);
    set_trouble(runner, err);
    pthread_cond_broadcast(&duty->engine->progress);
    while (!must_end(runner) && runner->document == duty->document &&
           thread_wait_until(&runner->woken, &duty->engine->lock, deadline)) {
    }
    pthread_mutex_unlock(&duty->engine->lock);
}

/* Logging. */

static size_t make_records(struct duty *duty)
{
    const struct step *step = &duty->step;
    struct log_record model = {.type = LOG_OUTPUT,
                               .party = duty->document->owner,
                               .stream = duty->stream,
                               .time = step->yield.now};
    size_t count = 0;
    for (size_t i = 0; i < step->yield.count; i++)
        ARRAY_PUSH(duty->records, count, duty->record_capacity,
                   trace_record_output(model, yield_get(&step->yield, i)));
    if (step->has_ticked)
        ARRAY_PUSH(duty->records, count, duty->record_capacity,
                   trace_record_tick(model, step->tick));
    return count;
}

/* It comes before the append, or trimming could overtake it. */
static void hold_log(const struct duty *duty)
{
    pthread_mutex_lock(&duty->engine->lock);
    duty->runner->unsaved_from = log_status(duty->engine->options.log).end;
    pthread_mutex_unlock(&duty->engine->lock);
}

/* Fails only if it is asked to leave first. */
static int append(struct duty *duty, size_t count, log_position *first)
{
    struct log *log = duty->engine->options.log;
    int64_t patience = clock_steady() + PARTING_PATIENCE;
    for (struct error err; log_append_all(log, duty->records, count, first, &err) < 0;) {
        bool is_busy = err.code == ERROR_BUSY;
        if ((!is_busy || clock_steady() > patience) && is_asked_to_leave(duty))
            return -1;
        if (is_busy)
            log_wait_for_room(log, duty->records, count, clock_steady() + RETRY_INTERVAL);
        else
            pause_after(duty, &err);
    }
    log_submit(log);
    return 0;
}

static int log_step(struct duty *duty)
{
    struct trace *trace = &duty->runner->trace;
    size_t count = make_records(duty);
    log_position position = LOG_START;
    if (count == 0)
        return 0;
    if (trace_is_empty(trace))
        hold_log(duty);
    if (append(duty, count, &position) < 0)
        return -1;
    for (size_t i = 0; i < count; i++, position = LOG_AFTER(position)) {
        duty->records[i].position = position;
        trace_add(trace, &duty->records[i]);
    }
    return 0;
}

static int save(struct duty *duty, struct error *err)
{
    struct runner *runner = duty->runner;
    int64_t began = clock_steady();
    if (!shift_has_changed(duty->shift) || shift_is_retracing(duty->shift))
        return 0;
    if (log_sync(duty->engine->options.log, runner->trace.end, err) < 0 ||
        shift_save(duty->shift, runner->trace.end, err) < 0)
        return -1;
    trace_clear(&runner->trace);
    duty->save_at = began + MAX(SAVE_INTERVAL, (clock_steady() - began) * SAVE_SHARE);
    pthread_mutex_lock(&duty->engine->lock);
    runner->unsaved_from = NO_POSITION;
    pthread_mutex_unlock(&duty->engine->lock);
    return 0;
}

/* One turn. */

static void publish(const struct duty *duty)
{
    struct runner *runner = duty->runner;
    const struct yield *yield = &duty->step.yield;
    size_t rejects = 0;
    for (size_t i = 0; i < yield->count; i++)
        rejects += duty->records[i].properties.length > 0;
    pthread_mutex_lock(&duty->engine->lock);
    runner->done = shift_place(duty->shift).position;
    runner->outputs_end = MAX(runner->outputs_end, runner->trace.end);
    runner->is_lagging &= runner->done < runner->heard;
    runner->status.readings += duty->step.readings;
    runner->status.outputs += yield->count - rejects;
    runner->status.rejects += rejects;
    runner->status.states = shift_state_count(duty->shift);
    set_trouble(runner, NULL);
    pthread_cond_broadcast(&duty->engine->progress);
    pthread_mutex_unlock(&duty->engine->lock);
}

/* Silence must not be mistaken for a refinery that is behind. */
static void watch_for_lull(struct duty *duty)
{
    int64_t due = shift_due(duty->shift);
    int64_t now = clock_now();
    if (due <= now && duty->lull.time < due) {
        duty->lull.time = now;
        duty->lull.end = log_status(duty->engine->options.log).acknowledged;
    }
}

static void wait_for_work(struct duty *duty)
{
    struct runner *runner = duty->runner;
    int64_t now = clock_steady();
    int64_t due = shift_due(duty->shift);
    int64_t deadline = MIN(duty->rest_at, now + HOUR);
    if (shift_has_changed(duty->shift))
        deadline = MIN(deadline, MAX(duty->save_at, now + POLL_INTERVAL));
    if (due != NEVER) {
        int64_t wall = clock_now();
        deadline = MIN(deadline, now + (due > wall ? MIN(due - wall, MINUTE) : POLL_INTERVAL));
    }
    pthread_mutex_lock(&duty->engine->lock);
    while (!runner->is_woken && thread_wait_until(&runner->woken, &duty->engine->lock, deadline)) {
    }
    pthread_mutex_unlock(&duty->engine->lock);
}

static void tend(struct duty *duty, bool has_worked)
{
    struct error err;
    int64_t now = clock_steady();
    if (now >= duty->save_at && save(duty, &err) < 0) {
        report(REPORT_WARNING, "the %s \"%s\" cannot save its state: %s",
               duty->document->kind->name, duty->document->name, err.message);
        duty->save_at = now + SAVE_INTERVAL;
    }
    if (has_worked) {
        duty->rest_at = now + REST_AFTER;
    } else if (now >= duty->rest_at) {
        shift_rest(duty->shift);
        yield_free(&duty->step.yield);
        duty->rest_at = NEVER;
    }
}

/* From now on it hears of these streams, and what came before is before `heard`. */
static void listen_to_inputs(const struct duty *duty)
{
    struct runner *runner = duty->runner;
    const struct computation *computation = computation_of(duty->document);
    struct snapshot *snapshot = catalog_snapshot(duty->engine->options.catalog);
    uint64_t ids[COMPUTATION_INPUTS_MAX] = {0};
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        if (input_find(snapshot, duty->document->owner, computation->inputs[i], &input,
                       &(struct error){0}) == 0 &&
            !input.share)
            ids[i] = input.stream->id;
    }
    snapshot_release(snapshot);
    pthread_mutex_lock(&duty->engine->lock);
    memcpy(runner->inputs, ids, sizeof ids);
    runner->heard = duty->engine->refined;
    runner->is_changing = runner->document != duty->document;
    pthread_cond_broadcast(&duty->engine->progress);
    pthread_mutex_unlock(&duty->engine->lock);
}

/* What the engine wants of a turn. */
struct orders {
    bool leaves, is_deleted;
    log_position end;
    int64_t quiet_until;
};

static struct orders take_orders(struct duty *duty)
{
    struct runner *runner = duty->runner;
    bool has_lull =
        duty->lull.time && refinery_status(duty->engine->refinery).refined >= duty->lull.end;
    pthread_mutex_lock(&duty->engine->lock);
    /* A trace can lead past its inputs' last rows. */
    if (shift_is_retracing(duty->shift))
        runner->heard = duty->engine->refined;
    struct orders orders = {must_leave(duty), runner->is_deleted, runner->heard,
                            has_lull ? duty->lull.time : INT64_MIN};
    runner->is_woken = false;
    pthread_mutex_unlock(&duty->engine->lock);
    return orders;
}

/* Returns whether to save the shift. That must not be if it is ahead of the log. */
static bool work(struct duty *duty)
{
    for (;;) {
        struct error err;
        watch_for_lull(duty);
        struct orders orders = take_orders(duty);
        if (orders.leaves)
            return !orders.is_deleted;
        /* What is retraced after a crash should meet the fits that it first met. */
        if (shift_has_old_fits(duty->shift)) {
            save(duty, &err);
            shift_follow(duty->shift);
        }
        duty->step.yield.now = clock_now();
        int result = shift_step(duty->shift, orders.end, orders.quiet_until, &duty->step, &err);
        if (result >= 0 && log_step(duty) < 0)
            return false;
        if (result >= 0)
            publish(duty);
        tend(duty, result > 0);
        if (result == 0)
            wait_for_work(duty);
        else if (result < 0)
            pause_after(duty, &err);
    }
}

static int serve(struct duty *duty, log_position skips_to, struct error *err)
{
    struct runner *runner = duty->runner;
    const struct engine_options *hub = &duty->engine->options;
    struct shift_options options = {
        .catalog = hub->catalog,
        .lake = hub->lake,
        .setting = {duty->document, .units = hub->units, wake_from_outside, runner},
        .trace = &runner->trace,
        .skips_to = skips_to,
    };
    if (checkpoint_enrol(catalog_database(hub->catalog), duty->document, runner->start, err) < 0 ||
        !(duty->shift = shift_open(&options, err)))
        return -1;
    /* Where this version begins is stored before it does anything. */
    duty->save_at = shift_has_changed(duty->shift) ? 0 : clock_steady() + SAVE_INTERVAL;
    tend(duty, false);
    listen_to_inputs(duty);
    int result = work(duty) ? save(duty, err) : 0;
    shift_close(duty->shift);
    yield_free(&duty->step.yield);
    free(duty->records);
    return result;
}

void *runner_run(void *argument)
{
    struct runner *runner = argument;
    struct engine *engine = runner->engine;
    pthread_mutex_lock(&engine->lock);
    while (!must_end(runner)) {
        if (engine_suspends(engine, runner) && runner->unsaved_from == NO_POSITION) {
            pthread_cond_wait(&runner->woken, &engine->lock);
            continue;
        }
        struct duty duty = {runner, engine, document_retain(runner->document), runner->stream,
                            .rest_at = NEVER};
        log_position skips_to = runner->skips_to;
        runner->is_at_work = true;
        pthread_mutex_unlock(&engine->lock);
        struct error err;
        if (serve(&duty, skips_to, &err) < 0)
            pause_after(&duty, &err);
        document_release(duty.document);
        pthread_mutex_lock(&engine->lock);
        runner->is_at_work = false;
        if (trace_is_empty(&runner->trace))
            runner->unsaved_from = NO_POSITION;
        pthread_cond_broadcast(&engine->progress);
    }
    runner->has_ended = true;
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}
