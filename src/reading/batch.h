/* Rows, held by column: what every stage after refining passes around. A batch does not know its
 * schema, and a column that has never had a value takes no memory. Not thread-safe. */
#pragma once

#include "base/buffer.h"

/* Times are integers, and so are booleans. */
union cell {
    double real;
    int64_t integer;
    struct {
        uint32_t offset, length; /* in the batch's `text` */
    } text;
};

struct batch_column {
    union cell *cells;
    bool *present; /* NULL until the first value; false past the last row */
    bool is_text;
};

/* A zeroed batch is empty. */
struct batch {
    struct batch_column *columns;
    size_t column_count;
    size_t rows, capacity;
    struct buffer text;
    size_t text_of_rows; /* what lies past this belongs to the open row */
};

void batch_free(struct batch *batch);
/* Keeps the memory. */
void batch_clear(struct batch *batch);
size_t batch_memory(const struct batch *batch);
/* The same, without the spare room. */
size_t batch_weight(const struct batch *batch);

/* Values are set in the open row, which lies after the last, until it is kept or dropped. */
void batch_open_row(struct batch *batch);
void batch_keep_row(struct batch *batch);
void batch_drop_row(struct batch *batch);
void batch_add_column(struct batch *batch, size_t column);
void batch_set_text(struct batch *batch, size_t column, struct slice text);

static inline bool batch_has_column(const struct batch *batch, size_t column)
{
    return column < batch->column_count && batch->columns[column].present;
}

static inline void batch_set(struct batch *batch, size_t column, union cell cell)
{
    if (!batch_has_column(batch, column))
        batch_add_column(batch, column);
    batch->columns[column].cells[batch->rows] = cell;
    batch->columns[column].present[batch->rows] = true;
}

static inline void batch_set_integer(struct batch *batch, size_t column, int64_t integer)
{
    batch_set(batch, column, (union cell){.integer = integer});
}

/* False for NULL. */
static inline bool batch_has(const struct batch *batch, size_t column, size_t row)
{
    return batch_has_column(batch, column) && batch->columns[column].present[row];
}

static inline union cell batch_cell(const struct batch *batch, size_t column, size_t row)
{
    return batch->columns[column].cells[row];
}

static inline struct slice batch_text(const struct batch *batch, size_t column, size_t row)
{
    union cell cell = batch_cell(batch, column, row);
    return (struct slice){buffer_slice(&batch->text).data + cell.text.offset, cell.text.length};
}

/* Makes room for this many rows in all. */
void batch_reserve(struct batch *batch, size_t rows);
void batch_append(struct batch *batch, const struct batch *more);
void batch_append_row(struct batch *batch, const struct batch *other, size_t row);
/* Removes each row for which `unwanted` is true. */
void batch_remove_rows(struct batch *batch, const bool *unwanted);
