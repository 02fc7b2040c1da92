/* Reads a table as it lies: its files, and then its tail. That is several times quicker than a
 * sweep, which must cut files by time. Private to src/lake/sight. */
#pragma once

#include "lake/sweep.h"

/* Set the first group, and zero the rest. */
struct stroll {
    const struct sweep *wanted; /* what to read. Rows of other times may come too */
    /* A slice is then the whole tail, or one file, up to twice the weight. Otherwise it is only a
     * few rows. */
    bool keeps_files_whole;

    struct batch rows; /* the slice */
    bool is_in_tail;
    struct lake_cursor cursor;
    size_t next_file, next_chunk;
    size_t next_counted; /* of the cursor's files, the first whose rows have not begun */
    int64_t rows_left;   /* of the one before that, at most */
};

/* Returns 1 with a slice, 0 at the end, or -1. Blocks. */
int stroll_next(struct stroll *stroll, struct error *err);
void stroll_free(struct stroll *stroll);

/* Quick for rows that share their text. */
static inline int stroll_compare_devices(const struct batch *rows, size_t a, size_t b)
{
    if (batch_cell(rows, READING_DEVICE, a).integer == batch_cell(rows, READING_DEVICE, b).integer)
        return 0;
    return slice_compare(batch_text(rows, READING_DEVICE, a), batch_text(rows, READING_DEVICE, b));
}
