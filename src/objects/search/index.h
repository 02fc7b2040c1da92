/* The record of every object, in objects.db, indexed by its metadata. Any thread may call, and
 * every call may block on the disk. */
#pragma once

#include "objects/meta.h"

struct object_index;

struct object {
    uint64_t bucket; /* its document's id */
    char *key;
    char *blob; /* where its content lies; the index does not look into this */
    char *media_type;
    char *checksum;
    uint64_t bytes;
    int64_t modified;
    struct meta meta;
};

void object_free(struct object *object);

struct object_index *object_index_open(const char *path, struct error *err);
void object_index_close(struct object_index *index);

/* Stores objects durably, in one transaction, each in place of its namesake. */
int object_index_put(struct object_index *index, const struct object *objects, size_t count,
                     struct error *err);
/* Returns 1 with *out set, 0 if there is none, or -1. */
int object_index_get(struct object_index *index, uint64_t bucket, const char *key,
                     struct object *out, struct error *err);
int object_index_delete(struct object_index *index, uint64_t bucket, const char *key,
                        struct error *err);
/* Sets up to `limit` of a bucket's objects whose keys start with `prefix` and follow `after`, by
 * key. Returns how many, or -1. */
int object_index_list(struct object_index *index, uint64_t bucket, const char *prefix,
                      const char *after, struct object *out, size_t limit, struct error *err);
