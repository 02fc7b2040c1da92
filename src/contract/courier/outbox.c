/* A party's newest notice is never deleted, for the next one's number follows from it. */
#include "contract/courier/outbox.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <xxhash.h>

#define NEWEST "(SELECT coalesce(max(number), 0) FROM notices WHERE party = ?1)"
#define OLDEST "(SELECT min(number) FROM notices WHERE party = ?1)"
#define DELIVERED "(SELECT max(delivered, ?3) FROM recipients WHERE party = ?1 AND address = ?2)"

int64_t outbox_address_of(const char *url)
{
    return (int64_t)(XXH3_64bits(url, strlen(url)) >> 1 | 1);
}

static int set_recipients(struct database *database, uint64_t party, const int64_t *addresses,
                          size_t count, struct error *err)
{
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%c%lld", i == 0 ? '[' : ',', (long long)addresses[i]);
    buffer_append_byte(&list, ']');
    int result = database_run(database, err,
                              "DELETE FROM recipients WHERE party = ?1"
                              " AND address NOT IN (SELECT value FROM json_each(?2))",
                              "is", party, buffer_slice(&list));
    if (result == 0)
        result = database_run(database, err,
                              "INSERT OR IGNORE INTO recipients SELECT ?1, value, " NEWEST
                              " FROM json_each(?2)",
                              "is", party, buffer_slice(&list));
    buffer_free(&list);
    return result;
}

int outbox_add(struct database *database, uint64_t party, const int64_t *addresses, size_t count,
               const char *body, struct error *err)
{
    int64_t number = 0;
    if (set_recipients(database, party, addresses, count, err) < 0 ||
        database_query(database, database_read_integer, &number, err,
                       "INSERT INTO notices VALUES (?1, " NEWEST " + 1, ?2) RETURNING number", "it",
                       party, body) < 0)
        return -1;
    if (number % OUTBOX_DROPPED_AT_ONCE != 1)
        return 0;
    return database_run(database, err, "DELETE FROM notices WHERE party = ? AND number < ?", "ii",
                        party, number + OUTBOX_DROPPED_AT_ONCE - OUTBOX_NOTICES_MAX);
}

struct reading {
    outbox_visit *visit;
    void *context;
    int64_t last;
};

static int read_notice(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct reading *reading = context;
    int64_t number = sqlite3_column_int64(row, 0);
    int64_t before = MAX(reading->last, sqlite3_column_int64(row, 2));
    reading->visit(reading->context, number, number - before - 1, database_text(row, 1));
    reading->last = number;
    return 0;
}

int outbox_read(struct database *database, struct recipient recipient, int64_t delivered,
                int64_t limit, outbox_visit *visit, void *context, struct error *err)
{
    return database_query(database, read_notice, &(struct reading){visit, context, 0}, err,
                          "SELECT number, body, " DELIVERED " FROM notices"
                          " WHERE party = ?1 AND number > " DELIVERED " ORDER BY number LIMIT ?4",
                          "iiii", recipient.party, recipient.address, delivered, limit);
}

static int read_backlog(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct backlog *backlog = context;
    backlog->dropped = MAX(sqlite3_column_int64(row, 0), 0);
    backlog->waiting = sqlite3_column_int64(row, 1) - backlog->dropped;
    return 0;
}

int outbox_measure(struct database *database, struct recipient recipient, int64_t delivered,
                   struct backlog *backlog, struct error *err)
{
    return database_query(database, read_backlog, backlog, err,
                          "SELECT " OLDEST " - 1 - " DELIVERED ", " NEWEST " - " DELIVERED, "iii",
                          recipient.party, recipient.address, delivered);
}

int outbox_advance(struct database *database, struct recipient recipient, int64_t delivered,
                   struct error *err)
{
    if (database_run(database, err,
                     "UPDATE recipients SET delivered = max(delivered, ?3)"
                     " WHERE party = ?1 AND address = ?2",
                     "iii", recipient.party, recipient.address, delivered) < 0)
        return -1;
    return database_run(database, err,
                        "DELETE FROM notices WHERE party = ?1 AND number <= min(" NEWEST " - 1,"
                        " (SELECT min(delivered) FROM recipients WHERE party = ?1))",
                        "i", recipient.party);
}
