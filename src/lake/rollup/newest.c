#include "lake/rollup/newest.h"

#include "base/clock.h"
#include "base/memory.h"
#include "lake/rollup/place.h"
#include "lake/sweep.h"

/* As many as a counter's rise depends on. */
#define VALUES_KEPT 2
#define SLICE_WEIGHT (16 * MIB)

static void mark_values(const struct ordered_rows *rows, size_t first, size_t end, size_t column,
                        bool *chosen)
{
    int found = 0;
    for (size_t i = end; found < VALUES_KEPT && i-- > first;) {
        if (batch_has(order_batch(rows, i), column, rows->places[i].row)) {
            chosen[i] = true;
            found++;
        }
    }
}

static void mark_place(const struct ordered_rows *rows, size_t first, size_t end,
                       const struct place_columns *columns, bool *chosen)
{
    for (size_t i = end; columns->count > 0 && i-- > first;) {
        if (place_read(columns, order_batch(rows, i), rows->places[i].row, &(struct location){0})) {
            chosen[i] = true;
            return;
        }
    }
}

static size_t last_to_arrive(const struct ordered_rows *rows, size_t first, size_t end)
{
    size_t last = first;
    for (size_t i = first; i < end; i++)
        if (order_integer(rows, READING_RECEIVED, i) >= order_integer(rows, READING_RECEIVED, last))
            last = i;
    return last;
}

static bool any_has_column(const struct ordered_rows *rows, size_t column)
{
    for (size_t i = 0; i < rows->batch_count; i++)
        if (batch_has_column(rows->batches[i], column))
            return true;
    return false;
}

void newest_choose(const struct schema *schema, const struct ordered_rows *rows, struct batch *out)
{
    bool *chosen = memory_new(rows->count, sizeof *chosen);
    bool *has_values = memory_new(schema->count, sizeof *has_values);
    for (size_t column = READING_FIRST_FIELD; column < schema->count; column++)
        has_values[column] = any_has_column(rows, column);
    struct place_columns place = place_find(schema);
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        end = order_end_of_device(rows, first);
        chosen[end - 1] = chosen[last_to_arrive(rows, first, end)] = true;
        mark_place(rows, first, end, &place, chosen);
        for (size_t column = READING_FIRST_FIELD; column < schema->count; column++)
            if (has_values[column])
                mark_values(rows, first, end, column, chosen);
    }
    for (size_t i = 0; i < rows->count; i++)
        if (chosen[i])
            batch_append_row(out, order_batch(rows, i), rows->places[i].row);
    free(has_values);
    free(chosen);
}

int newest_gather(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                  const char *where, struct batch *out, struct error *err)
{
    struct sweep sweep = {.reader = reader,
                          .source = snapshot,
                          .where = where,
                          .from = INT64_MIN,
                          .until = NEVER,
                          .weight = SLICE_WEIGHT};
    int found = 0;
    *out = (struct batch){0};
    while ((found = sweep_next(&sweep, err)) > 0) {
        struct batch chosen = {0};
        struct ordered_rows rows = order_as_given((const struct batch *[]){out, &sweep.rows}, 2);
        order_sort(&rows, true);
        newest_choose(snapshot->schema, &rows, &chosen);
        order_free(&rows);
        batch_free(out);
        *out = chosen;
    }
    sweep_free(&sweep);
    return found;
}
