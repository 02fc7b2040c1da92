/* A bucket's document once it is parsed, for bucket.c and bucket_access.c alone. */
#pragma once

#include "objects/bucket.h"

/* A storlet as the bucket has it run. */
struct bucket_use {
    const char *storlet; /* or NULL */
    json_t *fixed;       /* parameters, as texts */
    const json_t *open;  /* the names of those that the caller may choose */
};

struct bucket_grant {
    const char *party;
    enum bucket_level level;
    struct bucket_use use;
    json_t *shown; /* names of metadata, as they are kept */
};

/* Parties and storlets stand here by name. A party's name leaves the document when the party is
 * deleted, and a storlet cannot be deleted while it is here, so neither can come to mean another.
 */
struct bucket_spec {
    json_t *body;  /* holds all that is const here */
    json_t *types; /* each an enum meta_type, by name */
    struct bucket_grant *grants;
    size_t grant_count;
    const json_t *writers;
    struct bucket_use on_write;
    json_t *storlets; /* every one that it names */
    int64_t quota;
};

/* Only one of the bucket's owner or of admin, for whoever can change a storlet can have it pass the
 * original on. */
const struct document *bucket_find_storlet(const struct snapshot *snapshot,
                                           const struct document *bucket, const char *name);
