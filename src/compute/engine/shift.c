#include "compute/engine/shift.h"

#include "base/clock.h"
#include "base/memory.h"
#include "compute/model/fit.h"

/* Each tick is a record of the log, and cuts a batch of rows in two. */
#define TICK_INTERVAL (50 * MILLISECOND)

struct shift {
    struct shift_options options;
    const struct operator_type *type;
    void *self;
    struct source *source;
    struct snapshot *documents; /* with the fits that the operator knows, if it follows them */
    struct checkpoint saved;
    bool has_changed;
    int64_t next_tick; /* none comes before this */

    bool is_retracing;
    size_t ticks_retraced;

    /* For an operator whose outputs come later. */
    struct source *scout; /* it runs ahead, only to count */
    uint64_t waiting;
    struct place finished;
};

static struct place later_of(struct place a, struct place b)
{
    return place_is_before(a, b) ? b : a;
}

static struct source *open_source(const struct shift *shift, struct place from)
{
    const struct document *document = shift->options.setting.document;
    const struct computation *computation = computation_of(document);
    return source_open(&(struct source_options){.catalog = shift->options.catalog,
                                                .lake = shift->options.lake,
                                                .party = document->owner,
                                                .inputs = computation->inputs,
                                                .input_count = computation->input_count,
                                                .from = from,
                                                .mixes_devices = computation->mixes_devices});
}

/* With no states to bring up to date, there is nothing to retrace. */
static void begin(struct shift *shift)
{
    const struct trace *trace = shift->options.trace;
    shift->is_retracing = shift->type->state && !trace_is_empty(trace);
    struct place from = shift->saved.place;
    if (!shift->is_retracing)
        from = later_of(later_of(from, trace->last), (struct place){shift->options.skips_to, 0});
    shift->has_changed = !trace_is_empty(trace) || place_is_before(shift->saved.place, from);
    shift->finished = from;
    shift->source = open_source(shift, from);
    shift->scout = shift->type->collect ? open_source(shift, from) : NULL;
}

struct shift *shift_open(const struct shift_options *options, struct error *err)
{
    struct shift *shift = memory_new(1, sizeof *shift);
    struct operator_setting *setting = &shift->options.setting;
    struct database *database = catalog_database(options->catalog);
    shift->options = *options;
    shift->type = computation_of(setting->document)->type;
    setting->states = shift->type->state ? states_new(shift->type->state) : NULL;
    if ((shift->self = shift->type->open(setting, err)))
        shift_follow(shift);
    if (!shift->self || checkpoint_find(database, setting->document, &shift->saved, err) < 0 ||
        checkpoint_load_states(database, setting->document, setting->states, shift->self, err) <
            0) {
        shift_close(shift);
        return NULL;
    }
    begin(shift);
    return shift;
}

void shift_close(struct shift *shift)
{
    if (!shift)
        return;
    states_free(shift->options.setting.states, shift->self);
    if (shift->self)
        shift->type->close(shift->self);
    source_close(shift->source);
    source_close(shift->scout);
    snapshot_release(shift->documents);
    free(shift);
}

void shift_follow(struct shift *shift)
{
    if (!shift->type->follow)
        return;
    catalog_refresh(shift->options.catalog, &shift->documents);
    shift->type->follow(shift->self, shift->documents);
}

/* Any change can drop a fit, such as one that makes a stream personal. */
bool shift_has_old_fits(struct shift *shift)
{
    if (!shift->type->follow || shift->is_retracing)
        return false;
    struct snapshot *now = catalog_snapshot(shift->options.catalog);
    bool differs = snapshot_differs(shift->documents, now, &fit_kind) ||
                   snapshot_differs(shift->documents, now, &model_kind);
    snapshot_release(differs ? now : shift->documents);
    if (!differs)
        shift->documents = now;
    return differs;
}

static ssize_t take(struct shift *shift, const struct input_rows *rows, struct yield *yield,
                    struct error *err)
{
    ssize_t taken = shift->type->take(shift->self, rows, yield, err);
    if (taken > 0) {
        source_take(shift->source, (size_t)taken);
        shift->has_changed = true;
    }
    return taken;
}

/* Retracing. */

static void redo_tick(struct shift *shift, struct tick tick, struct yield *yield)
{
    if (shift->type->tick)
        shift->type->tick(shift->self, tick.now, tick.at, yield);
    shift->ticks_retraced++;
}

/* An input that has gone may stay so, and a trace keeps the log from being trimmed. */
static int give_up_retracing(struct shift *shift, const struct error *err)
{
    if (err->code == ERROR_FORBIDDEN || err->code == ERROR_INVALID) {
        source_close(shift->source);
        shift->source = open_source(shift, shift->options.trace->last);
        shift->is_retracing = false;
    }
    return -1;
}

static int retrace(struct shift *shift, log_position end, struct yield *yield, struct error *err)
{
    const struct trace *trace = shift->options.trace;
    bool has_tick = shift->ticks_retraced < trace->tick_count;
    struct place goal = has_tick ? trace->ticks[shift->ticks_retraced].at : trace->last;
    struct input_rows rows;
    if (source_peek_again(shift->source, end, &rows, err) < 0)
        return give_up_retracing(shift, err);
    size_t peeked = rows.count;
    for (rows.count = 0; rows.count < peeked; rows.count++)
        if (place_is_before(goal, rows.each[rows.count].after))
            break;
    if (rows.count > 0)
        return take(shift, &rows, yield, err) < 0 ? -1 : 1;
    if (peeked == 0 && place_is_before(source_place(shift->source), goal))
        return source_place(shift->source).position < end;
    if (has_tick)
        redo_tick(shift, trace->ticks[shift->ticks_retraced], yield);
    else
        shift->is_retracing = false;
    return 1;
}

