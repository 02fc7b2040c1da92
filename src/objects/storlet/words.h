/* The arguments or the environment of a program. A zeroed list is empty. */
#pragma once

#include "base/memory.h"

struct words {
    char **items; /* NULL follows the last */
    size_t count, capacity;
};

/* Takes over `word`. */
static inline void words_take(struct words *words, char *word)
{
    words->items = memory_grow(words->items, &words->capacity, words->count + 2, sizeof word);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

static inline void words_add(struct words *words, const char *const *list)
{
    for (; *list; list++)
        words_take(words, memory_copy_text(*list));
}

#define WORDS_ADD(words, ...) words_add(words, (const char *const[]){__VA_ARGS__, NULL})

static inline void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}
