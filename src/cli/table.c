#include "cli/table.h"

#include "base/memory.h"
#include "cli/terminal.h"

/* One very long cell must not pad every other row. */
#define PADDED_WIDTH_MAX 120
#define GAP 2

void table_add(struct table *table, struct slice text, bool is_number)
{
    struct table_cell cell = {.offset = table->text.length, .is_number = is_number};
    cell.width = terminal_append_text(&table->text, text);
    cell.length = table->text.length - cell.offset;
    ARRAY_PUSH(table->cells, table->count, table->capacity, cell);
}

static void repeat(struct buffer *out, char byte, size_t count)
{
    memset(buffer_reserve(out, count), byte, count);
    out->length += count;
}

static void write_row(const struct table *table, size_t first, const struct table_cell *layout,
                      struct buffer *out)
{
    size_t owed = 0;
    for (size_t i = 0; i < table->columns; i++) {
        const struct table_cell *cell = &table->cells[first + i];
        size_t padding = layout[i].width - MIN(layout[i].width, cell->width);
        repeat(out, ' ', owed + (layout[i].is_number ? padding : 0));
        buffer_append(out, buffer_slice(&table->text).data + cell->offset, cell->length);
        owed = GAP + (layout[i].is_number ? 0 : padding);
    }
    buffer_append_byte(out, '\n');
}

void table_write(const struct table *table, struct buffer *out)
{
    if (table->columns == 0)
        return;
    struct table_cell *layout = memory_new(table->columns, sizeof *layout);
    for (size_t i = 0; i < table->count; i++) {
        struct table_cell *column = &layout[i % table->columns];
        column->width = MAX(column->width, MIN(table->cells[i].width, PADDED_WIDTH_MAX));
        column->is_number |= table->cells[i].is_number;
    }
    write_row(table, 0, layout, out);
    for (size_t i = 0; i < table->columns; i++) {
        repeat(out, '-', layout[i].width);
        buffer_append_text(out, i + 1 < table->columns ? "  " : "\n");
    }
    for (size_t first = table->columns; first + table->columns <= table->count;
         first += table->columns)
        write_row(table, first, layout, out);
    free(layout);
}

void table_free(struct table *table)
{
    free(table->cells);
    buffer_free(&table->text);
}
