#include "compute/process/builtin_operator.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "compute/process/process.h"
#include "reading/render.h"
#include "refine/stream.h"

/* Where one input has one operand. */
struct binding {
    int column; /* -1 if it has none */
    bool converts;
    struct unit_conversion conversion;
    char *fault; /* why its unit will not do; or NULL */
};

struct runner {
    const struct document *document;
    const struct builtin *builtin;
    struct states *states;
    struct binding bindings[COMPUTATION_INPUTS_MAX][BUILTIN_OPERANDS_MAX];
    struct buffer scratch;
};

static const struct builtin *builtin_of(const struct document *document)
{
    return ((const struct process *)document->spec)->builtin;
}

/* A byte that is 1 once a reading has counted, that reading's time in 8 bytes, three doubles (lat,
 * lon and the total; or the loss, the temperature in °C and zero; or zeroes), and the window. */
static void pack(void *self, const void *packed, struct buffer *out)
{
    (void)self;
    const struct builtin_state *state = packed;
    buffer_append_byte(out, state->has_begun);
    buffer_append(out, &state->newest, sizeof state->newest);
    buffer_append(out, &state->kept, sizeof state->kept);
    mean_window_pack(&state->window, out);
}

static bool unpack(void *self, void *unpacked, struct reader *reader)
{
    struct runner *runner = self;
    struct builtin_state *state = unpacked;
    state->has_begun = reader_byte(reader);
    reader_copy(reader, &state->newest, sizeof state->newest);
    reader_copy(reader, &state->kept, sizeof state->kept);
    bool is_sound = mean_window_unpack(&state->window, reader);
    states_account(runner->states, (ptrdiff_t)mean_window_memory(&state->window));
    return is_sound && state->newest >= TIMESTAMP_MIN && state->newest <= TIMESTAMP_MAX;
}

static void clear(void *self, void *cleared)
{
    struct runner *runner = self;
    struct builtin_state *state = cleared;
    states_account(runner->states, -(ptrdiff_t)mean_window_memory(&state->window));
    mean_window_free(&state->window);
}

static void *open_runner(const struct operator_setting *setting, struct error *err)
{
    (void)err;
    struct runner *runner = memory_new(1, sizeof *runner);
    runner->document = setting->document;
    runner->builtin = builtin_of(setting->document);
    runner->states = setting->states;
    return runner;
}

static void close_runner(void *self)
{
    struct runner *runner = self;
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        for (size_t j = 0; j < BUILTIN_OPERANDS_MAX; j++)
            free(runner->bindings[i][j].fault);
    buffer_free(&runner->scratch);
    free(runner);
}

static const char *declared_unit(const struct snapshot *snapshot, const struct document *document,
                                 size_t index, const char *field)
{
    struct input input;
    if (input_find(snapshot, document->owner, computation_of(document)->inputs[index], &input,
                   &(struct error){0}) < 0)
        return NULL;
    const struct stream_spec *spec = input.stream->spec;
    for (size_t i = 0; i < spec->field_count; i++)
        if (strcmp(spec->fields[i].name, field) == 0)
            return spec->fields[i].stored_unit;
    return NULL;
}

static int find_conversion(const struct snapshot *snapshot, const struct document *document,
                           size_t input, size_t operand, struct binding *binding, struct error *err)
{
    const struct builtin *builtin = builtin_of(document);
    const char *to = builtin->function->operands[operand].unit;
    const char *from = declared_unit(snapshot, document, input, builtin->fields[operand]);
    binding->converts = to && from;
    if (binding->converts &&
        unit_conversion_find(slice_of(from), slice_of(to), &binding->conversion, err) < 0)
        return error_prefix(err, "the field \"%.100s\" of \"%s\"", builtin->fields[operand],
                            computation_of(document)->inputs[input]);
    return 0;
}

static void follow(void *self, const struct snapshot *snapshot)
{
    struct runner *runner = self;
    for (size_t i = 0; i < computation_of(runner->document)->input_count; i++)
        for (size_t j = 0; j < runner->builtin->field_count; j++) {
            struct binding *binding = &runner->bindings[i][j];
            struct error err = {0};
            bool is_found = find_conversion(snapshot, runner->document, i, j, binding, &err) == 0;
            free(binding->fault);
            binding->fault = is_found ? NULL : memory_copy_text(err.message);
        }
}

static int find_field(const struct schema *schema, const char *name)
{
    int column = schema ? schema_find(schema, name) : -1;
    return column >= READING_FIRST_FIELD ? column : -1;
}

static int check_number(const struct column *column, struct error *err)
{
    return column_type_is_number(column->type)
               ? 0
               : error_set(err, ERROR_INVALID, "the field \"%.100s\" is %s, and not a number",
                           column->name, column_type_names[column->type]);
}

static int check_operand(const struct snapshot *snapshot, const struct document *document,
                         const struct input_shape *inputs, size_t operand, json_t *warnings,
                         struct error *err)
{
    const char *field = builtin_of(document)->fields[operand];
    bool is_found = false;
    bool may_come = false;
    for (size_t i = 0; i < computation_of(document)->input_count; i++) {
        int column = find_field(inputs[i].schema, field);
        is_found |= column >= 0;
        may_come |= inputs[i].may_grow;
        if (column >= 0 &&
            (check_number(&inputs[i].schema->columns[column], err) < 0 ||
             find_conversion(snapshot, document, i, operand, &(struct binding){0}, err) < 0))
            return -1;
    }
    if (!is_found && !may_come)
        return error_set(err, ERROR_INVALID, "the input has no field \"%.100s\"", field);
    if (!is_found)
        json_array_append_new(warnings, json_sprintf("the input has no field \"%s\" yet", field));
    return 0;
}

