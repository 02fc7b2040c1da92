#include "contract/quality/meter.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>

/* Larger values count as this, so that no sum can overflow. */
#define METRIC_VALUE_MAX 1e18
#define SMALL_VALUE_MAX 1e9 /* whose parts fit in 64 bits */

/* Contracts were checked when they were proposed, so it cannot fail. */
static struct expr *compile_metric(const struct meter_order *order)
{
    return order->metric
               ? view_compile(order->subject.view, order->metric->expression, &(struct error){0})
               : NULL;
}

static void describe_column(struct buffer *out, const struct column *column)
{
    buffer_append_sized(out, slice_of(column->name));
    buffer_append_byte(out, (uint8_t)column->type);
}

static void describe_expr(struct buffer *out, const struct view *view, const char *text,
                          const struct expr *expr)
{
    size_t count = 0;
    const size_t *inputs = expr ? expr_inputs(expr, &count) : NULL;
    buffer_append_sized(out, slice_of(text ? text : ""));
    buffer_append_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        describe_column(out, &view->schema->columns[inputs[i]]);
        if (inputs[i] == READING_DEVICE)
            buffer_append_sized(out, slice_of(view->key ? view->key : ""));
        else if (view->masks && view->masks[inputs[i]].is_disguised)
            buffer_append_sized(out, slice_of(view->value_key));
    }
}

static void describe_admission(struct buffer *out, const struct meter_order *order)
{
    describe_expr(out, order->subject.view, order->charter->where, order->subject.view->where);
}

static void describe_measurement(struct buffer *out, const struct meter_order *order)
{
    const struct view *view = order->subject.view;
    struct expr *value = compile_metric(order);
    describe_expr(out, view, order->metric ? order->metric->expression : NULL, value);
    expr_free(value);
    if (order->metric || !order->charter->counts_bytes)
        return;
    /* All pseudonyms are of one length. */
    buffer_append_byte(out, view->key != NULL);
    for (size_t i = 0; i < view->schema->count; i++)
        describe_column(out, &view->schema->columns[i]);
}

static int64_t patience_of(const struct meter_order *order)
{
    const struct quality_terms *quality = order->charter->quality;
    return quality->uses_own_times ? quality->window : 0;
}

void meter_describe(struct buffer *out, const struct meter_order *order)
{
    buffer_append_byte(out, (uint8_t)order->kind);
    if (order->kind == METER_FAULTS) {
        judge_describe(out, order->subject.spec);
    } else if (order->kind == METER_COVER) {
        integer_pack(out, order->subject.spec->every);
        integer_pack(out, patience_of(order));
    } else {
        describe_admission(out, order);
        describe_measurement(out, order);
    }
}

void meter_open(struct meter *meter, const struct meter_order *order)
{
    meter->kind = order->kind;
    meter->charter = charter_hold(order->charter);
    meter->agreed = order->subject.spec;
    meter->rhythm = (struct rhythm){.every = meter->agreed->every, .patience = patience_of(order)};
    if (order->kind == METER_FAULTS && order->subject.view)
        meter->view = *order->subject.view; /* for its masks */
    if (order->kind < METER_ROWS)
        return;
    meter->view = *order->subject.view;
    meter->view.names_devices = false;
    meter->view.from = INT64_MIN;
    meter->view.until = NEVER;
    meter->value = compile_metric(order);
    meter->is_metric = order->metric != NULL;
    meter->counts_bytes = order->charter->counts_bytes;
    describe_admission(&meter->admission_text, order);
    describe_measurement(&meter->measurement_text, order);
}

void meter_close(struct meter *meter)
{
    judge_close(&meter->judge);
    free(meter->rhythm.anchors);
    lens_close(&meter->lens);
    expr_free(meter->value);
    sizer_close(&meter->sizer);
    buffer_free(&meter->admission_text);
    buffer_free(&meter->measurement_text);
    charter_release(&meter->charter);
}

