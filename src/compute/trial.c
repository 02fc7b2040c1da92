#include "compute/trial.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "compute/chronicle.h"
#include "compute/notify/notifier.h"
#include "compute/source.h"
#include "refine/row.h"

/* A clock and a socket cost more to ask than a row does to take. */
#define STEPS_BETWEEN_CHECKS 256

struct run {
    struct trial *trial;
    const struct trial_options *options;
    const struct operator_type *type;
    void *self;
    struct yield yield;
    struct place place; /* after the last row that was taken */
    struct input_row *chosen;
    size_t chosen_capacity;
    struct chronicle chronicle; /* for a trial by time */
    struct map newest;          /* for any other: the latest time, by whose state it goes into */
    int64_t deadline;
    uint64_t steps;
    bool is_abandoned;
};

int trial_check(const struct trial_options *options, json_t *warnings, struct error *err)
{
    const struct document *document = options->document;
    const struct computation *computation = computation_of(document);
    if (computation->type->collect)
        return error_set(err, ERROR_INVALID,
                         "a process for compute units cannot be tried, for the units would act on "
                         "its tasks: apply it under another name");
    struct snapshot *snapshot = catalog_snapshot(options->catalog);
    struct input_shape shapes[COMPUTATION_INPUTS_MAX] = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < computation->input_count; i++) {
        struct input input;
        result = input_find(snapshot, document->owner, computation->inputs[i], &input, err);
        if (result == 0)
            shapes[i] = input_shape(&input, options->lake);
    }
    if (result == 0 && computation->type->check)
        result = computation->type->check(snapshot, document, shapes, warnings, err);
    for (size_t i = 0; i < computation->input_count; i++)
        schema_release(shapes[i].schema);
    struct error problem;
    if (notifier_check(snapshot, document, &problem) < 0)
        json_array_append_new(warnings,
                              json_sprintf("it could not be applied: %s", problem.message));
    snapshot_release(snapshot);
    return result;
}

static void append_finding(struct buffer *out, struct output_reading output)
{
    static const char opening[] = "{\"" ROW_TIME_KEY "\":\"";
    struct slice time = slice_after(output.json, strlen(opening));
    time = slice_between(time.data, memchr(time.data, '"', time.length));
    buffer_printf(out, "%s{\"ts\":\"%.*s\",\"device\":", out->length ? "," : "", SLICE_ARGS(time));
    text_append_json_string(out, output.device);
    if (output.reason.length == 0) {
        buffer_append_slice(out, slice_after(output.json, strlen(opening) + time.length + 1));
        return;
    }
    buffer_append_text(out, ",\"reason\":");
    text_append_json_string(out, output.reason);
    buffer_append_byte(out, '}');
}

static void gather(struct run *run)
{
    for (size_t i = 0; i < run->yield.count; i++) {
        struct output_reading output = yield_get(&run->yield, i);
        struct trial_findings *findings =
            output.reason.length ? &run->trial->errors : &run->trial->outputs;
        findings->count++;
        if (findings->shown < run->options->shown &&
            findings->json.length < TRIAL_SHOWN_BYTES_MAX) {
            append_finding(&findings->json, output);
            findings->shown++;
        }
    }
    yield_clear(&run->yield);
}

static bool has_stopped(const struct run *run)
{
    return run->trial->bound || run->is_abandoned;
}

/* Is asked only when there is more to do, so that a trial which ends at a bound is whole. */
static bool may_go_on(struct run *run, bool is_small_step)
{
    struct trial *trial = run->trial;
    if (trial->readings >= TRIAL_READINGS_MAX)
        trial->bound = "readings";
    else if (trial->outputs.count + trial->errors.count >= TRIAL_OUTPUTS_MAX)
        trial->bound = "outputs";
    else if (is_small_step && ++run->steps % STEPS_BETWEEN_CHECKS != 0)
        return !has_stopped(run);
    else if (clock_steady() >= run->deadline)
        trial->bound = "time";
    else
        run->is_abandoned = run->options->is_abandoned(run->options->context);
    return !has_stopped(run);
}

/* Each comes at the time for which it was asked, as on a hub that keeps up. */
static void tick_until(struct run *run, int64_t time)
{
    while (run->type->due && run->type->due(run->self) <= time && may_go_on(run, true)) {
        run->yield.now = run->type->due(run->self);
        run->type->tick(run->self, run->yield.now, run->place, &run->yield);
        gather(run);
    }
}

/* How many of the rows no tick can come between. */
static size_t count_together(const struct run *run, const struct input_rows *rows)
{
    size_t count = run->type->due ? 1 : rows->count;
    while (count < rows->count && arrival_of(&rows->each[count]) == arrival_of(rows->each))
        count++;
    return MIN(count, TRIAL_READINGS_MAX - run->trial->readings);
}

static int give(struct run *run, struct input_rows rows, struct error *err)
{
    while (rows.count > 0) {
        tick_until(run, arrival_of(rows.each));
        if (!may_go_on(run, run->type->due != NULL))
            break;
        struct input_rows together = rows;
        together.count = count_together(run, &rows);
        run->yield.now = arrival_of(rows.each);
        ssize_t taken = run->type->take(run->self, &together, &run->yield, err);
        if (taken < 0)
            return -1;
        gather(run);
        run->trial->readings += (uint64_t)taken;
        run->place = taken > 0 ? rows.each[taken - 1].after : run->place;
        rows.each += taken;
        rows.count -= (size_t)taken;
    }
    return 0;
}

