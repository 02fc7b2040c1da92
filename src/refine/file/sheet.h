/* A file as rows of cells in named columns, whatever its format. */
#pragma once

#include "refine/file/inlet.h"
#include "refine/file/options.h"

#include <jansson.h>

#define SHEET_COLUMNS_MAX 1024
#define SHEET_NO_COLUMN SIZE_MAX
/* Under this name, Open-Meteo says above a table what zone its times are in. */
#define SHEET_OFFSET_NAME "utc_offset_seconds"

enum sheet_cell_kind {
    SHEET_WRITTEN, /* text that may stand for anything */
    SHEET_TEXT,    /* text that the file's format says is text */
    SHEET_NUMBER,  /* as JSON writes them */
    SHEET_LIST,    /* a JSON array */
};

struct sheet_cell {
    struct slice text; /* empty if there is none */
    enum sheet_cell_kind kind;
};

struct sheet_column {
    char *heading;
    char *unit;      /* from a row of units, or NULL */
    bool is_unnamed; /* its heading is made up */
};

enum sheet_row_kind {
    SHEET_ROW_CELLS,
    SHEET_ROW_REMARK, /* a title, comment or repeated header */
    SHEET_ROW_BROKEN, /* with a `problem` */
};

/* Valid until the next row is read. */
struct sheet_row {
    enum sheet_row_kind kind;
    uint64_t line;
    struct slice raw;
    const struct sheet_cell *cells;
    size_t count;
    const char *problem; /* for a row that is not broken, a doubt; or NULL */
};

struct sheet;

struct sheet_operations {
    /* Returns 1 with a row, 0 at the end, or -1. Blank rows are passed over. */
    int (*next)(struct sheet *sheet, struct sheet_row *row, struct error *err);
    int (*rewind)(struct sheet *sheet, struct error *err);
    /* Of a pass, from 0 to 1. NULL if the source knows. */
    double (*progress)(const struct sheet *sheet);
    /* Frees what is the format's own, and the sheet. */
    void (*close)(struct sheet *sheet);
};

struct sheet {
    const struct sheet_operations *operations;
    struct inlet *source; /* the caller's */
    /* In JSON, each is added when its key is first met. */
    struct sheet_column *columns;
    size_t column_count, column_capacity;
    struct buffer format; /* in words */
    char zone[24];        /* that the file names for its times; or empty */
    bool has_header;
    bool counts_records; /* a line's number is not enough to find a row */
    unsigned turns;
    char separator; /* or 0, if it is not delimited text */
};

/* Finds the file's format and layout. `options` and `source` must outlive the sheet. */
struct sheet *sheet_open(struct inlet *source, const struct import_options *options,
                         struct error *err);
void sheet_close(struct sheet *sheet);
/* As the operation, and tells of its progress. */
int sheet_next(struct sheet *sheet, const struct import_options *options, struct sheet_row *row,
               struct error *err);

static inline struct sheet_cell sheet_cell(const struct sheet_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : (struct sheet_cell){{"", 0}, SHEET_WRITTEN};
}

static inline struct slice sheet_heading(const struct sheet *sheet, size_t column)
{
    return slice_of(sheet->columns[column].heading);
}

/* The column with that heading in any letter case and punctuation, else with that number from 1. */
size_t sheet_find_column(const struct sheet *sheet, struct slice name);
/* The same for a path in a stream's document, or the first of a list that is there. */
size_t sheet_find_declared(const struct sheet *sheet, const json_t *paths);
/* The same for an option's value. The error lists the columns. */
int sheet_require_column(const struct sheet *sheet, enum import_option option, struct slice name,
                         size_t *column, struct error *err);
/* The first few headings, for a message. Free it. */
char *sheet_list_headings(const struct sheet *sheet);
/* Without letter case and punctuation. Free it. */
char *sheet_bare_heading(struct slice heading);
/* Whether two headings differ at most in letter case and punctuation. */
bool sheet_headings_match(struct slice a, struct slice b);
/* Accents that are written apart from their letters are joined, in `scratch`. */
struct slice sheet_compose(struct slice text, struct buffer *scratch);

/* For the formats. */
int sheet_add_column(struct sheet *sheet, struct slice heading, struct error *err);
/* Sets the zone, if the text is a number of seconds that makes one. */
void sheet_set_offset(struct sheet *sheet, struct slice seconds);
struct sheet *sheet_open_delimited(struct inlet *source, const struct import_options *options,
                                   struct error *err);
struct sheet *sheet_open_json(struct inlet *source, const struct import_options *options,
                              struct error *err);
struct sheet *sheet_open_parquet(struct inlet *source, struct error *err);
