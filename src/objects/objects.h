/* A hub's objects: their content, and the index of them. This decides no rights: see bucket.h.
 * Any thread may call, and every call may block. */
#pragma once

#include "catalog/catalog.h"
#include "objects/search/index.h"
#include "remote/store/store.h"

#define OBJECT_KEY_MAX 1024
#define OBJECT_BYTES_MAX STORE_OBJECT_MAX
/* Objects leave this much of the disk to the log and the lake. */
#define OBJECTS_SPARE_BYTES (UINT64_C(256) << 20)

struct objects;

struct objects_options {
    struct fs *fs;
    const char *directory; /* the hub's */
    struct catalog *catalog;
    struct store *store; /* where the lake is, or NULL to keep content in the directory */
    uint64_t tenant;     /* the hub's id, which the store's deed must have for it to be changed */
};

/* Makes no request of the store. */
struct objects *objects_open(const struct objects_options *options, struct error *err);
/* Adds to the index what the store's records have of the catalogue's buckets, where it is not there
 * already. Only before objects_start and any write. */
int objects_rebuild(struct objects *objects, struct error *err);
/* Starts the thread that removes what is left over, and moves content to the store. */
void objects_start(struct objects *objects);
/* After a bucket has been deleted. */
void objects_wake(struct objects *objects);
/* Waits for that thread's request to the store, unless store_cancel has ended it. */
void objects_close(struct objects *objects);

struct object_index *objects_index(const struct objects *objects);

int object_check_key(const char *key, struct error *err);

struct bucket_usage {
    uint64_t count, bytes;
};

/* The first call for a bucket reads all of its index. */
int objects_usage(struct objects *objects, uint64_t bucket, struct bucket_usage *usage,
                  struct error *err);
/* Sets *room to the most that an object under that key may have, by the bucket's quota. */
int objects_room(struct objects *objects, const struct document *bucket, const char *key,
                 uint64_t *room, struct error *err);
/* Returns -1, with the error for one that has more. */
int objects_refuse_for_quota(const struct document *bucket, struct error *err);

/* Has the last word on a change, while nothing else can change that key. */
struct object_guard {
    /* `present` is NULL if the key has no object. */
    int (*check)(void *context, const struct object *present, struct error *err);
    void *context;
};

/* Stores an object durably, in place of its namesake, with the content of a spool (see spool.h),
 * which stays the caller's to close. Sets its `blob`, and its `checksum` and `modified` unless it
 * has them. Returns 1 if it is new, 0 if it replaced one, or -1. */
int objects_put(struct objects *objects, struct object *object, struct file *spool,
                struct object_guard guard, struct error *err);
/* ERROR_NOT_FOUND if there is none. */
int objects_delete(struct objects *objects, uint64_t bucket, const char *key,
                   struct object_guard guard, struct error *err);
