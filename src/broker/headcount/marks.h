/* The counts that a client is in, by their places. A zeroed set is empty. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct marks {
    uint64_t *words; /* for free() */
    size_t count;
};

static inline bool marks_have(const struct marks *marks, size_t place)
{
    return place / 64 < marks->count && (marks->words[place / 64] >> (place % 64) & 1);
}

static inline void marks_set(struct marks *marks, size_t place, bool is_marked)
{
    if (marks_have(marks, place) == is_marked)
        return;
    if (place / 64 >= marks->count)
        marks->words = memory_resize(marks->words, place / 64 + 1, sizeof *marks->words);
    while (place / 64 >= marks->count)
        marks->words[marks->count++] = 0;
    marks->words[place / 64] ^= UINT64_C(1) << (place % 64);
}
