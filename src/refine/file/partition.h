/* Whether a column's values part the rows into series that each run one way in time, as a
 * device's readings do. */
#pragma once

#include "base/map.h"
#include "refine/file/sheet.h"

/* The times of some rows, in the file's order. Zero it before use. */
struct course {
    uint64_t rows, ups, downs;
    uint64_t ties; /* a time that repeats the last one, in a row that differs */
    int64_t earliest, latest, last;
    uint64_t last_hash;
};

void course_add(struct course *course, int64_t time, uint64_t row_hash);
/* How many rows are out of order, in whichever direction the rest run. */
uint64_t course_disorder(const struct course *course);

/* Zero it before use. */
struct partition {
    struct map courses; /* by value */
    const struct course *current;
    uint64_t changes; /* from one value to another */
    bool is_given_up; /* it has too many values */
};

/* *budget is how many more values all of a file's columns may keep. */
void partition_add(struct partition *partition, struct slice value, int64_t time, uint64_t row_hash,
                   size_t *budget);
void partition_free(struct partition *partition);

uint64_t partition_count_ties(const struct partition *partition);
/* Whether the rows are out of order as a whole, but not for each value. */
bool partition_explains(const struct partition *partition, const struct course *whole);
/* Whether each value comes twice or more, on average. */
bool partition_repeats(const struct partition *partition, const struct course *whole);
