#include "base/map.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdalign.h>
#include <xxhash.h>

/* Keys come from the network. A secret seed keeps anyone from choosing ones that collide. */
static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
    random_fill(&seed, sizeof seed);
}

#define HASH_FUNCTION(key, length, hash) \
    ((hash) = (unsigned)XXH3_64bits_withSeed(key, length, seed))
#include <uthash.h>

struct map_entry {
    UT_hash_handle hh;
    alignas(max_align_t) char value[]; /* then the key */
};

static struct map_entry *entry_of(const void *value)
{
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry)
{
    return entry ? entry->value : NULL;
}

void *map_find(const struct map *map, struct slice key)
{
    struct map_entry *entry = NULL;
    const char *bytes = key.data ? key.data : "";
    HASH_FIND(hh, map->entries, bytes, key.length, entry);
    return value_of(entry);
}

void *map_add(struct map *map, struct slice key, size_t value_size)
{
    struct map_entry *entry = memory_new(1, sizeof *entry + value_size + key.length + 1);
    char *copy = entry->value + value_size;
    if (key.length > 0)
        memcpy(copy, key.data, key.length);
    HASH_ADD_KEYPTR(hh, map->entries, copy, key.length, entry);
    return entry->value;
}

void map_remove(struct map *map, void *value)
{
    struct map_entry *entry = entry_of(value);
    HASH_DELETE(hh, map->entries, entry);
    free(entry);
}

void map_clear(struct map *map)
{
    struct map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry) {
        struct map_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->entries);
}

struct slice map_key(const void *value)
{
    const struct map_entry *entry = entry_of(value);
    return (struct slice){entry->hh.key, entry->hh.keylen};
}

void *map_first(const struct map *map)
{
    return value_of(map->entries);
}

void *map_next(const void *value)
{
    return value_of(entry_of(value)->hh.next);
}
