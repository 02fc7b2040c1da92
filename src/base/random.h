#pragma once

#include <stddef.h>
#include <stdint.h>

/* Bytes from the kernel, fit for secrets. */
void random_fill(void *bytes, size_t count);

/* The next of a repeatable sequence (SplitMix64), for simulations. Any *state is a seed. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

/* From 0 to `bound` - 1. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    return (uint32_t)((random_next(state) >> 32) * bound >> 32);
}
