/* A queue of items of one size, whose memory counts towards a computation's states. */
#pragma once

#include "compute/states.h"

/* A zeroed ring is empty. Every call on it is given the same `size`. */
struct ring {
    char *items;
    uint32_t first, count;
    uint32_t capacity; /* zero, or a power of two */
};

/* From 0 for the oldest. Valid until the next push or pop. */
static inline void *ring_at(const struct ring *ring, size_t size, uint32_t index)
{
    return ring->items + size * ((ring->first + index) & (ring->capacity - 1));
}

/* Whether a push would stay within what the states may take. */
bool ring_has_room(const struct ring *ring, size_t size, const struct states *states);
/* Adds the newest item, for the caller to fill. */
void *ring_push(struct ring *ring, size_t size, struct states *states);
/* Drops the oldest. */
void ring_pop(struct ring *ring, size_t size, struct states *states);
void ring_clear(struct ring *ring, size_t size, struct states *states);
