/* Events a second over a window, which moves on a slot at a time. Times are steady. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define RATE_SLOTS_MAX 60

struct rate {
    int64_t closing; /* of the open slot */
    uint64_t open;   /* events in it */
    int64_t slot_length;
    uint64_t sum;
    size_t slot_count, oldest, covered;
    uint64_t slots[RATE_SLOTS_MAX];
};

/* No slot is shorter than a second. */
void rate_start(struct rate *rate, int64_t window, int64_t now);
void rate_close_slots(struct rate *rate, int64_t now);

static inline void rate_add(struct rate *rate, int64_t now)
{
    if (now >= rate->closing)
        rate_close_slots(rate, now);
    rate->open++;
}

/* Over the closed slots. Lowers *due, unless it is zero and will stay so. */
double rate_read(struct rate *rate, int64_t now, int64_t *due);
