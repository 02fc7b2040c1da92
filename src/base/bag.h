/* Numbers, any of them many times, at eight bytes each. It suits many additions, and then many
 * look-ups. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct bag {
    uint64_t *numbers;
    size_t count, capacity;
    bool is_sorted;
};

void bag_free(struct bag *bag);
void bag_add(struct bag *bag, uint64_t number);
/* How often it has been added. */
size_t bag_count(struct bag *bag, uint64_t number);
