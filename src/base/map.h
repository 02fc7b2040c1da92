/* A hash map from bytes to values of one size, over uthash. Values never move. Not
 * thread-safe, though any number of threads may search a map that none changes. */
#pragma once

#include "base/slice.h"

/* A zeroed map is empty. */
struct map {
    struct map_entry *entries;
};

void *map_find(const struct map *map, struct slice key);
/* Adds a zeroed value under a copy of `key`, which must be absent. */
void *map_add(struct map *map, struct slice key, size_t value_size);
void map_remove(struct map *map, void *value);
void map_clear(struct map *map);
size_t map_count(const struct map *map);

/* The map's own copy of a value's key. A NUL follows it. */
struct slice map_key(const void *value);

/* Values in the order in which they were added; NULL after the last. */
void *map_first(const struct map *map);
void *map_next(const void *value);

/* The bytes of a variable, as a key. */
#define MAP_KEY(variable) ((struct slice){(const char *)&(variable), sizeof(variable)})
