#include "broker/headcount/rate.h"

#include "base/clock.h"
#include "base/memory.h"

void rate_start(struct rate *rate, int64_t window, int64_t now)
{
    window = MAX(window, SECOND);
    int64_t count = MIN(window / SECOND, RATE_SLOTS_MAX);
    *rate = (struct rate){.closing = now + window / count,
                          .slot_length = window / count,
                          .slot_count = (size_t)count};
}

void rate_close_slots(struct rate *rate, int64_t now)
{
    int64_t passed = (now - rate->closing) / rate->slot_length + 1;
    rate->closing += passed * rate->slot_length;
    /* That many leave every slot empty. */
    for (int64_t i = 0; i < MIN(passed, (int64_t)rate->slot_count + 1); i++) {
        rate->sum = rate->sum - rate->slots[rate->oldest] + rate->open;
        rate->slots[rate->oldest] = rate->open;
        rate->open = 0;
        rate->oldest = (rate->oldest + 1) % rate->slot_count;
        rate->covered = MIN(rate->covered + 1, rate->slot_count);
    }
}

double rate_read(struct rate *rate, int64_t now, int64_t *due)
{
    if (now >= rate->closing)
        rate_close_slots(rate, now);
    if (rate->sum > 0 || rate->open > 0)
        *due = MIN(*due, rate->closing);
    if (rate->sum == 0)
        return 0;
    return (double)rate->sum * (double)SECOND /
           (double)((int64_t)rate->covered * rate->slot_length);
}
