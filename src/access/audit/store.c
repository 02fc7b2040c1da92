#include "access/audit/store.h"

#include "base/fs.h"
#include "base/map.h"
#include "base/memory.h"

/* The index orders times within each stretch of numbers. So a search by time or by party reads only
 * the rows that it wants, in the chain's order and a stretch at a time, whatever the clock did. */
#define STRETCH 512
#define STRETCH_OF_ROW "number / 512"

#define COLUMNS                                                                             \
    "number, time, party, owner, who, address, action, resource, outcome, previous, seal, " \
    "hash, erased_by, salt, detail"

/* docs/audit.md explains the tables. */
static const char *const migrations[] = {
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, time INTEGER NOT NULL,"
    "  party INTEGER NOT NULL, owner INTEGER NOT NULL, who TEXT NOT NULL, address TEXT NOT NULL,"
    "  action TEXT NOT NULL, resource TEXT NOT NULL, outcome TEXT NOT NULL,"
    "  previous BLOB NOT NULL, seal BLOB NOT NULL, hash BLOB NOT NULL,"
    "  erased_by INTEGER NOT NULL, salt BLOB NOT NULL, detail TEXT NOT NULL);"
    "CREATE INDEX stretches ON entries (" STRETCH_OF_ROW ", time, owner, party);"
    "CREATE TABLE copies (name TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;",
};

static const struct database_format format = {"audit", migrations, COUNT_OF(migrations)};

struct database *audit_store_open(const char *directory, enum database_mode mode, struct error *err)
{
    return database_open_as(PATH_JOIN(directory, AUDIT_STORE_FILE), &format, mode, err);
}

static int insert(struct database *store, const struct audit_row *row, struct error *err)
{
    return database_run(
        store, err, "INSERT INTO entries (" COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,0,?,?)",
        "iiiitttttbbbbt", row->number, row->time, row->party, row->owner, row->who, row->address,
        row->action, row->resource, row->outcome, MAP_KEY(row->previous), MAP_KEY(row->seal),
        MAP_KEY(row->hash), MAP_KEY(row->salt), row->detail);
}

static int replace_detail(struct database *store, const struct audit_row *row, struct error *err)
{
    return database_run(store, err,
                        "UPDATE entries SET erased_by = ?, salt = ?, detail = ? WHERE number = ?",
                        "ibti", row->erased_by, MAP_KEY(row->salt), row->detail, row->number);
}

static int apply(struct database *store, void *context, struct error *err)
{
    const struct audit_change *change = context;
    int result = 0;
    if (change->trimmed > 0)
        result =
            database_run(store, err, "DELETE FROM entries WHERE number <= ?", "i", change->trimmed);
    for (size_t i = 0; result == 0 && i < change->erased_count; i++)
        result = replace_detail(store, &change->erased[i], err);
    for (size_t i = 0; result == 0 && i < change->added_count; i++)
        result = insert(store, &change->added[i], err);
    return result;
}

int audit_store_change(struct database *store, const struct audit_change *change, struct error *err)
{
    return database_transact(store, apply, (void *)change, err);
}

/* One of the wrong length is left as zeroes, and so will not verify. */
static void read_bytes(sqlite3_stmt *found, int column, void *bytes, size_t length)
{
    struct slice stored = database_bytes(found, column);
    if (stored.length == length)
        memcpy(bytes, stored.data, length);
}

static int read_row(void *context, sqlite3_stmt *found, struct error *err)
{
    (void)err;
    struct audit_rows *rows = context;
    struct audit_row row = {
        .number = (uint64_t)sqlite3_column_int64(found, 0),
        .time = sqlite3_column_int64(found, 1),
        .party = (uint64_t)sqlite3_column_int64(found, 2),
        .owner = (uint64_t)sqlite3_column_int64(found, 3),
        .who = memory_copy_text(database_text(found, 4)),
        .address = memory_copy_text(database_text(found, 5)),
        .action = memory_copy_text(database_text(found, 6)),
        .resource = memory_copy_text(database_text(found, 7)),
        .outcome = memory_copy_text(database_text(found, 8)),
        .erased_by = (uint64_t)sqlite3_column_int64(found, 12),
        .detail = memory_copy_text(database_text(found, 14)),
    };
    read_bytes(found, 9, &row.previous, sizeof row.previous);
    read_bytes(found, 10, &row.seal, sizeof row.seal);
    read_bytes(found, 11, &row.hash, sizeof row.hash);
    read_bytes(found, 13, row.salt, sizeof row.salt);
    ARRAY_PUSH(rows->rows, rows->count, rows->capacity, row);
    return 0;
}