/* New work. */

int64_t shift_due(const struct shift *shift)
{
    return shift->type->due ? MAX(shift->type->due(shift->self), shift->next_tick) : NEVER;
}

static int tick(struct shift *shift, int64_t now, struct step *step)
{
    step->has_ticked = shift->has_changed = true;
    step->tick = (struct tick){source_place(shift->source), now};
    shift->type->tick(shift->self, now, step->tick.at, &step->yield);
    shift->next_tick = yield_is_full(&step->yield) ? now : now + TICK_INTERVAL;
    return 1;
}

static size_t count_arrivals_before(const struct input_rows *rows, int64_t time)
{
    size_t count = time == NEVER ? rows->count : 0;
    while (count < rows->count && arrival_of(&rows->each[count]) < time)
        count++;
    return count;
}

static int advance(struct shift *shift, log_position end, int64_t quiet_until, struct step *step,
                   struct error *err)
{
    struct input_rows rows;
    if (source_peek(shift->source, end, &rows, err) < 0)
        return -1;
    int64_t due = shift_due(shift);
    if (rows.count == 0 && source_place(shift->source).position < end)
        return 1;
    if (rows.count == 0)
        return due <= quiet_until ? tick(shift, quiet_until, step) : 0;
    rows.count = count_arrivals_before(&rows, due);
    if (rows.count == 0)
        return tick(shift, arrival_of(rows.each), step);
    ssize_t taken = take(shift, &rows, &step->yield, err);
    step->readings = (size_t)MAX(taken, 0);
    return (int)MIN(taken, 1);
}

static int scout(struct shift *shift, log_position end, struct error *err)
{
    struct input_rows rows;
    if (source_place(shift->scout).position >= end)
        return 0;
    if (source_peek(shift->scout, end, &rows, err) < 0)
        return -1;
    if (rows.count > 0)
        source_take(shift->scout, rows.count);
    shift->waiting += rows.count;
    return 1;
}

/* The rows that were not finished are read again, under the rights that hold by then. */
static void rewind_to_finished(struct shift *shift)
{
    source_close(shift->source);
    source_close(shift->scout);
    shift->source = open_source(shift, shift->finished);
    shift->scout = open_source(shift, shift->finished);
    shift->waiting = 0;
}

/* Rows are offered only once they have been counted. What is finished is collected even while an
 * input cannot be read. */
static int exchange(struct shift *shift, log_position end, struct step *step, struct error *err)
{
    int scouted = scout(shift, end, err);
    log_position counted = source_place(shift->scout).position;
    int advanced = scouted < 0 ? -1 : advance(shift, counted, INT64_MIN, step, err);
    bool has_caught_up = source_place(shift->source).position >= counted;
    shift->waiting = has_caught_up ? 0 : shift->waiting - MIN(shift->waiting, step->readings);
    size_t held = shift->type->collect(shift->self, shift->waiting, &step->yield);
    step->readings = step->yield.cause_count;
    if (held == 0)
        shift->finished = source_place(shift->source);
    else if (step->readings > 0)
        shift->finished = step->yield.after;
    bool has_given_back = shift->type->give_back && shift->type->give_back(shift->self);
    if (has_given_back)
        rewind_to_finished(shift);
    if (step->readings == 0 && !has_given_back)
        return advanced < 0 ? -1 : MAX(scouted, advanced);
    shift->has_changed = true;
    return 1;
}

int shift_step(struct shift *shift, log_position end, int64_t quiet_until, struct step *step,
               struct error *err)
{
    yield_clear(&step->yield);
    step->has_ticked = false;
    step->readings = 0;
    if (shift->is_retracing) {
        int result = retrace(shift, end, &step->yield, err);
        yield_clear(&step->yield);
        return result;
    }
    return shift->scout ? exchange(shift, end, step, err)
                        : advance(shift, end, quiet_until, step, err);
}

bool shift_is_retracing(const struct shift *shift)
{
    return shift->is_retracing;
}

struct place shift_place(const struct shift *shift)
{
    return shift->scout ? shift->finished : source_place(shift->source);
}

size_t shift_state_count(const struct shift *shift)
{
    const struct states *states = shift->options.setting.states;
    return states ? states_count(states) : 0;
}

bool shift_has_changed(const struct shift *shift)
{
    return shift->has_changed;
}

int shift_save(struct shift *shift, log_position outputs_end, struct error *err)
{
    const struct operator_setting *setting = &shift->options.setting;
    struct checkpoint checkpoint = {shift_place(shift),
                                    MAX(shift->saved.outputs_from, outputs_end)};
    struct buffer changed = {0};
    if (setting->states)
        states_pack_changed(setting->states, shift->self, &changed);
    int result = checkpoint_save(catalog_database(shift->options.catalog), setting->document,
                                 checkpoint, buffer_slice(&changed), err);
    buffer_free(&changed);
    if (result < 0)
        return -1;
    if (setting->states)
        states_mark_saved(setting->states);
    shift->saved = checkpoint;
    shift->has_changed = false;
    return 0;
}

void shift_rest(struct shift *shift)
{
    source_rest(shift->source);
    if (shift->scout)
        source_rest(shift->scout);
}
