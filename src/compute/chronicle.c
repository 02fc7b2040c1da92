#include "compute/chronicle.h"

#include "base/memory.h"

static int keep_schemas(struct chronicle *chronicle, const struct input_rows *rows,
                        struct error *err)
{
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX && rows->schemas[i]; i++) {
        if (!chronicle->schemas[i])
            chronicle->schemas[i] = schema_retain(rows->schemas[i]);
        if (chronicle->schemas[i] != rows->schemas[i])
            return error_set(err, ERROR_CONFLICT, "an input's fields changed meanwhile: try again");
    }
    return 0;
}

int chronicle_add(struct chronicle *chronicle, const struct input_rows *rows, struct error *err)
{
    if (keep_schemas(chronicle, rows, err) < 0)
        return -1;
    for (size_t i = 0; i < rows->count; i++) {
        struct input_row row = rows->each[i];
        struct batch *batch = &chronicle->batches[row.input];
        batch_append_row(batch, row.batch, row.row);
        row.batch = batch;
        row.row = (uint32_t)batch->rows - 1;
        batch->columns[READING_RECEIVED].cells[row.row] = batch_cell(batch, READING_TS, row.row);
        ARRAY_PUSH(chronicle->rows, chronicle->count, chronicle->capacity, row);
    }
    return 0;
}

bool chronicle_is_full(const struct chronicle *chronicle)
{
    size_t bytes = chronicle->count * sizeof *chronicle->rows;
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        bytes += batch_weight(&chronicle->batches[i]);
    return bytes >= CHRONICLE_BYTES_MAX;
}

static int compare_rows(const void *first, const void *second)
{
    const struct input_row *a = first;
    const struct input_row *b = second;
    int order = COMPARE(cause_of(a).ts, cause_of(b).ts);
    return order ? order
                 : place_is_before(b->after, a->after) - place_is_before(a->after, b->after);
}

struct input_rows chronicle_sort(struct chronicle *chronicle)
{
    struct input_rows rows = {chronicle->rows, chronicle->count, {0}};
    if (chronicle->count > 0)
        qsort(chronicle->rows, chronicle->count, sizeof *chronicle->rows, compare_rows);
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        rows.schemas[i] = chronicle->schemas[i];
    return rows;
}

void chronicle_free(struct chronicle *chronicle)
{
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++) {
        batch_free(&chronicle->batches[i]);
        schema_release(chronicle->schemas[i]);
    }
    free(chronicle->rows);
}
