/* What the text of one cell may mean. Nothing here allocates. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"
#include "base/time_format.h"

#define CELL_NUMBER_SIZE 72

/* The arguments for "%.*s", for a cell in a message. */
#define CELL_SHOWN(text) SLICE_ARGS(text_shorten(text, 60))

/* Without blanks of any kind, zeros or byte order marks at either end. */
struct slice cell_trim(struct slice text);
bool cell_starts_with_digit(struct slice text);
/* Whether it is one of `words`, which stand between spaces, in any letter case. */
bool cell_is_one_of(struct slice text, const char *words);

struct cell_number {
    char json[CELL_NUMBER_SIZE]; /* with every digit that was written, and a NUL */
    size_t length;
    int decimals;
    bool is_whole;     /* nothing but digits and a sign */
    bool is_padded;    /* it has a zero in front, as in 0042 */
    struct slice unit; /* whatever word follows it, as in 21.5 °C */
};

/* Reads a number whose decimal mark is `decimal`. The other of point and comma, a space or an
 * apostrophe may group thousands. It may be negative as −1, 1- or (1). */
bool cell_read_number(struct slice text, char decimal, struct cell_number *number);
/* With either mark. Where both would do, as in 1,234, it is a decimal one. */
bool cell_read_any_number(struct slice text, struct cell_number *number);

/* As time_recognise_in_order. Of a period, such as "31.01.2026 09:30 - 31.01.2026 10:00", it reads
 * the start. With DATE_ORDERS, it takes the first order that fits. */
bool cell_read_time(struct slice text, enum date_order order, int64_t *time, bool *has_zone);

/* Spreadsheets and databases put their first day before a time that has no date. */
struct slice cell_without_first_day(struct slice text);

enum cell_absence {
    CELL_PRESENT,
    CELL_MAY_BE_MISSING, /* a word such as "-" or "none", which in a column of text is a value */
    CELL_MISSING,
};

/* `given` is the user's own words, between commas, or NULL. */
enum cell_absence cell_absence(struct slice text, const char *given);
