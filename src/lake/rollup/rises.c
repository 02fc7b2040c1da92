#include "base/memory.h"
#include "lake/rollup/series.h"

#define DEVICE_OVERHEAD 112
/* A counter that falls to under a tenth of its value has started again. */
#define RESET_DIVISOR 10

void counters_make(struct counters *counters, const struct rollup_layout *layout)
{
    *counters = (struct counters){
        .measures = memory_new(layout->recipe->counter_count, sizeof *counters->measures)};
    for (size_t i = 0; i < layout->measure_count; i++)
        if (layout->measures[i].is_counter)
            counters->measures[counters->count++] = layout->measures[i];
}

void counters_forget(struct counters *counters)
{
    map_clear(&counters->devices);
    counters->bytes = 0;
    counters->has_all = false;
}

void counters_free(struct counters *counters)
{
    counters_forget(counters);
    free(counters->measures);
    *counters = (struct counters){0};
}

bool *counters_columns(const struct counters *counters, const struct schema *schema)
{
    bool *columns = lake_first_columns(schema, READING_DEVICE + 1);
    columns[READING_POSITION] = true;
    for (size_t i = 0; i < counters->count; i++)
        columns[counters->measures[i].field] = true;
    return columns;
}

static void append(struct series *series, struct sample sample)
{
    if (series->count == COUNT_OF(series->last))
        series->last[0] = series->last[--series->count];
    series->last[series->count++] = sample;
}

void series_insert(struct series *series, struct sample sample)
{
    if (series->count == 0 || !sample_is_before(&sample, &series->last[series->count - 1])) {
        append(series, sample);
    } else if (series->count == 1 || !sample_is_before(&sample, &series->last[0])) {
        *series = (struct series){{sample, series->last[series->count - 1]}, 2};
    }
}

static bool is_reset(double from, double to)
{
    return to < from / RESET_DIVISOR;
}

static double rise_between(enum column_type type, union cell from, union cell to)
{
    /* Integers are subtracted as such, for they may be larger than a double holds exactly. */
    if (type == COLUMN_INT && to.integer >= from.integer)
        return (double)((uint64_t)to.integer - (uint64_t)from.integer);
    double before = cell_number(from, type);
    double after = cell_number(to, type);
    if (after >= before)
        return after - before;
    return is_reset(before, after) ? MAX(after, 0) : 0;
}

double series_advance(struct series *series, enum column_type type, struct sample sample)
{
    double rise = 0;
    if (series->count > 0) {
        union cell from = series->last[series->count - 1].value;
        double earlier = cell_number(series->last[0].value, type);
        /* A lone zero between normal values is a failed read, and no reset. */
        if (cell_number(from, type) == 0 && earlier > 0 &&
            !is_reset(earlier, cell_number(sample.value, type)))
            from = series->last[0].value;
        rise = rise_between(type, from, sample.value);
    }
    append(series, sample);
    return rise;
}

static struct counted_device *find_device(struct counters *counters, struct slice name)
{
    size_t size = sizeof(struct counted_device) + counters->count * sizeof(struct series);
    struct counted_device *device = map_find(&counters->devices, name);
    if (device)
        return device;
    counters->bytes += DEVICE_OVERHEAD + size + name.length;
    return map_add(&counters->devices, name, size);
}

static void recall_sample(struct series *series, struct sample sample)
{
    for (size_t i = 0; i < series->count; i++)
        if (sample_equal(&sample, &series->last[i]))
            return;
    series_insert(series, sample);
}

static void recall_bucket(struct series *series, size_t column, const struct batch *buckets,
                          size_t row, int64_t until)
{
    if (!batch_has(buckets, column + MEASURE_LAST, row))
        return;
    size_t at = batch_has(buckets, column + MEASURE_AT, row) ? column + MEASURE_AT : BUCKET_AT;
    struct sample sample = {batch_cell(buckets, at, row).integer,
                            batch_cell(buckets, at + 1, row).integer,
                            batch_cell(buckets, column + MEASURE_LAST, row)};
    if (sample.time < until)
        recall_sample(series, sample);
}

void counters_recall_buckets(struct counters *counters, const struct batch *buckets, int64_t until)
{
    for (size_t row = 0; row < buckets->rows; row++) {
        struct counted_device *device =
            find_device(counters, batch_text(buckets, BUCKET_DEVICE, row));
        for (size_t i = 0; i < counters->count; i++)
            recall_bucket(&device->series[i], counters->measures[i].column, buckets, row, until);
    }
}

static void recall_rows(void *context, const struct batch *rows)
{
    struct counters *counters = context;
    for (size_t row = 0; row < rows->rows; row++) {
        struct slice name = batch_text(rows, READING_DEVICE, row);
        struct counted_device *device = counters->are_too_many ? map_find(&counters->devices, name)
                                                               : find_device(counters, name);
        for (size_t i = 0; device && !device->is_known && i < counters->count; i++)
            if (batch_has(rows, counters->measures[i].field, row))
                recall_sample(&device->series[i],
                              sample_of(rows, counters->measures[i].field, row));
    }
}

/* Looks up last values, unless those of all of the readings' devices are known. */
static int recall(struct counters *counters, const struct batch *readings, const struct past *past,
                  struct error *err)
{
    bool are_known = true;
    for (size_t row = 0; !counters->has_all && row < readings->rows; row++)
        are_known &= find_device(counters, batch_text(readings, READING_DEVICE, row))->is_known;
    if (are_known)
        return 0;
    bool *columns = counters_columns(counters, past->schema);
    struct readback readback = {
        .wanted_columns = columns, .visit = recall_rows, .context = counters};
    int result = past->read_latest(past->table, readback, err);
    counters->has_all = result == 0 && !counters->are_too_many;
    free(columns);
    return result;
}

struct late_values {
    struct late_value *items;
    size_t count, capacity;
};

static void take_row(struct counters *counters, const struct batch *readings, size_t row,
                     struct batch *rises, struct late_values *late)
{
    struct counted_device *device =
        find_device(counters, batch_text(readings, READING_DEVICE, row));
    device->is_known = true;
    batch_open_row(rises);
    for (size_t i = 0; i < counters->count; i++) {
        const struct measure *measure = &counters->measures[i];
        if (!batch_has(readings, measure->field, row))
            continue;
        struct series *series = &device->series[i];
        struct late_value value = {device, i, row, sample_of(readings, measure->field, row)};
        if (series->count > 0 && value.sample.time < series->last[series->count - 1].time)
            ARRAY_PUSH(late->items, late->count, late->capacity, value);
        else
            batch_set(rises, measure->field,
                      (union cell){.real = series_advance(series, measure->type, value.sample)});
    }
    batch_keep_row(rises);
}

int rises_find(struct counters *counters, const struct batch *readings, const struct past *past,
               struct batch *rises, struct batch *repairs, struct error *err)
{
    int result = recall(counters, readings, past, err);
    struct late_values late = {0};
    for (size_t row = 0; row < readings->rows; row++)
        take_row(counters, readings, row, rises, &late);
    if (late.count > 0 &&
        repair_rises(counters, readings, late.items, late.count, past, repairs, err) < 0)
        result = -1;
    free(late.items);
    return result;
}

void rises_find_in_order(struct counters *counters, const struct batch *readings,
                         struct batch *rises)
{
    struct late_values late = {0};
    for (size_t row = 0; row < readings->rows; row++)
        take_row(counters, readings, row, rises, &late);
    free(late.items);
}
