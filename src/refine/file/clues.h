/* How much each column of a sheet's first rows looks like a time, or a part of one. */
#pragma once

#include "refine/file/sheet.h"

#define CLUES_COMPACT_HOUR "%Y%m%d%H"
#define CLUES_MONTH "%Y-%m"

/* Each count is of cells. */
struct clue {
    size_t filled;
    size_t dates, zoned; /* that are recognised */
    size_t formatted;    /* that match the format */
    size_t compact_hours, months, epochs, serials;
    size_t clocks, zones, meridiems;
    size_t numbers;
    size_t past_24, past_2400; /* numbers too large for an hour, and for hours and minutes */
    size_t padded_4, padded_6; /* such as 0005 and 000005 */
    size_t fractions;
    int decimals;         /* the most that a number has */
    bool has_time_of_day; /* other than midnight */
    bool varies, repeats; /* its time, from one row to the next */
    int64_t last;
};

struct clues {
    struct clue *columns; /* one for each of the sheet's */
    size_t capacity, count;
    size_t rows;
};

/* `format` may be NULL. Zero the clues before, and free their columns whatever the result. */
int clues_gather(struct clues *clues, struct sheet *sheet, const char *format, struct error *err);

/* Of its numbers, all but a few, such as a total. */
static inline bool clue_is_nearly_all(const struct clue *clue, size_t count)
{
    return count * 2 > clue->numbers && clue->numbers - MIN(count, clue->numbers) <= 1 + count / 20;
}

/* Whether so many of the column's cells are enough to say what it holds. */
static inline bool clue_is_mostly(const struct clue *clue, size_t count)
{
    return count > 0 && count * 2 >= clue->filled;
}
