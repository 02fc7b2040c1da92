/* The first rows of a text file, cut in one way, and the shape of the table that they hold. */
#pragma once

#include "refine/file/dialect.h"

struct sample_cell {
    struct slice text; /* in the file's text, or else the sample's */
    enum look look;
};

struct sample_row {
    struct slice raw; /* with its line ending */
    uint64_t line;
    bool is_comment; /* then its cells follow the comment's mark */
    struct sample_cell *cells;
    size_t count, used;
    size_t values; /* how many cells are numbers, dates or times of day */
    size_t date;   /* the first that is a date, or SHEET_NO_COLUMN */
    char *unescaped;
};

struct sample {
    struct sample_row *rows;
    size_t count, capacity;
    size_t value_bytes; /* in the values of rows that were cut at all: how well the dialect suits */
    bool has_comments;

    /* The rows that are most alike are the table's body. */
    const struct sample_row *model; /* one of them, or NULL if no row has a value */
    enum look *looks;               /* for each of its cells, what the body mostly has there */
    size_t value_columns;
};

/* `text` must outlive the sample, and end at the end of a line. */
void sample_take(struct sample *sample, struct slice text, const struct dialect *dialect,
                 const struct import_options *options);
void sample_free(struct sample *sample);

static inline bool look_is_value(enum look look)
{
    return look >= LOOK_NUMBER;
}

/* These need a model. */
bool sample_in_body(const struct sample *sample, const struct sample_row *row);
/* Whether it seems to be a row of the table, however many cells it has. */
bool sample_may_be_row(const struct sample *sample, const struct sample_row *row);

/* How a row's cells compare with the body's, in the columns that hold values. */
struct sample_fit {
    size_t matches, words;
    bool has_date; /* where the body has one */
};

struct sample_fit sample_fit(const struct sample *sample, const struct sample_row *row);
