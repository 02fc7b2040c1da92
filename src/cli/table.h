/* Text in aligned columns, for a terminal. */
#pragma once

#include "base/buffer.h"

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
