#include "world.h"

#include "access/party.h"
#include "api/resources.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "unit.h"

void world_make(struct world *world)
{
    struct error err;
    world->directory = scratch_make();
    world->database = database_open(":memory:", &err);
    world->catalog = world->database ? catalog_open(world->database, resource_kinds, &err) : NULL;
    CHECK(world->catalog, "%s", err.message);
    SUCCEEDS(party_ensure_admin(world->catalog, &err));
    assert_int_equal(world_put(world, &party_kind, "estate", 0, "topics: [estate/#]"),
                     WORLD_ESTATE_ID);
}

void world_remove(struct world *world)
{
    catalog_close(world->catalog);
    database_close(world->database);
    scratch_remove(world->directory);
}

int world_try_put(struct world *world, const struct kind *kind, const char *name, uint64_t owner,
                  const char *yaml, struct error *err)
{
    json_t *read = notation_read(slice_of(yaml), "test", err);
    json_t *body = keys_get(json_array_get(read, 0), "document");
    struct document *document = read ? document_new(kind, name, owner, body, err) : NULL;
    int result = document ? catalog_put(world->catalog, document, err) : -1;
    document_release(document);
    json_decref(read);
    return result;
}

uint64_t world_put(struct world *world, const struct kind *kind, const char *name, uint64_t owner,
                   const char *yaml)
{
    struct error err;
    SUCCEEDS(world_try_put(world, kind, name, owner, yaml, &err));
    struct snapshot *snapshot = catalog_snapshot(world->catalog);
    uint64_t id = snapshot_find(snapshot, kind, name)->id;
    snapshot_release(snapshot);
    return id;
}

void world_delete(struct world *world, const struct kind *kind, const char *name)
{
    struct error err;
    struct snapshot *snapshot = catalog_snapshot(world->catalog);
    SUCCEEDS(catalog_delete(world->catalog, snapshot_find(snapshot, kind, name), &err));
    snapshot_release(snapshot);
}
