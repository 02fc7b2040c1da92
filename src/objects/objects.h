/* A hub's objects: their content, and the index of them. Any thread may call. */
#pragma once

#include "catalog/catalog.h"
#include "objects/search/index.h"
#include "remote/store/store.h"

struct objects;

struct objects_options {
    struct fs *fs;
    const char *directory; /* the hub's */
    struct catalog *catalog;
    struct store *store; /* the lake's, or NULL to keep content in the directory */
};

/* Makes no request of the store. */
struct objects *objects_open(const struct objects_options *options, struct error *err);
void objects_close(struct objects *objects);

struct object_index *objects_index(const struct objects *objects);
