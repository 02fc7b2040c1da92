#include "reading/batch.h"

#include "base/memory.h"

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        free(batch->columns[i].cells);
        free(batch->columns[i].present);
    }
    free(batch->columns);
    buffer_free(&batch->text);
    *batch = (struct batch){0};
}

static void shorten(struct batch *batch, size_t rows)
{
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i].present)
            memset(batch->columns[i].present + rows, 0, batch->rows - rows);
    batch->rows = rows;
}

void batch_clear(struct batch *batch)
{
    shorten(batch, 0);
    batch->text.length = batch->text_of_rows = 0;
}

size_t batch_memory(const struct batch *batch)
{
    size_t bytes = batch->text.capacity + batch->column_count * sizeof *batch->columns;
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i].present)
            bytes += batch->capacity * (sizeof(union cell) + sizeof(bool));
    return bytes;
}

size_t batch_weight(const struct batch *batch)
{
    size_t bytes = batch->text.length;
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i].present)
            bytes += batch->rows * (sizeof(union cell) + sizeof(bool));
    return bytes;
}

static void resize_column(struct batch_column *column, size_t from, size_t to)
{
    column->cells = memory_resize(column->cells, to, sizeof *column->cells);
    column->present = memory_resize(column->present, to, sizeof *column->present);
    memset(column->present + from, 0, to - from);
}

void batch_reserve(struct batch *batch, size_t rows)
{
    if (rows <= batch->capacity)
        return;
    size_t capacity = MAX(MAX(rows, batch->capacity * 2), 8);
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i].present)
            resize_column(&batch->columns[i], batch->capacity, capacity);
    batch->capacity = capacity;
}

void batch_add_column(struct batch *batch, size_t column)
{
    if (column >= batch->column_count) {
        batch->columns = memory_resize(batch->columns, column + 1, sizeof *batch->columns);
        while (batch->column_count <= column)
            batch->columns[batch->column_count++] = (struct batch_column){0};
    }
    resize_column(&batch->columns[column], 0, batch->capacity);
}

void batch_open_row(struct batch *batch)
{
    batch_reserve(batch, batch->rows + 1);
}

void batch_keep_row(struct batch *batch)
{
    batch->rows++;
    batch->text_of_rows = batch->text.length;
}

void batch_drop_row(struct batch *batch)
{
    shorten(batch, batch->rows++);
    batch->text.length = batch->text_of_rows;
}

void batch_set_text(struct batch *batch, size_t column, struct slice text)
{
    batch_set(batch, column,
              (union cell){.text = {(uint32_t)batch->text.length, (uint32_t)text.length}});
    batch->columns[column].is_text = true;
    buffer_append_slice(&batch->text, text);
}

static void append_column(struct batch *batch, const struct batch *more, size_t index)
{
    const struct batch_column *from = &more->columns[index];
    if (!from->present || !memchr(from->present, true, more->rows))
        return;
    if (!batch_has_column(batch, index))
        batch_add_column(batch, index);
    struct batch_column *to = &batch->columns[index];
    union cell *cells = to->cells + batch->rows;
    memcpy(cells, from->cells, more->rows * sizeof *cells);
    memcpy(to->present + batch->rows, from->present, more->rows);
    to->is_text = from->is_text;
    for (size_t row = 0; from->is_text && row < more->rows; row++)
        cells[row].text.offset += (uint32_t)batch->text.length;
}

void batch_append(struct batch *batch, const struct batch *more)
{
    batch_reserve(batch, batch->rows + more->rows);
    for (size_t i = 0; i < more->column_count; i++)
        append_column(batch, more, i);
    buffer_append_slice(&batch->text, buffer_slice(&more->text));
    batch->rows += more->rows;
    batch->text_of_rows = batch->text.length;
}

void batch_append_row(struct batch *batch, const struct batch *other, size_t row)
{
    batch_open_row(batch);
    for (size_t i = 0; i < other->column_count; i++) {
        if (!batch_has(other, i, row))
            continue;
        if (other->columns[i].is_text)
            batch_set_text(batch, i, batch_text(other, i, row));
        else
            batch_set(batch, i, batch_cell(other, i, row));
    }
    batch_keep_row(batch);
}

void batch_remove_rows(struct batch *batch, const bool *unwanted)
{
    size_t kept = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; !unwanted[row] && i < batch->column_count; i++) {
            struct batch_column *column = &batch->columns[i];
            if (column->present) {
                column->cells[kept] = column->cells[row];
                column->present[kept] = column->present[row];
            }
        }
        kept += !unwanted[row];
    }
    shorten(batch, kept);
}
