/* The operator of rules: takes each reading to its track, and each track through its silences. */
#include "base/memory.h"
#include "compute/outlet.h"
#include "compute/rule/alert.h"
#include "reading/render.h"

/* What goes wrong with one reading tends to with many, so each is told at most this often. */
#define COMPLAINT_INTERVAL MINUTE

enum complaint {
    COMPLAINT_MISFIT,
    COMPLAINT_LATE,
    COMPLAINT_NO_ROOM,
    COMPLAINT_LONG_GROUP,
    COMPLAINT_COUNT,
};

struct detector {
    const struct document *document;
    const struct rule *rule;
    struct states *states;
    struct timers timers;
    struct snapshot *snapshot; /* kept only if the rule names a model */
    bool is_steady[COMPUTATION_INPUTS_MAX];

    struct schema *schemas[COMPUTATION_INPUTS_MAX];
    /* After a restart a silence may have to be judged before any row has shown the schemas. */
    enum expr_type kept_types[TERMS_MAX];
    bool is_compiled;
    struct program *program; /* NULL if the rule does not fit its inputs */
    struct error misfit;

    struct buffer group;
    int64_t quiet_until[COMPLAINT_COUNT];
};

static struct track *track_of(const struct timer *timer)
{
    return CONTAINER_OF(timer, struct track, timer);
}

static struct slice name_timer(const struct timer *timer)
{
    return states_key(track_of(timer));
}

static void *open_detector(const struct operator_setting *setting, struct error *err)
{
    (void)err;
    struct detector *detector = memory_new(1, sizeof *detector);
    detector->rule = setting->document->spec;
    detector->document = setting->document;
    detector->states = setting->states;
    detector->timers.name = name_timer;
    return detector;
}

static void close_detector(void *self)
{
    struct detector *detector = self;
    program_free(detector->program);
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        schema_release(detector->schemas[i]);
    snapshot_release(detector->snapshot);
    timers_free(&detector->timers);
    buffer_free(&detector->group);
    free(detector);
}

/* The rule's status tells of a model that is wrong. */
static void find_models(struct detector *detector)
{
    if (detector->program && detector->snapshot)
        (void)program_find_models(detector->program, detector->snapshot, detector->document,
                                  &(struct error){0});
}

static void follow(void *self, const struct snapshot *snapshot)
{
    struct detector *detector = self;
    const struct program *outline = detector->rule->outline;
    struct snapshot *before = detector->snapshot;
    bool names_model = false;
    for (size_t i = 0; i < outline->term_count; i++)
        names_model |= term_names_model(&outline->terms[i]);
    detector->snapshot = names_model ? snapshot_retain(snapshot) : NULL;
    snapshot_release(before);
    const struct computation *computation = &detector->rule->computation;
    for (size_t i = 0; i < computation->input_count; i++)
        detector->is_steady[i] =
            !outline->hears_silence && outlet_find_steady(snapshot, computation->inputs[i]);
    find_models(detector);
}

static void compile(struct detector *detector)
{
    if (detector->is_compiled)
        return;
    struct program_options options = {.kept_types = detector->kept_types};
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        options.schemas[i] = detector->schemas[i];
    program_free(detector->program);
    detector->program = program_compile(detector->rule, &options, &detector->misfit);
    if (!detector->program)
        (void)error_prefix(&detector->misfit, "the rule does not fit its input");
    detector->is_compiled = true;
    find_models(detector);
}

static void adopt_schemas(struct detector *detector, const struct input_rows *rows)
{
    for (size_t i = 0; i < detector->rule->computation.input_count; i++) {
        if (!rows->schemas[i] || rows->schemas[i] == detector->schemas[i])
            continue;
        schema_release(detector->schemas[i]);
        detector->schemas[i] = schema_retain(rows->schemas[i]);
        detector->is_compiled = false;
    }
    compile(detector);
}

