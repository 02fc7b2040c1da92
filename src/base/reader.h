/* The one bounds-checked cursor through which binary input is read. A read past the end yields
 * zeroes and sets `failed`, which stays set: decode a whole structure, then check once. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* Fixed-width integers are stored as they lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Weir's formats are little-endian");

struct reader {
    struct slice rest;
    bool failed;
};

static inline struct slice reader_take(struct reader *reader, uint64_t count)
{
    if (count > reader->rest.length) {
        reader->failed = true;
        reader->rest.length = 0;
    }
    if (count == 0 || reader->failed)
        return SLICE("");
    struct slice taken = {reader->rest.data, count};
    reader->rest = slice_after(reader->rest, count);
    return taken;
}

static inline void reader_copy(struct reader *reader, void *to, size_t count)
{
    struct slice taken = reader_take(reader, count);
    if (taken.length == count)
        memcpy(to, taken.data, count);
    else
        memset(to, 0, count);
}

static inline uint8_t reader_byte(struct reader *reader)
{
    uint8_t byte;
    reader_copy(reader, &byte, 1);
    return byte;
}

static inline uint32_t reader_big_endian(struct reader *reader, int width)
{
    uint32_t value = 0;
    for (int i = 0; i < width; i++)
        value = value << 8 | reader_byte(reader);
    return value;
}

/* Undoes buffer_append_varint. */
static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* Undoes buffer_append_sized. */
static inline struct slice reader_sized(struct reader *reader)
{
    return reader_take(reader, reader_varint(reader));
}

static inline bool reader_has_more(const struct reader *reader)
{
    return !reader->failed && reader->rest.length > 0;
}
