/* What the files of this folder share.
 *
 * An object's content is a blob, which is written once under a name of its own. The index says
 * which blob a key has, so a change takes effect with one transaction of the index. A blob that a
 * change may leave without a key is first entered in the journal, and is later settled: removed,
 * unless the index has it. */
#pragma once

#include "base/map.h"
#include "objects/journal.h"
#include "objects/objects.h"

#include <pthread.h>

#define KEY_LOCKS 64
#define SYNCED_FOLDERS 64
#define OBJECTS_PAGE 256 /* how many are read from the index at once */

/* The locks are taken in the order in which they stand. */
struct objects {
    struct fs *fs;
    struct catalog *catalog;
    struct store *store;
    uint64_t tenant;
    char *directory; /* objects/ */
    struct object_index *index;
    struct object_journal *journal;
    /* Ids of buckets whose folder is known to be durable, each at its remainder. */
    _Atomic uint64_t synced_folders[SYNCED_FOLDERS];

    pthread_mutex_t key_locks[KEY_LOCKS]; /* held through a change, or a settling */

    pthread_mutex_t commit_lock; /* over `usages`, and each change of the index */
    struct map usages;           /* struct bucket_usage, by the bucket's id */

    pthread_mutex_t pin_lock; /* over `pins`, and a reader's look at the index */
    struct map pins;          /* by blob */

    struct keeper *keeper;
};

/* A blob is not removed while it is pinned. Hold `pin_lock` for the first of these. */
void pin_add(struct objects *objects, const char *blob);
void pin_drop(struct objects *objects, const char *blob);
/* Whether it is pinned; if so, the keeper is woken once it no longer is. */
bool pin_await(struct objects *objects, const char *blob);

/* Leaves the entry in the journal if its blob is pinned. */
int objects_settle(struct objects *objects, const struct doubt *doubt, struct error *err);

/* Hold `commit_lock` for these two. Either object may be NULL. */
int usage_check(struct objects *objects, const struct document *bucket, const struct object *before,
                const struct object *after, struct error *err);
void usage_change(struct objects *objects, uint64_t bucket, const struct object *before,
                  const struct object *after);
void usage_forget(struct objects *objects, uint64_t bucket);

struct keeper *keeper_new(struct objects *objects);
void keeper_free(struct keeper *keeper);
