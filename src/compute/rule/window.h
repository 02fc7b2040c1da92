/* The sum, the least or the greatest of the numbers in a sliding window, and their count.
 *
 * The window is two stacks. Each entry of the older holds the result from itself to that stack's
 * end, and one number holds the result of the newer. When the older runs out, the newer becomes it.
 * So a value is folded twice however long the window, and is never subtracted: a sum does not
 * drift, and keeps no trace of a huge value that has left. */
#pragma once

#include "compute/rule/ring.h"
#include "compute/rule/span.h"

enum fold {
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
};

/* A zeroed window is empty. Every call on it is given the same fold and span. */
struct window {
    struct ring entries;
    uint32_t older_count;
    double newer_result;
    uint64_t count; /* of values */
};

/* Drops what is too old at `now`. */
void window_slide(struct window *window, enum fold fold, struct span span, int64_t now,
                  struct states *states);
/* A value that is older than the newest takes its time. False if there is no room for it. */
bool window_add(struct window *window, enum fold fold, struct span span, int64_t time, double value,
                struct states *states);
/* Of a window that is not empty. A sum need not be finite. */
double window_result(const struct window *window, enum fold fold);

void window_clear(struct window *window, struct states *states);
void window_pack(const struct window *window, struct buffer *out);
/* Into an empty one. Nonsense fails the reader. */
void window_unpack(struct window *window, enum fold fold, struct reader *reader,
                   struct states *states);
