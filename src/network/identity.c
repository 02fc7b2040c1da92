/* What a hub and its messages are known by in the network. */
#include "base/memory.h"
#include "base/random.h"
#include "base/report.h"
#include "network/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* A message that is older than all of them counts as of the oldest. */
#define ERAS_MAX 1024

struct loading {
    struct network *network;
    struct era *eras;
    size_t count, capacity;
};

uint64_t identity_make_id(void)
{
    uint64_t id = 0;
    random_fill(&id, sizeof id);
    return id | 1;
}

static int begin_era(struct database *database, void *log, struct error *err)
{
    int64_t start = (int64_t)log_status(log).end;
    if (database_run(database, err, "DELETE FROM eras WHERE start >= ?", "i", start) < 0 ||
        database_run(database, err, "INSERT INTO eras (start, origin) VALUES (?, ?)", "ii", start,
                     (int64_t)identity_make_id()) < 0)
        return -1;
    return database_run(database, err, "DELETE FROM eras WHERE number <= ?", "i",
                        database_last_id(database) - ERAS_MAX);
}

static int read_era(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct loading *loading = context;
    struct era era = {(log_position)sqlite3_column_int64(row, 0),
                      (uint64_t)sqlite3_column_int64(row, 1)};
    ARRAY_PUSH(loading->eras, loading->count, loading->capacity, era);
    loading->network->identity.directory = (uint64_t)sqlite3_column_int64(row, 2);
    return 0;
}

int identity_load(struct network *network, struct error *err)
{
    struct database *database = catalog_database(network->options.catalog);
    struct identity *identity = &network->identity;
    /* A hub must start on a full disk, where it logs nothing either. */
    if (database_transact(database, begin_era, network->options.log, err) < 0)
        report(REPORT_WARNING, "messages go on under their former origin: %s", err->message);
    struct loading loading = {.network = network};
    int result = database_each(database, "SELECT start, origin, id FROM eras, hub ORDER BY number",
                               read_era, &loading, err);
    network->desk.eras = loading.eras;
    network->desk.era_count = loading.count;
    if (result == 0 && loading.count == 0)
        return error_set(err, ERROR_IO, "the catalogue has lost the hub's identity");
    if (network->options.name)
        snprintf(identity->name, sizeof identity->name, "%s", network->options.name);
    else
        snprintf(identity->name, sizeof identity->name, "hub-%06" PRIx64,
                 identity->directory >> 40);
    identity->id =
        XXH3_64bits_withSeed(identity->name, strlen(identity->name), identity->directory) | 1;
    return result;
}
