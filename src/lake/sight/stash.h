/* What a SQL worker has learnt from files, kept for its later queries. A file never changes, and a
 * stream never uses a file's name again, so nothing here goes stale. Nor does it depend on who may
 * see what: a lens judges it anew each time. Any thread may call. */
#pragma once

#include "base/map.h"
#include "lake/part.h"

#include <pthread.h>

/* Set the first group, and zero the rest. */
struct stash {
    pthread_mutex_t lock;
    size_t bytes_max;

    struct map entries; /* the one that was used longest ago is first */
    size_t bytes;
    uint64_t round;
};

void stash_free(struct stash *stash);
/* Nothing is dropped in the round in which it was used, or a query that needs more than there is
 * room for would lose each entry just before its next use. */
void stash_begin_round(struct stash *stash);
/* Returns a reference, or NULL. */
struct lake_chunk *stash_find(struct stash *stash, struct slice name);
/* Replaces what has that name. Takes a reference of its own, if there is room. */
void stash_keep(struct stash *stash, struct slice name, struct lake_chunk *chunk);
