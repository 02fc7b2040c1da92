/* The index as a search reads it. Each call is one short turn at the database, so that uploads go
 * on between them. */
#pragma once

#include "expr/datum.h"
#include "objects/search/index.h"

/* Before the name of an item that is not text, it names the text that the item was written as. No
 * condition can have such a name, as it has a capital. It is on disk. */
#define SPELLING_PREFIX "Spelled:"

/* An item of an object's metadata or its spelling, or `key`, `_bytes`, `_modified` or
 * `_media_type`. Each of these is indexed. It points into the object. */
struct datum object_datum(const struct object *object, const char *name);

/* The objects whose datum of this name has a term from `low` up to, and without, `high`. */
struct term_range {
    char name[sizeof SPELLING_PREFIX + META_NAME_MAX + 1]; /* one that is cut short is no item's */
    struct buffer low, high;
};

/* Returns how many a bucket has, counting no further than `limit`; or -1. */
int object_index_count(struct object_index *index, uint64_t bucket, const struct term_range *range,
                       size_t limit, struct error *err);

/* Where a walk through a range has come to: an object's term and key. Empty before the first. */
struct term_mark {
    struct buffer term, key;
};

/* Sets up to `limit` of those that follow `after`, by term and then by key. Returns how many, or
 * -1. */
int object_index_scan(struct object_index *index, uint64_t bucket, const struct term_range *range,
                      const struct term_mark *after, struct object *out, size_t limit,
                      struct error *err);
