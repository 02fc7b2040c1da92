#include "contract/quality/showcase.h"

#include "base/clock.h"
#include "base/memory.h"

void showcase_take(struct showcase *showcase, const struct roll *roll, int64_t now)
{
    roll_sum(roll, now, showcase->sums);
    showcase->taken_at = now;
    showcase->takes = roll->gauge->takes;
    if (!showcase->first_shown && showcase->sums[QUALITY_COMPLETENESS].count > 0)
        showcase->first_shown = now;
}

/* The waits double, so there are a dozen at most. A coarse contract must learn nothing by them. */
bool showcase_may_glimpse(const struct showcase *showcase, const struct roll *roll, int64_t now)
{
    if (!showcase->first_shown)
        return true;
    int64_t wait = MAX(showcase->taken_at - showcase->first_shown, SECOND);
    return now < showcase->first_shown + HOUR && now >= showcase->taken_at + wait &&
           roll->gauge->coarse_views == 0;
}

void showcase_pack(struct buffer *out, const struct showcase *showcase)
{
    integer_pack(out, showcase->first_shown);
    integer_pack(out, showcase->taken_at);
    sums_pack(out, showcase->sums, QUALITY_MEASURES);
}

void showcase_unpack(struct reader *reader, struct showcase *showcase)
{
    showcase->first_shown = integer_unpack(reader);
    showcase->taken_at = integer_unpack(reader);
    sums_unpack(reader, showcase->sums, QUALITY_MEASURES);
}
