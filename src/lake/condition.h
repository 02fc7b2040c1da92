/* What a query is known to require of a table's rows, so that files which cannot meet it are
 * skipped. A condition is bytes, in prefix order, because it is made in another process. */
#pragma once

#include "lake/part.h"

enum comparison {
    COMPARE_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_OR_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_OR_EQUAL,
};

/* Each appends one condition; after the first two, `count` more must follow. */
void condition_all_of(struct buffer *out, size_t count);
void condition_any_of(struct buffer *out, size_t count);
void condition_unknown(struct buffer *out);
void condition_not_null(struct buffer *out, const char *column);
void condition_compare(struct buffer *out, const char *column, enum column_type type,
                       enum comparison comparison, const struct scalar *value);
/* Of a time in UTC, or of text that is read as a time of day, against one since midnight. */
void condition_compare_clock(struct buffer *out, const char *column, enum comparison comparison,
                             int64_t time_of_day);

/* The times and devices outside which no row meets a condition. */
struct selection {
    int64_t from, to;
    bool names_devices;
    struct slice *devices; /* sorted; they point into the condition */
    size_t device_count, device_capacity;
};

/* Free its `devices`. */
struct selection condition_select(struct slice condition);
bool selection_has_device(const struct selection *selection, struct slice device);

/* False only if no row of the file can meet the condition. A malformed one skips nothing. */
bool condition_may_hold(struct slice condition, const struct lake_file *file);
