/* Which cells of a row hold its time, and reading them. */
#pragma once

#include "refine/file/sheet.h"
#include "refine/file/words.h"

struct timing {
    /* In the order in which a format spans them. With none, the rows have no time. */
    size_t columns[ROLES];
    enum time_role roles[ROLES];
    size_t count;

    const char *format; /* or NULL */
    bool format_spans;  /* it describes all the cells with spaces between, and not just the date */
    int64_t unit;       /* as in struct import_options, where it is a number */
    int decimals;       /* the most that such a number has */
    bool is_epoch;      /* a number whose size tells its unit */
    int clock_digits;   /* 4 or 6 where 930 is a time of day, and not an hour */
    enum date_order order;
    bool is_guess;
};

struct moment {
    int64_t time; /* with no zone, the clock's reading taken as UTC */
    bool has_zone;
};

/* Or SHEET_NO_COLUMN. */
size_t timing_column(const struct timing *timing, enum time_role role);
bool timing_uses(const struct timing *timing, size_t column);
/* Whether the order of day and month can matter to this row. */
bool timing_depends_on_order(const struct timing *timing, const struct sheet_row *row);
bool timing_read(const struct timing *timing, const struct sheet_row *row, enum date_order order,
                 struct moment *moment);
/* Its cells with spaces between, cut off if they are too long for a time. */
#define TIMING_TEXT_SIZE 128
struct slice timing_text(const struct timing *timing, const struct sheet_row *row,
                         char text[TIMING_TEXT_SIZE]);

/* A number in `unit`s, or for 0, an epoch from 1980 to 2100 in whichever unit makes it one.
 * Spreadsheets drop trailing zeros, so a day's number is taken to have at least `decimals`. */
bool timing_read_number(struct slice text, int64_t unit, int decimals, int64_t *time);

/* Reads the sheet's first rows, and leaves it to be rewound.
 * `declared` is the stream's "time", or NULL. The order is left as the options give it. */
int timing_choose(struct timing *timing, struct sheet *sheet, const struct import_options *options,
                  const json_t *declared, struct error *err);
