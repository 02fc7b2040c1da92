#include "compute/rule/ring.h"

#include "base/memory.h"

/* A ring this small is not worth shrinking. */
#define SMALL_CAPACITY 16

static void resize(struct ring *ring, size_t size, uint32_t capacity, struct states *states)
{
    char *items = memory_resize(NULL, capacity, size);
    if (ring->count > 0) {
        size_t before_wrap = MIN(ring->count, ring->capacity - ring->first) * size;
        memcpy(items, ring_at(ring, size, 0), before_wrap);
        memcpy(items + before_wrap, ring->items, ring->count * size - before_wrap);
    }
    states_account(states, ((ptrdiff_t)capacity - ring->capacity) * (ptrdiff_t)size);
    free(ring->items);
    *ring = (struct ring){items, 0, ring->count, capacity};
}

bool ring_has_room(const struct ring *ring, size_t size, const struct states *states)
{
    return ring->count < ring->capacity || states_have_room(states, MAX(ring->capacity, 1) * size);
}

void *ring_push(struct ring *ring, size_t size, struct states *states)
{
    if (ring->count == ring->capacity)
        resize(ring, size, MAX(2 * ring->capacity, 1), states);
    return ring_at(ring, size, ring->count++);
}

void ring_pop(struct ring *ring, size_t size, struct states *states)
{
    ring->first = (ring->first + 1) & (ring->capacity - 1);
    ring->count--;
    if (ring->capacity > SMALL_CAPACITY && ring->count < ring->capacity / 4)
        resize(ring, size, ring->capacity / 2, states);
}

void ring_clear(struct ring *ring, size_t size, struct states *states)
{
    states_account(states, -(ptrdiff_t)(ring->capacity * size));
    free(ring->items);
    *ring = (struct ring){0};
}