static void complain(struct detector *detector, enum complaint complaint,
                     const struct input_row *row, struct yield *yield)
{
    const char *const reasons[] = {
        [COMPLAINT_MISFIT] = detector->misfit.message,
        [COMPLAINT_LATE] = "it came too long after newer readings, and the rule left it out",
        [COMPLAINT_NO_ROOM] = "the rule's states take all of their 256 MB, so it was left out of "
                              "the windows: use shorter ones, or fewer groups",
        [COMPLAINT_LONG_GROUP] = "the name of its group has more than 1024 bytes",
    };
    if (arrival_of(row) < detector->quiet_until[complaint])
        return;
    detector->quiet_until[complaint] = arrival_of(row) + COMPLAINT_INTERVAL;
    struct buffer reading = {0};
    struct cause cause = cause_of(row);
    render_reading(&reading, detector->schemas[row->input], row->batch, row->row);
    yield_begin_cause(yield, &cause);
    yield_reject(yield, buffer_slice(&reading), slice_of(reasons[complaint]));
    buffer_free(&reading);
}

static void set_timer(struct detector *detector, struct track *track)
{
    timers_set(&detector->timers, &track->timer, track_due(track, detector->rule));
}

/* Judges the track at its next instant without a reading. */
static void pass_instant(struct detector *detector, struct track *track, struct place after,
                         struct yield *yield)
{
    const struct rule *rule = detector->rule;
    struct program *program = detector->program;
    int64_t time = track_next_instant(track, rule);
    struct slice device =
        rule->computation.mixes_devices ? buffer_slice(&track->device) : states_key(track);
    struct instant instant = {time, time, .device = device, .states = detector->states};
    scope_load_silence(&program->scope, device, time, program->values);
    program_step(program, track->recalls, &instant);
    enum verdict verdict = track_judge(track, rule, program, &instant);
    if (verdict != VERDICT_NONE)
        alert_yield(yield, &(struct cause){device, time, after}, verdict, states_key(track), rule,
                    program);
}

/* Takes the track through the gap before a reading, which is then loaded again. */
static void pass_gap(struct detector *detector, struct track *track, int64_t until,
                     const struct input_row *row, struct yield *yield)
{
    if (track_next_instant(track, detector->rule) >= until)
        return;
    do
        pass_instant(detector, track, row->after, yield);
    while (track_next_instant(track, detector->rule) < until);
    (void)program_admit(detector->program, row);
}

static void judge_reading(struct detector *detector, struct track *track, int64_t time,
                          struct slice key, const struct input_row *row, struct yield *yield)
{
    const struct rule *rule = detector->rule;
    /* Among several devices or streams, a reading that is behind is still its source's news. */
    bool has_one_source = !rule->computation.mixes_devices && rule->computation.input_count == 1;
    struct cause cause = cause_of(row);
    struct instant instant = {.now = MAX(track->clock, time),
                              .time = time,
                              .has_reading = true,
                              .is_overtaken = has_one_source && time < track->clock,
                              .is_steady = detector->is_steady[row->input],
                              .device = cause.device,
                              .states = detector->states};
    track->clock = instant.now;
    track->arrived = arrival_of(row);
    program_step(detector->program, track->recalls, &instant);
    enum verdict verdict = instant.is_overtaken && !rule->is_for_each
                               ? VERDICT_NONE
                               : track_judge(track, rule, detector->program, &instant);
    if (verdict != VERDICT_NONE)
        alert_yield(yield, &cause, verdict, key, rule, detector->program);
    if (instant.lacks_room)
        complain(detector, COMPLAINT_NO_ROOM, row, yield);
}

static void take_in_track(struct detector *detector, struct slice key, const struct input_row *row,
                          struct yield *yield)
{
    const struct rule *rule = detector->rule;
    struct track *track = states_change(detector->states, key);
    struct cause cause = cause_of(row);
    int64_t time = cause.ts;
    bool is_timed = rule->outline->hears_silence || (track && track->is_standing);
    if (!track || !track_place(track, rule, &time, arrival_of(row), detector->states)) {
        complain(detector, track ? COMPLAINT_LATE : COMPLAINT_NO_ROOM, row, yield);
        return;
    }
    if (is_timed)
        pass_gap(detector, track, time, row, yield);
    judge_reading(detector, track, time, key, row, yield);
    if (rule->computation.mixes_devices)
        track_note_device(track, cause.device, detector->states);
    if (is_timed || track->is_standing)
        set_timer(detector, track);
}