static int check(const struct snapshot *snapshot, const struct document *document,
                 const struct input_shape *inputs, json_t *warnings, struct error *err)
{
    const struct builtin *builtin = builtin_of(document);
    for (size_t i = 0; i < builtin->field_count; i++)
        if (check_operand(snapshot, document, inputs, i, warnings, err) < 0)
            return error_prefix(err, "with: %s", builtin->function->operands[i].key);
    return 0;
}

static bool has_operands(const struct runner *runner, const struct input_row *row)
{
    for (size_t i = 0; i < runner->builtin->field_count; i++) {
        int column = runner->bindings[row->input][i].column;
        if (column < 0 || !batch_has(row->batch, (size_t)column, row->row))
            return false;
    }
    return true;
}

static int read_operand(const struct runner *runner, const struct schema *schema,
                        const struct input_row *row, size_t index, double *value, struct error *err)
{
    const struct builtin_operand *operand = &runner->builtin->function->operands[index];
    const struct binding *binding = &runner->bindings[row->input][index];
    const struct column *column = &schema->columns[binding->column];
    if (binding->fault)
        return error_set(err, ERROR_INVALID, "%s", binding->fault);
    if (check_number(column, err) < 0)
        return -1;
    union cell cell = batch_cell(row->batch, (size_t)binding->column, row->row);
    *value = column->type == COLUMN_INT ? (double)cell.integer : cell.real;
    if (binding->converts)
        *value = unit_convert(&binding->conversion, *value);
    if (*value >= operand->least && *value <= operand->most)
        return 0;
    return error_set(err, ERROR_INVALID, "\"%.100s\" is %g, which is not from %g to %g%s%s",
                     column->name, *value, operand->least, operand->most, operand->unit ? " " : "",
                     operand->unit ? operand->unit : "");
}

/* One reading from a wrong clock would make all that follow it late. */
static int check_time(const struct builtin_state *state, const struct input_row *row, int64_t ts,
                      struct error *err)
{
    if (ts > arrival_of(row) + DAY)
        return error_set(err, ERROR_INVALID, "its time is more than a day after its arrival");
    if (!state->has_begun || ts >= state->newest)
        return 0;
    char newest[TIMESTAMP_SIZE];
    timestamp_format(state->newest, newest);
    return error_set(err, ERROR_INVALID, "it is late: the device's readings have reached %s",
                     newest);
}

static int run_step(struct runner *runner, const struct input_row *row, struct builtin_step *step,
                    struct error *err)
{
    struct builtin_state *state = states_change(runner->states, cause_of(row).device);
    if (!state)
        return error_set(err, ERROR_TOO_LARGE,
                         "the process's states have no room for a new device");
    size_t memory = mean_window_memory(&state->window);
    step->may_grow = states_have_room(runner->states, memory);
    if (check_time(state, row, step->ts, err) < 0 ||
        runner->builtin->function->run(&runner->builtin->settings, state, step, err) < 0)
        return -1;
    states_account(runner->states, (ptrdiff_t)(mean_window_memory(&state->window) - memory));
    state->has_begun = true;
    state->newest = step->ts;
    return 0;
}

static int take_row(struct runner *runner, const struct schema *schema, const struct input_row *row,
                    struct yield *yield, struct error *err)
{
    const struct builtin *builtin = runner->builtin;
    struct cause cause = cause_of(row);
    struct builtin_step step = {.ts = cause.ts};
    yield_begin_cause(yield, &cause);
    for (size_t i = 0; i < builtin->field_count; i++)
        if (read_operand(runner, schema, row, i, &step.operands[i], err) < 0)
            return -1;
    if (run_step(runner, row, &step, err) < 0)
        return -1;
    struct buffer *out = yield_open(yield);
    for (size_t i = 0; i < builtin->result_count; i++) {
        buffer_append_text(out, ",\"");
        buffer_append_text(out, builtin->function->results[i].name);
        buffer_append_text(out, "\":");
        text_append_number(out, step.results[i]);
    }
    yield_close(yield);
    return 0;
}

static ssize_t take(void *self, const struct input_rows *rows, struct yield *yield,
                    struct error *err)
{
    (void)err;
    struct runner *runner = self;
    for (size_t i = 0; i < computation_of(runner->document)->input_count; i++)
        for (size_t j = 0; j < runner->builtin->field_count; j++)
            runner->bindings[i][j].column =
                find_field(rows->schemas[i], runner->builtin->fields[j]);
    size_t taken = 0;
    for (struct error reason; taken < rows->count && !yield_is_full(yield); taken++) {
        const struct input_row *row = &rows->each[taken];
        const struct schema *schema = rows->schemas[row->input];
        if (!has_operands(runner, row) || take_row(runner, schema, row, yield, &reason) == 0)
            continue;
        runner->scratch.length = 0;
        render_reading(&runner->scratch, schema, row->batch, row->row);
        yield_reject(yield, buffer_slice(&runner->scratch), slice_of(reason.message));
    }
    return (ssize_t)taken;
}

static const struct state_type state_type = {sizeof(struct builtin_state), pack, unpack, clear};

const struct operator_type builtin_operator = {
    .state = &state_type,
    .open = open_runner,
    .close = close_runner,
    .take = take,
    .check = check,
    .follow = follow,
};
