/* A scratch directory, and a real catalogue in memory that holds admin and the party `estate`, who
 * owns estate/#. A failure in any of these fails the test. */
#pragma once

#include "catalog/catalog.h"

#define WORLD_ESTATE_ID 2

struct world {
    char *directory;
    struct database *database;
    struct catalog *catalog;
};

void world_make(struct world *world);
void world_remove(struct world *world);

/* Stores a document that is written in YAML, and returns its id. */
uint64_t world_put(struct world *world, const struct kind *kind, const char *name, uint64_t owner,
                   const char *yaml);
/* The same, but returns what catalog_put does. */
int world_try_put(struct world *world, const struct kind *kind, const char *name, uint64_t owner,
                  const char *yaml, struct error *err);
void world_delete(struct world *world, const struct kind *kind, const char *name);
