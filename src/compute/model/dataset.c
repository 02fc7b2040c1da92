#include "compute/model/dataset.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "refine/scan.h"

#define ABSENT SIZE_MAX

struct reading {
    struct dataset *dataset;
    const struct model *model;
    struct scan scan;
    struct buffer scratch;
    size_t ts, device, value; /* the columns that are needed, or ABSENT */
};

static size_t find_column(const json_t *columns, const char *wanted)
{
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = keys_get_text(json_array_get(columns, i), "name");
        if (name && slice_is_any_case(slice_of(name), wanted))
            return i;
    }
    return ABSENT;
}

static int need_column(const json_t *columns, const char *name, size_t *index, struct error *err)
{
    *index = find_column(columns, name);
    return *index != ABSENT
               ? 0
               : error_set(err, ERROR_INVALID, "the query must have a column \"%.100s\"", name);
}

static int find_only_value(const json_t *columns, size_t *index, struct error *err)
{
    size_t ts = find_column(columns, "ts");
    size_t device = find_column(columns, "device");
    if (json_array_size(columns) - (ts != ABSENT) - (device != ABSENT) != 1)
        return error_set(err, ERROR_INVALID,
                         "the query must have exactly one column beside \"ts\" and \"device\", or "
                         "\"field\" must name one");
    for (*index = 0; *index == ts || *index == device;)
        ++*index;
    return 0;
}

static int choose_columns(struct reading *reading, const json_t *columns, struct error *err)
{
    const struct model *model = reading->model;
    bool needs_time = model->slot || model->method == MODEL_REGRESSION;
    if ((needs_time && need_column(columns, "ts", &reading->ts, err) < 0) ||
        (model->is_per_device && need_column(columns, "device", &reading->device, err) < 0))
        return -1;
    return model->field ? need_column(columns, model->field, &reading->value, err)
                        : find_only_value(columns, &reading->value, err);
}

static int read_columns(struct reading *reading, struct error *err)
{
    struct token key;
    struct token value;
    if (!scan_value(&reading->scan, &value) || !scan_whole_member(&reading->scan, &key, &value))
        return error_set(err, ERROR_IO, "the query's reply has no columns");
    json_t *columns = json_loadb(value.raw.data, value.raw.length, 0, NULL);
    int result = choose_columns(reading, columns, err);
    json_decref(columns);
    return result;
}

/* Each is 1 if the cell is usable, 0 if its row is to be skipped, or -1. */

static int take_value(const struct token *cell, struct dataset_row *row, struct error *err)
{
    if (cell->kind != TOKEN_NUMBER)
        return error_set(err, ERROR_INVALID, "the column to learn from must hold numbers");
    row->value = cell->real + 0.0; /* -0 would sort anywhere among the zeros */
    return dataset_is_usable(row->value);
}

static int take_time(const struct token *cell, struct dataset_row *row, struct error *err)
{
    if (cell->kind == TOKEN_STRING &&
        timestamp_parse(token_unquoted(cell), &row->ts, &(bool){false}))
        return 1;
    return error_set(err, ERROR_INVALID, "the query's \"ts\" must hold times");
}

static int take_device(struct reading *reading, const struct token *cell, struct dataset_row *row)
{
    struct map *devices = &reading->dataset->devices;
    struct slice name = cell->kind == TOKEN_STRING ? scan_text(cell, &reading->scratch) : cell->raw;
    if (name.length == 0 || slice_contains(name, '\0'))
        return 0;
    const void *known = map_find(devices, name);
    row->device = map_key(known ? known : map_add(devices, name, 1));
    return 1;
}

static int take_cell(struct reading *reading, size_t column, const struct token *cell,
                     struct dataset_row *row, struct error *err)
{
    if (column != reading->value && column != reading->ts && column != reading->device)
        return 1;
    if (cell->kind == TOKEN_NULL)
        return 0;
    if (column == reading->value)
        return take_value(cell, row, err);
    return column == reading->ts ? take_time(cell, row, err) : take_device(reading, cell, row);
}

static int read_row(struct reading *reading, struct error *err)
{
    struct dataset *dataset = reading->dataset;
    struct dataset_row row = {.device = SLICE("")};
    struct token cell;
    bool is_usable = scan_value(&reading->scan, &cell);
    if (dataset->count + dataset->skipped == DATASET_ROWS_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "the query gives over %d rows: select a shorter time, or a rollup",
                         DATASET_ROWS_MAX);
    for (size_t column = 0; scan_whole_item(&reading->scan, &cell); column++) {
        int verdict = take_cell(reading, column, &cell, &row, err);
        if (verdict < 0)
            return -1;
        is_usable &= verdict;
    }
    if (is_usable)
        ARRAY_PUSH(dataset->rows, dataset->count, dataset->capacity, row);
    else
        dataset->skipped++;
    return 0;
}

static int read_rows(struct reading *reading, struct error *err)
{
    struct token token;
    if (!scan_member(&reading->scan, &token) || !scan_value(&reading->scan, &token))
        return error_set(err, ERROR_IO, "the query's reply has no rows");
    while (scan_item(&reading->scan))
        if (read_row(reading, err) < 0)
            return -1;
    if (reading->scan.problem)
        return error_set(err, ERROR_INVALID, "the query's rows cannot be read: %s",
                         reading->scan.problem);
    if (reading->dataset->count == 0)
        return error_set(err, ERROR_INVALID, "the query gives no rows%s",
                         reading->dataset->skipped ? " without a NULL" : "");
    return 0;
}

static int compare_rows(const void *first, const void *second)
{
    const struct dataset_row *a = first;
    const struct dataset_row *b = second;
    if (a->device.data != b->device.data)
        return slice_compare(a->device, b->device);
    return a->ts != b->ts ? COMPARE(a->ts, b->ts) : COMPARE(a->value, b->value);
}

int dataset_read(struct dataset *dataset, const struct model *model, struct slice reply,
                 struct error *err)
{
    *dataset = (struct dataset){0};
    struct reading reading = {dataset, model, scan_begin(reply), {0}, ABSENT, ABSENT, ABSENT};
    int result = read_columns(&reading, err) < 0 ? -1 : read_rows(&reading, err);
    buffer_free(&reading.scratch);
    if (result == 0)
        qsort(dataset->rows, dataset->count, sizeof *dataset->rows, compare_rows);
    return result;
}

void dataset_free(struct dataset *dataset)
{
    free(dataset->rows);
    map_clear(&dataset->devices);
}

size_t dataset_run(const struct dataset *dataset, size_t first)
{
    size_t end = first + 1;
    while (end < dataset->count &&
           slice_equal(dataset->rows[end].device, dataset->rows[first].device))
        end++;
    return end - first;
}
