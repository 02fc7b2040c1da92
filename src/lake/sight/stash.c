#include "lake/sight/stash.h"

#include "base/memory.h"

/* Roughly, what an entry and its chunk take besides the name and the rows. */
#define ENTRY_BYTES 512

struct entry {
    struct lake_chunk *chunk;
    uint64_t round; /* of its last use */
};

static size_t bytes_of(struct slice name, const struct lake_chunk *chunk)
{
    return ENTRY_BYTES + name.length + lake_chunk_memory(chunk);
}

static void add(struct stash *stash, struct slice name, struct lake_chunk *chunk)
{
    struct entry *entry = map_add(&stash->entries, name, sizeof *entry);
    *entry = (struct entry){lake_chunk_retain(chunk), stash->round};
    stash->bytes += bytes_of(name, chunk);
}

static void drop(struct stash *stash, struct entry *entry)
{
    stash->bytes -= bytes_of(map_key(entry), entry->chunk);
    lake_chunk_release(entry->chunk);
    map_remove(&stash->entries, entry);
}

void stash_free(struct stash *stash)
{
    while (map_count(&stash->entries) > 0)
        drop(stash, map_first(&stash->entries));
}

void stash_begin_round(struct stash *stash)
{
    pthread_mutex_lock(&stash->lock);
    stash->round++;
    pthread_mutex_unlock(&stash->lock);
}

struct lake_chunk *stash_find(struct stash *stash, struct slice name)
{
    pthread_mutex_lock(&stash->lock);
    struct entry *entry = map_find(&stash->entries, name);
    struct lake_chunk *chunk = entry ? lake_chunk_retain(entry->chunk) : NULL;
    if (entry) {
        drop(stash, entry);
        add(stash, name, chunk);
    }
    pthread_mutex_unlock(&stash->lock);
    return chunk;
}

void stash_keep(struct stash *stash, struct slice name, struct lake_chunk *chunk)
{
    size_t bytes = bytes_of(name, chunk);
    pthread_mutex_lock(&stash->lock);
    struct entry *entry = map_find(&stash->entries, name);
    if (entry)
        drop(stash, entry);
    while (stash->bytes + bytes > stash->bytes_max && (entry = map_first(&stash->entries)) &&
           entry->round != stash->round)
        drop(stash, entry);
    if (stash->bytes + bytes <= stash->bytes_max)
        add(stash, name, chunk);
    pthread_mutex_unlock(&stash->lock);
}
