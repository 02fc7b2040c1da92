#include "contract/withdrawals.h"

#define REMEMBERED_MAX INT64_C(100000)

int withdrawals_add(struct database *database, const struct document *proposal, uint64_t deleter,
                    struct error *err)
{
    const struct contract *contract = proposal->spec;
    if (database_run(database, err,
                     "REPLACE INTO withdrawals SELECT id, ?1, ?2 FROM documents"
                     " WHERE id IN (?3, ?4) AND id != ?5",
                     "tiiii", proposal->name, contract->revisions, contract->provider,
                     contract->consumer, deleter) < 0)
        return -1;
    return database_run(
        database, err,
        "DELETE FROM withdrawals WHERE rowid <= (SELECT max(rowid) FROM withdrawals) - ?", "i",
        REMEMBERED_MAX);
}

int withdrawals_find(struct database *database, const char *name, const struct contract *contract,
                     int64_t *number, struct error *err)
{
    return database_query(
        database, database_read_integer, number, err,
        "SELECT coalesce(max(number), 0) FROM withdrawals WHERE name = ? AND party IN (?, ?)",
        "tii", name, contract->provider, contract->consumer);
}
