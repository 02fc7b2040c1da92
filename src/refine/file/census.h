/* A pass over a whole file, which settles what no first rows can: types, the decimal mark, the
 * order of day and month, and the device. Its memory does not grow with the file. */
#pragma once

#include "refine/file/partition.h"
#include "refine/file/tally.h"
#include "refine/file/timing.h"

struct census_column {
    struct tally tally;
    struct partition partition;
    bool may_be_code; /* by its heading */
};

/* A row, for a message. */
struct census_example {
    uint64_t line; /* 0 if there is none */
    char text[TIMING_TEXT_SIZE + 1];
};

/* The rows that have a time if it is read in one order. */
struct census_order {
    struct course course;
    uint64_t alone; /* rows that no other of day first and month first can read */
    struct census_example first_alone;
};

/* Zero it before use. */
struct census {
    struct census_column *columns; /* one for each of the sheet's */
    size_t column_count, capacity;
    size_t value_budget;
    enum date_order favourite; /* by which a row is timed, of the orders that can read it */

    uint64_t rows;        /* that have a time in some order */
    uint64_t zoneless;    /* of those */
    uint64_t last_line;   /* of the last of them */
    struct course course; /* their times */
    struct census_order orders[DATE_ORDERS];
    struct census_example ambiguous[DATE_ORDERS]; /* the first on which the other two differ */
    struct census_example untimed, broken;        /* the first; of the second, its problem */
};

/* Reads the sheet from its start, and settles the timing's order or says why it cannot.
 * ERROR_NOT_FOUND means that there are no rows. Free the census whatever the result. */
int census_take(struct census *census, struct sheet *sheet, struct timing *timing,
                const struct import_options *options, struct error *err);
void census_free(struct census *census);

/* The column that names devices, if there is good evidence for one; else SHEET_NO_COLUMN. */
size_t census_guess_device(const struct census *census, const struct sheet *sheet,
                           const struct timing *timing);
/* Sets *decimal to the column's mark, or fails if it has a number that could be read two ways. */
int census_find_decimal(const struct census *census, const struct sheet *sheet, size_t column,
                        char *decimal, struct error *err);
