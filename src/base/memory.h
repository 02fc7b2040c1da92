/* Allocation that cannot fail. If memory runs out in spite of the bounds in docs/limits.md, the
 * process stops; the next start recovers from what is on disk. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* The struct of which `pointer` is the given member. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed room for `count` items. All of these are released with free(). */
void *memory_new(size_t count, size_t size) NEVER_NULL;
void *memory_resize(void *items, size_t count, size_t size) NEVER_NULL;
char *memory_copy_text(const char *text) NEVER_NULL;
char *memory_printf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

/* Makes room for at least `needed` items, doubling *capacity. New items are not zeroed. */
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

/* Appends to an array that is kept as a pointer, a count and a capacity. */
#define ARRAY_PUSH(items, count, capacity, item)                                             \
    ((items) = memory_grow((items), &(capacity), (count) + 1, sizeof(__typeof__(*(items)))), \
     (items)[(count)++] = (item))

/* Reference counts, for immutable values that threads share. They start at 1. */
static inline void references_add(atomic_int *references)
{
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

/* True when that was the last one. */
bool references_drop(atomic_int *references);
