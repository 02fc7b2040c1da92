#include "network/tally/arrivals.h"

#include "base/clock.h"
#include "base/memory.h"

#define DEFAULT_WINDOW (10 * SECOND)
/* A second is counted this long after its end, when its readings have been refined. */
#define GRACE (200 * MILLISECOND)
/* Past the window: the second in its grace, and the one that has begun. */
#define OPEN_SECONDS 2

struct arrivals_second {
    int64_t number;
    uint64_t count;
};

int64_t arrivals_seconds(int64_t window)
{
    return ((window > 0 ? window : DEFAULT_WINDOW) + SECOND - 1) / SECOND;
}

void arrivals_open(struct arrivals *arrivals, int64_t window)
{
    *arrivals = (struct arrivals){.seconds = arrivals_seconds(window)};
    arrivals->size = (size_t)arrivals->seconds + OPEN_SECONDS;
    arrivals->ring = memory_new(arrivals->size, sizeof *arrivals->ring);
    arrivals->bytes = arrivals->size * sizeof *arrivals->ring;
}

void arrivals_free(struct arrivals *arrivals)
{
    free(arrivals->ring);
    *arrivals = (struct arrivals){0};
}

static int64_t end_of_window(int64_t now)
{
    return (now - GRACE) / SECOND;
}

int64_t arrivals_since(const struct arrivals *arrivals, int64_t now)
{
    return (end_of_window(now) - arrivals->seconds) * SECOND;
}

void arrivals_note(struct arrivals *arrivals, int64_t time)
{
    int64_t number = time / SECOND;
    struct arrivals_second *second = &arrivals->ring[(uint64_t)number % arrivals->size];
    if (second->number < number)
        *second = (struct arrivals_second){number, 0};
    second->count += second->number == number;
}

uint64_t arrivals_count(struct arrivals *arrivals, int64_t now)
{
    int64_t end = end_of_window(now);
    if (end == arrivals->counted_at)
        return arrivals->count;
    arrivals->counted_at = end;
    arrivals->count = 0;
    for (size_t i = 0; i < arrivals->size; i++) {
        struct arrivals_second *second = &arrivals->ring[i];
        if (second->number >= end - arrivals->seconds && second->number < end)
            arrivals->count += second->count;
        /* The clock has been set back. */
        if (second->number > end + OPEN_SECONDS + MINUTE / SECOND)
            *second = (struct arrivals_second){0};
    }
    return arrivals->count;
}
