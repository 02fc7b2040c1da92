/* The bucket document, and what it lets each party have of its objects. */
#pragma once

#include "catalog/document.h"
#include "objects/meta.h"

extern const struct kind bucket_kind;
/* Takes a bucket's place in the change that deletes it, and stays until its objects have gone. */
extern const struct kind bucket_remains_kind;

enum bucket_level {
    BUCKET_NONE,
    BUCKET_THROUGH_STORLET,
    BUCKET_RAW,
};

enum bucket_level bucket_level_of(const struct snapshot *snapshot, const struct document *bucket,
                                  uint64_t party);
/* Whether the party may know of the objects, and of this item of their metadata; with NULL, only of
 * the former. What it may not know of, it must not be able to search by either. */
bool bucket_shows_meta(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party, const char *name);
/* Fails unless the party may put and delete objects. */
int bucket_check_writer(const struct snapshot *snapshot, const struct document *bucket,
                        uint64_t party, struct error *err);
/* Whether the party may read or write, and so know that the bucket exists. */
bool bucket_is_open_to(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party);

/* In bytes; zero for none. */
uint64_t bucket_quota(const struct document *bucket);
/* As meta_set, with the type that the bucket declares. */
int bucket_set_meta(const struct document *bucket, struct meta *meta, struct slice name,
                    struct slice text, struct error *err);

struct bucket_call {
    const struct document *storlet; /* NULL for none; lives as long as the snapshot */
    json_t *parameters;             /* for json_decref, also after a failure */
};

/* Decides what a party's read runs, given the storlet that it asks for, if any, and its parameters.
 * It succeeds with no storlet only for a party that may read raw. */
int bucket_plan_read(const struct snapshot *snapshot, const struct document *bucket, uint64_t party,
                     const char *asked, json_t *parameters, struct bucket_call *call,
                     struct error *err);
/* The same for a write, which runs the bucket's own if it has one. */
int bucket_plan_write(const struct snapshot *snapshot, const struct document *bucket,
                      uint64_t party, const char *asked, json_t *parameters,
                      struct bucket_call *call, struct error *err);

/* The id that the deleted bucket had. */
uint64_t bucket_remains_id(const struct document *remains);