static int read_mark(void *context, sqlite3_stmt *found, struct error *err)
{
    struct audit_mark *mark = context;
    read_bytes(found, 1, &mark->hash, sizeof mark->hash);
    return database_read_integer(&mark->number, found, err);
}

int audit_store_last(struct database *store, struct audit_mark *last, struct error *err)
{
    *last = (struct audit_mark){0};
    return database_each(
        store, "SELECT number, hash FROM entries WHERE number > 0 ORDER BY number DESC LIMIT 1",
        read_mark, last, err);
}

int audit_store_get(struct database *store, uint64_t number, struct audit_rows *rows,
                    struct error *err)
{
    return database_select(store, read_row, rows, err,
                           "SELECT " COLUMNS " FROM entries WHERE number = ?", "i", number);
}

int64_t audit_store_size(struct database *store, struct error *err)
{
    uint64_t size = 0;
    int result = database_each(store,
                               "SELECT (page_count - freelist_count) * page_size FROM "
                               "pragma_page_count, pragma_freelist_count, pragma_page_size",
                               database_read_integer, &size, err);
    return result < 0 ? -1 : (int64_t)size;
}

bool audit_filter_passes(const struct audit_filter *filter, const struct audit_row *row)
{
    return row->time >= filter->from && row->time <= filter->to &&
           (!filter->owner || row->owner == filter->owner ||
            (filter->with_ownerless && !row->owner)) &&
           (!filter->viewer || row->owner == filter->viewer || row->party == filter->viewer) &&
           (!filter->resource || strcmp(row->resource, filter->resource) == 0);
}

int audit_store_read(struct database *store, const struct audit_filter *filter, uint64_t *after,
                     uint64_t last, struct audit_rows *rows, struct error *err)
{
    uint64_t first = last;
    if (database_select(store, database_read_integer, &first, err,
                        "SELECT number FROM entries WHERE number > ? ORDER BY number LIMIT 1", "i",
                        *after) < 0)
        return -1;
    uint64_t stretch = first / STRETCH;
    uint64_t end = MIN(last, stretch * STRETCH + STRETCH - 1);
    if (database_select(store, read_row, rows, err,
                        "SELECT " COLUMNS " FROM entries WHERE number IN ("
                        "  SELECT number FROM entries WHERE " STRETCH_OF_ROW " = ?1"
                        "  AND +number > ?2 AND +number <= ?3 AND time BETWEEN ?4 AND ?5"
                        "  AND (?6 IN (0, owner) OR (?9 AND owner = 0)) AND ?7 IN (0, owner, party)"
                        ") AND (?8 IS NULL OR resource = ?8) ORDER BY number",
                        "iiiiiiiti", stretch, *after, end, filter->from, filter->to, filter->owner,
                        filter->viewer, filter->resource, (int64_t)filter->with_ownerless) < 0)
        return -1;
    *after = end;
    return 0;
}

int audit_store_position(struct database *store, const char *name, uint64_t *number,
                         struct error *err)
{
    *number = 0;
    return database_select(store, database_read_integer, number, err,
                           "SELECT number FROM copies WHERE name = ?", "t", name);
}

struct position {
    const char *name;
    uint64_t number;
};

static int write_position(struct database *store, void *context, struct error *err)
{
    const struct position *position = context;
    return database_run(store, err, "REPLACE INTO copies VALUES (?, ?)", "ti", position->name,
                        position->number);
}

int audit_store_save_position(struct database *store, const char *name, uint64_t number,
                              struct error *err)
{
    return database_transact(store, write_position, &(struct position){name, number}, err);
}
