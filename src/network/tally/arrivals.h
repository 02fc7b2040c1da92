/* How many readings came in each of the last so many seconds. A zeroed one may be freed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct arrivals {
    struct arrivals_second *ring;
    size_t size, bytes;
    int64_t seconds;    /* of the window */
    int64_t counted_at; /* the second before which `count` ends */
    uint64_t count;
};

/* A question's window, rounded up. */
int64_t arrivals_seconds(int64_t window);

void arrivals_open(struct arrivals *arrivals, int64_t window);
void arrivals_free(struct arrivals *arrivals);

/* No earlier arrival counts from `now` on. */
int64_t arrivals_since(const struct arrivals *arrivals, int64_t now);
void arrivals_note(struct arrivals *arrivals, int64_t time);
/* Over the window that ended with the last whole second. It changes only when that does. */
uint64_t arrivals_count(struct arrivals *arrivals, int64_t now);
