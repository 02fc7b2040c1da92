/* What an operator remembers, by key. A key is a device's name, unless the computation mixes
 * devices: erasure goes by that. Not thread-safe. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/reader.h"

/* For one computation. */
#define STATES_BYTES_MAX ((size_t)256 << 20)

struct state_type {
    size_t size; /* of a state, which starts zeroed and never moves */
    /* `self` is the operator. The bytes are on disk: see docs/storage-format.md. */
    void (*pack)(void *self, const void *state, struct buffer *out);
    /* False if the bytes make no sense. The state is then cleared, and dropped. */
    bool (*unpack)(void *self, void *state, struct reader *reader);
    /* Frees what the state points to. It comes before the operator is closed. */
    void (*clear)(void *self, void *state);
};

struct states;

struct states *states_new(const struct state_type *type);
/* Clears them all. */
void states_free(struct states *states, void *self);

/* NULL if there is none. It is not to be changed. */
const void *states_find(const struct states *states, struct slice key);
/* The state, made if it is absent, for the caller to change. NULL if it would be a new one and they
 * take STATES_BYTES_MAX already. */
void *states_change(struct states *states, struct slice key);
/* Says that a state which the caller has kept a pointer to is being changed. */
void states_touch(struct states *states, void *state);
struct slice states_key(const void *state);
size_t states_count(const struct states *states);

/* The operator tells how much the states point to, as that grows and shrinks. */
void states_account(struct states *states, ptrdiff_t bytes);
/* Whether they may grow by so much. */
bool states_have_room(const struct states *states, size_t bytes);

/* For whoever stores them. */

/* False if it was dropped. */
bool states_load(struct states *states, void *self, struct slice key, struct slice bytes);
/* Appends the key and then the bytes of each that has changed, as by buffer_append_sized. */
void states_pack_changed(const struct states *states, void *self, struct buffer *out);
void states_mark_saved(struct states *states);
