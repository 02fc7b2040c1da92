/* How far back a window reaches, and how its times are stored. */
#pragma once

#include "base/reader.h"
#include "base/timestamp.h"

#define SPAN_DURATION_MAX (3650 * DAY)
#define SPAN_COUNT_MAX 100000

/* Once a window of time has this many entries, it adds one for each pane: a part of its length. */
#define SPAN_EXACT_MAX 1000
#define SPAN_PANES 10000

struct span {
    bool is_count;
    int64_t length; /* a duration, or a number of values */
};

static inline bool span_has_passed(struct span span, int64_t time, int64_t now)
{
    return !span.is_count && time <= now - span.length;
}

/* Whether a window with this many entries keeps one for both of these times. */
static inline bool span_merges(struct span span, size_t entries, int64_t earlier, int64_t later)
{
    if (span.is_count || (earlier != later && entries < SPAN_EXACT_MAX))
        return false;
    return earlier >= clock_floor(later, span.length / SPAN_PANES + 1);
}

/* A time is packed as a varint: how much later it is than `*last`, which it then becomes. The
 * first of a series follows TIMESTAMP_MIN. */
static inline void span_pack_time(struct buffer *out, int64_t *last, int64_t time)
{
    buffer_append_varint(out, (uint64_t)(time - *last));
    *last = time;
}

static inline int64_t span_unpack_time(struct reader *reader, int64_t *last)
{
    uint64_t step = reader_varint(reader);
    if (step > (uint64_t)(TIMESTAMP_MAX - *last))
        reader->failed = true;
    else
        *last += (int64_t)step;
    return *last;
}
