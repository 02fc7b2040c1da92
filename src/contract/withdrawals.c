#include "contract/withdrawals.h"

#include "base/memory.h"

#include <inttypes.h>

#define REMEMBERED_MAX 100000

static char *key_of(const char *name, const struct contract *contract)
{
    return memory_printf("%s %" PRIu64 " %" PRIu64, name, contract->provider, contract->consumer);
}

void withdrawals_add(struct withdrawals *withdrawals, const struct document *contract)
{
    struct map *map = &withdrawals->revisions;
    char *key = key_of(contract->name, contract->spec);
    int64_t *revisions = map_find(map, slice_of(key));
    if (revisions || map_count(map) == REMEMBERED_MAX)
        map_remove(map, revisions ? revisions : map_first(map));
    revisions = map_add(map, slice_of(key), sizeof *revisions);
    *revisions = ((const struct contract *)contract->spec)->revisions;
    free(key);
}

int64_t withdrawals_revisions(const struct withdrawals *withdrawals, const char *name,
                              const struct contract *contract)
{
    char *key = key_of(name, contract);
    const int64_t *revisions = map_find(&withdrawals->revisions, slice_of(key));
    free(key);
    return revisions ? *revisions : 0;
}

void withdrawals_free(struct withdrawals *withdrawals)
{
    map_clear(&withdrawals->revisions);
}
