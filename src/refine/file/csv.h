/* Splits delimited text into cells, without allocating. It reads RFC 4180 and what is written in
 * its name: any line ending, blanks around cells, \" for a quote, and quotes in the middle of a
 * cell, which are then ordinary text. */
#pragma once

#include "base/buffer.h"

/* As a separator, this stands for any run of spaces and tabs. */
#define CSV_BLANKS ' '

struct csv_cell {
    struct slice raw; /* without its quotes, or else without the blanks around it */
    bool is_quoted;
    bool has_escapes;
    char escape; /* what stands before each quote in it */
};

/* A cursor in one record. */
struct csv {
    struct slice rest; /* after the last cell, what follows the record's line ending */
    char separator;
    bool has_ended;
    bool has_open_quote; /* a cell began with a quote that nothing closed, and was taken as it is */
};

/* At the first record of `text`. A record has at least one cell, which may be empty. */
static inline struct csv csv_begin(struct slice text, char separator)
{
    return (struct csv){.rest = text, .separator = separator};
}

/* False after the record's last cell. */
bool csv_next_cell(struct csv *csv, struct csv_cell *cell);
/* A cell's text. Only if it has escapes is it put in `scratch`, after what is there. */
struct slice csv_cell_text(const struct csv_cell *cell, struct buffer *scratch);