static struct input_rows choose(struct run *run, struct input_rows rows)
{
    const struct trial_options *options = run->options;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        struct cause cause = cause_of(&rows.each[i]);
        if (cause.ts >= options->since && cause.ts < options->until &&
            (!options->device || slice_is(cause.device, options->device)))
            ARRAY_PUSH(run->chosen, count, run->chosen_capacity, rows.each[i]);
    }
    rows.each = run->chosen;
    rows.count = count;
    return rows;
}

/* Sources that share a state are never quite in step, and rules allow for that. */
static void count_overtaken(struct run *run, const struct input_rows *rows)
{
    const struct computation *computation = computation_of(run->options->document);
    int64_t slack = computation->mixes_devices || computation->input_count > 1 ? MINUTE : 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct cause cause = cause_of(&rows->each[i]);
        struct slice key = computation->mixes_devices ? SLICE("all") : cause.device;
        int64_t *newest = map_find(&run->newest, key);
        if (!newest)
            *(newest = map_add(&run->newest, key, sizeof *newest)) = cause.ts;
        run->trial->overtaken += cause.ts < *newest - slack;
        *newest = MAX(*newest, cause.ts);
    }
}

static int receive(struct run *run, struct input_rows rows, struct error *err)
{
    if (run->options->is_by_time)
        return chronicle_add(&run->chronicle, &rows, err);
    count_overtaken(run, &rows);
    return give(run, rows, err);
}

/* No row of the table from `since` on lies before this. */
static log_position first_of_table(const struct lake_snapshot *table, int64_t since)
{
    log_position first = 0;
    for (size_t i = 0; i < table->file_count; i++)
        first = MAX(first, table->files[i]->log_end);
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i]->newest >= since)
            first = MIN(first, table->files[i]->log_start);
    return first;
}

static log_position first_position(const struct trial_options *options,
                                   const struct snapshot *snapshot)
{
    const struct computation *computation = computation_of(options->document);
    log_position first = options->end;
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        struct lake_snapshot table = {0};
        if (input_find(snapshot, options->document->owner, computation->inputs[i], &input,
                       &(struct error){0}) == 0)
            lake_snapshot(options->lake, input.stream->name, input.stream->id, &table);
        first = MIN(first, first_of_table(&table, options->since));
        lake_snapshot_free(&table);
    }
    return first;
}

static int read_history(struct run *run, struct error *err)
{
    const struct trial_options *options = run->options;
    const struct computation *computation = computation_of(options->document);
    struct source *source = source_open(&(struct source_options){
        .catalog = options->catalog,
        .lake = options->lake,
        .party = options->document->owner,
        .inputs = computation->inputs,
        .input_count = computation->input_count,
        .from = run->place,
        .mixes_devices = computation->mixes_devices,
    });
    int result = 0;
    while (result == 0 && source_place(source).position < options->end && may_go_on(run, false)) {
        struct input_rows rows;
        result = chronicle_is_full(&run->chronicle)
                     ? error_set(err, ERROR_TOO_LARGE,
                                 "by time it holds at most %zu MB of readings: choose fewer, with "
                                 "since, until or device",
                                 CHRONICLE_BYTES_MAX / MIB)
                     : source_peek(source, options->end, &rows, err);
        if (result == 0)
            result = receive(run, choose(run, rows), err);
        if (result == 0 && rows.count > 0)
            source_take(source, rows.count);
    }
    source_close(source);
    return result;
}

static int operate(struct run *run, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(run->options->catalog);
    if (run->type->follow)
        run->type->follow(run->self, snapshot);
    run->place.position = first_position(run->options, snapshot);
    snapshot_release(snapshot);
    int64_t now = clock_now();
    if (read_history(run, err) < 0 || give(run, chronicle_sort(&run->chronicle), err) < 0)
        return -1;
    tick_until(run, MIN(run->options->until, now));
    return run->is_abandoned ? error_set(err, ERROR_IO, "no one waits for the trial") : 0;
}

static void ignore_wake(void *context)
{
    (void)context;
}

int trial_run(struct trial *trial, const struct trial_options *options, struct error *err)
{
    const struct operator_type *type = computation_of(options->document)->type;
    struct run run = {trial, options, type, .deadline = clock_steady() + TRIAL_TIME_MAX};
    struct states *states = type->state ? states_new(type->state) : NULL;
    run.self =
        type->open(&(struct operator_setting){options->document, states, .wake = ignore_wake}, err);
    int result = run.self ? operate(&run, err) : -1;
    states_free(states, run.self);
    if (run.self)
        type->close(run.self);
    yield_free(&run.yield);
    free(run.chosen);
    chronicle_free(&run.chronicle);
    map_clear(&run.newest);
    return result;
}

void trial_free(struct trial *trial)
{
    buffer_free(&trial->outputs.json);
    buffer_free(&trial->errors.json);
}
