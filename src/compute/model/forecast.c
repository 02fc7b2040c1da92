#include "compute/model/forecast.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "compute/model/dataset.h"
#include "compute/model/fit.h"
#include "compute/model/learnt.h"
#include "compute/model/recent.h"
#include "compute/operator.h"

struct forecaster {
    const struct document *document;
    struct states *states;
    struct document *fit; /* or NULL */
};

/* For each knot from the oldest: its time as 8 bytes, and its value as a double. */
static void pack_recent(void *self, const void *state, struct buffer *out)
{
    (void)self;
    const struct recent *recent = state;
    buffer_append(out, recent->knots, recent->count * sizeof *recent->knots);
}

static bool unpack_recent(void *self, void *state, struct reader *reader)
{
    const struct forecaster *forecaster = self;
    while (reader_has_more(reader)) {
        struct recent_knot knot;
        reader_copy(reader, &knot, sizeof knot);
        if (knot.ts < TIMESTAMP_MIN || knot.ts > TIMESTAMP_MAX || !dataset_is_usable(knot.value))
            return false;
        recent_add(state, forecaster->document->spec, knot.ts, knot.value);
    }
    return !reader->failed;
}

static void clear_recent(void *self, void *state)
{
    (void)self;
    (void)state;
}

static void *open_forecaster(const struct operator_setting *setting, struct error *err)
{
    (void)err;
    struct forecaster *forecaster = memory_new(1, sizeof *forecaster);
    *forecaster = (struct forecaster){setting->document, setting->states, NULL};
    return forecaster;
}

static void close_forecaster(void *self)
{
    struct forecaster *forecaster = self;
    document_release(forecaster->fit);
    free(forecaster);
}

/* The snapshot may be newer than its document, and the fit of another shape. */
static void follow_fit(void *self, const struct snapshot *snapshot)
{
    struct forecaster *forecaster = self;
    const struct document *document = forecaster->document;
    const struct document *fit = fit_find(snapshot, document, document->name, &(struct error){0});
    bool suits = fit && ((const struct learnt *)fit->spec)->shape ==
                            ((const struct model *)document->spec)->shape;
    document_release(forecaster->fit);
    forecaster->fit = suits ? document_retain(fit) : NULL;
}

static void write_forecast(struct yield *yield, double value, double forecast, int64_t time)
{
    if (!isfinite(forecast) || time > TIMESTAMP_MAX) {
        yield_reject(yield, SLICE(""), SLICE("the forecast, or its time, is out of range"));
        return;
    }
    struct buffer *out = yield_open(yield);
    buffer_append_text(out, ",\"value\":");
    text_append_number(out, value);
    buffer_append_text(out, ",\"forecast\":");
    text_append_number(out, forecast);
    buffer_append_text(out, ",\"forecast_for\":");
    timestamp_append_json(out, time);
    yield_close(yield);
}

static void take_value(const struct forecaster *forecaster, const struct cause *cause, double value,
                       struct yield *yield)
{
    const struct model *model = forecaster->document->spec;
    struct recent *recent = states_change(forecaster->states, cause->device);
    if (!recent) {
        yield_reject(yield, SLICE(""), SLICE("the model has no room for another device"));
        return;
    }
    recent_add(recent, model, cause->ts, value);
    const struct learnt_group *group =
        forecaster->fit ? learnt_choose(forecaster->fit->spec, cause->device, cause->ts) : NULL;
    if (group)
        write_forecast(yield, value, recent_forecast(recent, model, group->numbers),
                       cause->ts + model->ahead);
}

/* NaN if the row has none. */
static double number_of(const struct input_row *row, const struct schema *schema, int column)
{
    if (column < 0 || !column_type_is_number(schema->columns[column].type) ||
        !batch_has(row->batch, (size_t)column, row->row))
        return NAN;
    union cell cell = batch_cell(row->batch, (size_t)column, row->row);
    return schema->columns[column].type == COLUMN_INT ? (double)cell.integer : cell.real;
}

static ssize_t take_rows(void *self, const struct input_rows *rows, struct yield *yield,
                         struct error *err)
{
    (void)err;
    const struct forecaster *forecaster = self;
    const struct model *model = forecaster->document->spec;
    const struct schema *schema = rows->schemas[0];
    int column = rows->count > 0 ? schema_find(schema, model->field) : -1;
    size_t taken = 0;
    for (; taken < rows->count && !yield_is_full(yield); taken++) {
        struct cause cause = cause_of(&rows->each[taken]);
        double value = number_of(&rows->each[taken], schema, column);
        yield_begin_cause(yield, &cause);
        if (dataset_is_usable(value))
            take_value(forecaster, &cause, value, yield);
    }
    return (ssize_t)taken;
}

static int check_field(const struct snapshot *snapshot, const struct document *document,
                       const struct input_shape *inputs, json_t *warnings, struct error *err)
{
    (void)snapshot;
    const struct model *model = document->spec;
    const char *input = model->computation.inputs[0];
    int column = schema_find(inputs->schema, model->field);
    if (column < 0 && inputs->may_grow)
        json_array_append_new(warnings,
                              json_sprintf("\"%s\" has no field \"%s\" yet", input, model->field));
    else if (column < READING_FIRST_FIELD ||
             !column_type_is_number(inputs->schema->columns[column].type))
        return error_set(err, ERROR_INVALID, "field: \"%s\" has no numeric field \"%.100s\"", input,
                         model->field);
    return 0;
}

static const struct operator_type forecast_type = {
    .state =
        &(const struct state_type){sizeof(struct recent), pack_recent, unpack_recent, clear_recent},
    .open = open_forecaster,
    .close = close_forecaster,
    .take = take_rows,
    .check = check_field,
    .follow = follow_fit,
};

void forecast_equip(struct model *model)
{
    model->computation.type = &forecast_type;
    model->computation.state_format = model->shape;
    model->computation.fields =
        json_pack("{ssssss}", "value", "float", "forecast", "float", "forecast_for", "time");
}