void meter_bind(struct meter *meter, const struct checked_table *table)
{
    if (meter->kind == METER_FAULTS) {
        judge_close(&meter->judge);
        judge_open(&meter->judge, meter->agreed, &meter->view, table);
    } else if (meter->kind >= METER_ROWS) {
        lens_close(&meter->lens);
        lens_open(&meter->lens, &meter->view, table->schema);
        sizer_close(&meter->sizer);
        if (meter->counts_bytes && !meter->is_metric)
            sizer_open(&meter->sizer, &meter->lens);
    }
    meter->is_bound = true;
}

static struct finding *share(struct map *findings, const struct buffer *text, struct finding *own)
{
    struct finding **first = map_find(findings, buffer_slice(text));
    if (!first)
        *(first = map_add(findings, buffer_slice(text), sizeof(struct finding *))) = own;
    return *first;
}

void meters_share(struct map *meters)
{
    struct map admissions = {0};
    struct map measurements = {0};
    for (struct meter *meter = map_first(meters); meter; meter = map_next(meter)) {
        if (meter->kind >= METER_ROWS) {
            meter->admission = share(&admissions, &meter->admission_text, &meter->own_admission);
            meter->measurement =
                share(&measurements, &meter->measurement_text, &meter->own_measurement);
        }
    }
    map_clear(&admissions);
    map_clear(&measurements);
}

static wide scale_real(double real)
{
    if (fabs(real) < SMALL_VALUE_MAX)
        return (int64_t)(real * METER_SCALE + copysign(0.5, real));
    return (wide)(fmax(fmin(real, METRIC_VALUE_MAX), -METRIC_VALUE_MAX) * METER_SCALE);
}

/* A condition counts as a percentage, and a time or a duration in milliseconds. */
static wide scale(struct expr_value value)
{
    switch (value.type) {
    case EXPR_FLOAT:
        return scale_real(value.real);
    case EXPR_BOOL:
        return (wide)value.integer * 100 * METER_SCALE;
    case EXPR_INT:
        return (wide)value.integer * METER_SCALE;
    default:
        return (wide)value.integer * (METER_SCALE / MILLISECOND);
    }
}

struct sum meter_measure_block(struct meter *meter, struct specimen *specimen, size_t first,
                               size_t end, const bool *wanted)
{
    struct finding *admission = meter->admission;
    if (admission->block_serial != specimen->block_serial) {
        admission->block_serial = specimen->block_serial;
        for (size_t row = first; row < end; row++)
            admission->admits[row % SIZER_BLOCK_ROWS] =
                lens_admits(&meter->lens, specimen->readings, row);
    }
    static const uint32_t no_bytes[SIZER_BLOCK_ROWS];
    const uint32_t *sizes = meter->counts_bytes ? sizer_measure(&meter->sizer, &specimen->sizes,
                                                                specimen->readings, first)
                                                : no_bytes;
    uint64_t count = 0;
    uint64_t bytes = 0;
    for (size_t row = first; row < end; row++) {
        size_t place = row % SIZER_BLOCK_ROWS;
        uint64_t counts = admission->admits[place] & wanted[place];
        count += counts;
        bytes += counts * sizes[place];
    }
    return (struct sum){bytes, (int64_t)count};
}

void meter_admit(struct meter *meter, const struct specimen *specimen)
{
    struct finding *admission = meter->admission;
    admission->serial = specimen->serial;
    admission->counts = admission->block_serial == specimen->block_serial
                            ? admission->admits[specimen->row % SIZER_BLOCK_ROWS]
                            : lens_admits(&meter->lens, specimen->readings, specimen->row);
}

void meter_evaluate(struct meter *meter, struct specimen *specimen)
{
    struct finding *finding = meter->measurement;
    finding->serial = specimen->serial;
    if (!meter->is_metric) {
        finding->counts = true;
        finding->value = meter->counts_bytes
                             ? sizer_measure(&meter->sizer, &specimen->sizes, specimen->readings,
                                             specimen->row)[specimen->row % SIZER_BLOCK_ROWS]
                             : 0;
        return;
    }
    struct expr_value result =
        meter->value ? lens_evaluate(&meter->lens, meter->value, specimen->readings, specimen->row)
                     : (struct expr_value){0};
    finding->counts = result.type != EXPR_NULL && result.type != EXPR_TEXT;
    finding->value = finding->counts ? scale(result) : 0;
}
