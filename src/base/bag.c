#include "base/bag.h"

#include "base/memory.h"

void bag_free(struct bag *bag)
{
    free(bag->numbers);
    *bag = (struct bag){0};
}

void bag_add(struct bag *bag, uint64_t number)
{
    ARRAY_PUSH(bag->numbers, bag->count, bag->capacity, number);
    bag->is_sorted = false;
}

static int compare(const void *first, const void *second)
{
    return COMPARE(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* How many of a sorted bag's numbers are less than this one, or no greater. */
static size_t rank(const struct bag *bag, uint64_t number, bool with_equals)
{
    size_t first = 0;
    for (size_t end = bag->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (bag->numbers[middle] < number || (with_equals && bag->numbers[middle] == number))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

size_t bag_count(struct bag *bag, uint64_t number)
{
    if (!bag->is_sorted && bag->count > 1)
        qsort(bag->numbers, bag->count, sizeof number, compare);
    bag->is_sorted = true;
    return rank(bag, number, true) - rank(bag, number, false);
}
