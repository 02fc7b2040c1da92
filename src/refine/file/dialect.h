/* How the rows of a text file are cut into cells, and what those look like. */
#pragma once

#include "refine/file/csv.h"
#include "refine/file/sheet.h"

struct dialect {
    char separator;
    /* These two are for text that is aligned with spaces. */
    bool joins_clock; /* a time of day belongs to the date before it */
    size_t *cuts; /* if columns have fixed places: the character at which each but the last ends */
    size_t cut_count;
};

/* The cells of one row. Zero it before use. */
struct cells {
    struct sheet_cell *list;
    size_t count, capacity;
    size_t used; /* without the empty ones at the end */
    bool has_open_quote;
    bool is_misaligned;
    struct buffer unescaped;
};

void cells_free(struct cells *cells);

/* Cuts the first row of `text`, and returns its length with its line ending. It keeps one cell more
 * than SHEET_COLUMNS_MAX at most. */
size_t dialect_split(const struct dialect *dialect, struct slice text, struct cells *cells);

/* How long the mark is with which a comment line starts; 0 if it is none. */
size_t dialect_comment_mark(struct slice line);

enum look {
    LOOK_EMPTY,
    LOOK_MISSING,
    LOOK_WORD,
    LOOK_NUMBER,
    LOOK_CLOCK,
    LOOK_DATE,
    LOOKS,
};

enum look dialect_look(struct slice text, const struct import_options *options);
