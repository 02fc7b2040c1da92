#include "contract/quality/sum.h"

/* The two low bits of a packed count say how many numbers make up the total. */
#define PART_BITS 2
#define TWO_TO_64 ((wide)1 << 64)

void sums_pack(struct buffer *out, const struct sum *sums, size_t count)
{
    for (const struct sum *sum = sums; sum < sums + count; sum++) {
        int64_t low = (int64_t)sum->total;
        unsigned parts = sum->total != low ? 2 : low != 0;
        buffer_append_varint(out, (uint64_t)sum->count << PART_BITS | parts);
        if (parts > 0)
            integer_pack(out, low);
        if (parts > 1)
            integer_pack(out, (int64_t)((sum->total - low) / TWO_TO_64));
    }
}

void sums_unpack(struct reader *reader, struct sum *sums, size_t count)
{
    for (struct sum *sum = sums; sum < sums + count; sum++) {
        uint64_t packed = reader_varint(reader);
        uint64_t parts = packed % (1 << PART_BITS);
        sum->count = (int64_t)(packed >> PART_BITS);
        sum->total = parts > 0 ? integer_unpack(reader) : 0;
        if (parts > 1)
            sum->total += integer_unpack(reader) * TWO_TO_64;
    }
}
