#include "compute/states.h"

#include "base/memory.h"

#include <stdalign.h>

/* What the map takes for each entry. */
#define ENTRY_OVERHEAD 96

struct entry {
    struct entry *next_changed;
    bool is_changed;
    alignas(max_align_t) char state[];
};

struct states {
    const struct state_type *type;
    struct map entries;
    struct entry *changed;
    size_t bytes;
};

static struct entry *entry_of(const void *state)
{
    return CONTAINER_OF(state, struct entry, state);
}

struct states *states_new(const struct state_type *type)
{
    struct states *states = memory_new(1, sizeof *states);
    states->type = type;
    return states;
}

void states_free(struct states *states, void *self)
{
    if (!states)
        return;
    for (struct entry *entry = map_first(&states->entries); entry; entry = map_next(entry))
        states->type->clear(self, entry->state);
    map_clear(&states->entries);
    free(states);
}

const void *states_find(const struct states *states, struct slice key)
{
    const struct entry *entry = map_find(&states->entries, key);
    return entry ? entry->state : NULL;
}

static size_t entry_bytes(const struct states *states, struct slice key)
{
    return ENTRY_OVERHEAD + states->type->size + key.length;
}

static struct entry *add_entry(struct states *states, struct slice key)
{
    states->bytes += entry_bytes(states, key);
    return map_add(&states->entries, key, sizeof(struct entry) + states->type->size);
}

void states_touch(struct states *states, void *state)
{
    struct entry *entry = entry_of(state);
    if (entry->is_changed)
        return;
    entry->is_changed = true;
    entry->next_changed = states->changed;
    states->changed = entry;
}

void *states_change(struct states *states, struct slice key)
{
    struct entry *entry = map_find(&states->entries, key);
    if (!entry && !states_have_room(states, entry_bytes(states, key)))
        return NULL;
    entry = entry ? entry : add_entry(states, key);
    states_touch(states, entry->state);
    return entry->state;
}

struct slice states_key(const void *state)
{
    return map_key(entry_of(state));
}

size_t states_count(const struct states *states)
{
    return map_count(&states->entries);
}

void states_account(struct states *states, ptrdiff_t bytes)
{
    states->bytes += (size_t)bytes;
}

bool states_have_room(const struct states *states, size_t bytes)
{
    return states->bytes + bytes <= STATES_BYTES_MAX;
}

bool states_load(struct states *states, void *self, struct slice key, struct slice bytes)
{
    struct entry *entry = add_entry(states, key);
    struct reader reader = {.rest = bytes};
    if (states->type->unpack(self, entry->state, &reader) && !reader.failed)
        return true;
    states->type->clear(self, entry->state);
    states->bytes -= entry_bytes(states, key);
    map_remove(&states->entries, entry);
    return false;
}

void states_pack_changed(const struct states *states, void *self, struct buffer *out)
{
    struct buffer packed = {0};
    for (const struct entry *entry = states->changed; entry; entry = entry->next_changed) {
        packed.length = 0;
        states->type->pack(self, entry->state, &packed);
        buffer_append_sized(out, map_key(entry));
        buffer_append_sized(out, buffer_slice(&packed));
    }
    buffer_free(&packed);
}

void states_mark_saved(struct states *states)
{
    for (; states->changed; states->changed = states->changed->next_changed)
        states->changed->is_changed = false;
}
