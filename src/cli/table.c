#include "cli/table.h"

#include "base/memory.h"
#include "catalog/keys.h"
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

static void write_plainly(struct buffer *out, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        write_plainly(out, json_array_get(value, i));
    }
    if (json_is_string(value)) {
        buffer_append(out, json_string_value(value), json_string_length(value));
    } else if (value && !json_is_array(value)) {
        char *text = keys_to_text(value);
        buffer_append_text(out, text);
        free(text);
    }
}

static void add_cell(struct table *table, const json_t *document, const char *key)
{
    const json_t *value = keys_get(document, key);
    if (!value)
        value = keys_get(keys_get(document, "status"), key);
    struct buffer text = {0};
    write_plainly(&text, value);
    table_add(table, buffer_slice(&text), json_is_number(value));
    buffer_free(&text);
}

void table_write_items(const json_t *documents, const char *first_column,
                       const char *const *columns, struct buffer *out)
{
    struct table table = {0};
    table_add(&table, slice_of(first_column), false);
    for (const char *const *column = columns; *column; column++)
        table_add(&table, slice_of(*column), false);
    table.columns = table.count;
    for (size_t i = 0; i < json_array_size(documents); i++) {
        add_cell(&table, json_array_get(documents, i), first_column);
        for (const char *const *column = columns; *column; column++)
            add_cell(&table, json_array_get(documents, i), *column);
    }
    table_write(&table, out);
    table_free(&table);
}