static void take_row(struct detector *detector, const struct input_row *row, struct yield *yield)
{
    const struct rule *rule = detector->rule;
    if (!program_admit(detector->program, row))
        return;
    struct cause cause = cause_of(row);
    struct slice key = cause.device;
    if (rule->computation.mixes_devices) {
        detector->group.length = 0;
        if (!alert_name_group(&detector->group, rule, detector->program))
            return;
        key = buffer_slice(&detector->group);
    }
    if (rule->computation.mixes_devices && key.length > ALERT_GROUP_MAX)
        complain(detector, COMPLAINT_LONG_GROUP, row, yield);
    else if (rule->is_stateless)
        judge_reading(detector, &(struct track){.clock = cause.ts}, cause.ts, key, row, yield);
    else
        take_in_track(detector, key, row, yield);
}

static ssize_t take(void *self, const struct input_rows *rows, struct yield *yield,
                    struct error *err)
{
    (void)err;
    struct detector *detector = self;
    adopt_schemas(detector, rows);
    size_t count = 0;
    for (; count < rows->count && !yield_is_full(yield); count++) {
        if (detector->program)
            take_row(detector, &rows->each[count], yield);
        else
            complain(detector, COMPLAINT_MISFIT, &rows->each[count], yield);
    }
    return (ssize_t)count;
}

/* A rule that cannot read its input cannot say that it is silent. */
static int64_t due(void *self)
{
    struct detector *detector = self;
    compile(detector);
    const struct timer *first = timers_first(&detector->timers);
    return first && detector->program ? first->due : NEVER;
}

static void tick(void *self, int64_t now, struct place at, struct yield *yield)
{
    struct detector *detector = self;
    while (due(detector) <= now && !yield_is_full(yield)) {
        struct track *track = track_of(timers_first(&detector->timers));
        states_touch(detector->states, track);
        pass_instant(detector, track, at, yield);
        set_timer(detector, track);
    }
}

static int check(const struct snapshot *snapshot, const struct document *document,
                 const struct input_shape *inputs, json_t *warnings, struct error *err)
{
    const struct rule *rule = document->spec;
    struct program_options options = {.needs_all_names = true, .warnings = warnings};
    for (size_t i = 0; i < rule->computation.input_count; i++) {
        options.schemas[i] = inputs[i].schema;
        options.needs_all_names &= !inputs[i].may_grow;
    }
    struct program *program = program_compile(rule, &options, err);
    int result = program ? program_find_models(program, snapshot, document, err) : -1;
    program_free(program);
    return result;
}

static void pack(void *self, const void *state, struct buffer *out)
{
    const struct detector *detector = self;
    track_pack(state, detector->rule, out);
}

static bool unpack(void *self, void *state, struct reader *reader)
{
    struct detector *detector = self;
    struct track *track = state;
    const struct program *outline = detector->rule->outline;
    track_unpack(track, detector->rule, reader, detector->states);
    if (reader->failed)
        return false;
    for (size_t i = 0; i < outline->term_count; i++)
        if (outline->terms[i].function->keeps == KEEPS_TRAIL && !detector->kept_types[i])
            detector->kept_types[i] = trail_type(&track->recalls[i].trail);
    detector->is_compiled = false;
    set_timer(detector, track);
    return true;
}

static void clear(void *self, void *state)
{
    struct detector *detector = self;
    struct track *track = state;
    timers_set(&detector->timers, &track->timer, NEVER);
    track_clear(track, detector->rule, detector->states);
}

const struct operator_type rule_operator = {
    .state = &(const struct state_type){sizeof(struct track), pack, unpack, clear},
    .open = open_detector,
    .close = close_detector,
    .take = take,
    .check = check,
    .follow = follow,
    .due = due,
    .tick = tick,
};
