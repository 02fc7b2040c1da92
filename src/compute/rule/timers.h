/* Finds which of many deadlines comes first: a binary heap. Putting one off, which nearly every
 * reading does, costs nothing until it reaches the top. Not thread-safe. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* A zeroed timer is not set. It must not move while it is. */
struct timer {
    int64_t due;
    size_t place; /* in the heap, from 1 */
};

/* Zero them, but for `name`, before use. */
struct timers {
    /* Breaks ties, so that the order does not depend on that in which they were set. */
    struct slice (*name)(const struct timer *timer);
    struct timer_slot *slots;
    size_t count, capacity;
};

/* The memory that they take for each timer, at most. */
#define TIMER_BYTES 32

void timers_free(struct timers *timers);
/* NEVER unsets it. */
void timers_set(struct timers *timers, struct timer *timer, int64_t due);
/* NULL if none is set. */
struct timer *timers_first(struct timers *timers);
