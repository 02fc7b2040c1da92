/* Text in aligned columns, for a terminal. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

struct table_cell {
    size_t offset, length, width;
    bool is_number;
};

/* Zero it, add the headings, set `columns`, then add the cells row by row. */
struct table {
    size_t columns;
    struct table_cell *cells;
    size_t count, capacity;
    struct buffer text;
};

/* Control characters are spelled out, so that a reading cannot drive the terminal. */
void table_add(struct table *table, struct slice text, bool is_number);
void table_write(const struct table *table, struct buffer *out);
void table_free(struct table *table);

/* A row for each of a list of objects. A column is a key of the object, or else of its "status".
 * `columns` follow the first, and end with NULL. */
void table_write_items(const json_t *documents, const char *first_column,
                       const char *const *columns, struct buffer *out);
