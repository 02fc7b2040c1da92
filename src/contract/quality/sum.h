/* Every measure is a total divided by a count. Both are whole numbers, so that the difference
 * between two moments of a running sum is exact. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* The ages of a million readings from last year do not fit in 64 bits of microseconds. With its
 * natural alignment, a quarter of each sum would be padding. */
__extension__ typedef __int128 wide __attribute__((aligned(8)));

struct sum {
    wide total;
    int64_t count;
};

static inline void sum_note(struct sum *sum, wide value)
{
    sum->total += value;
    sum->count++;
}

static inline void sum_add(struct sum *sum, struct sum more)
{
    sum->total += more.total;
    sum->count += more.count;
}

static inline struct sum sum_since(struct sum now, struct sum before)
{
    return (struct sum){now.total - before.total, now.count - before.count};
}

/* Small numbers of either sign take few bytes. */
static inline void integer_pack(struct buffer *out, int64_t value)
{
    buffer_append_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static inline int64_t integer_unpack(struct reader *reader)
{
    uint64_t packed = reader_varint(reader);
    return (int64_t)(packed >> 1 ^ (packed & 1 ? UINT64_MAX : 0));
}

void sums_pack(struct buffer *out, const struct sum *sums, size_t count);
void sums_unpack(struct reader *reader, struct sum *sums, size_t count);
