/* Each line is a JSON array, whose first item names the table that the others are a row of. */
#include "catalog/inventory.h"

#include "base/memory.h"

/* A list of what goes in, so that a new kind stays out until someone has thought about it. A copy
 * can be out of date, and must not bring back a credential, contract or consent that has ended. */
#define KINDS                                                                               \
    "'party', 'stream', 'descent', 'process', 'rule', 'model', 'watch', 'note', 'purpose'," \
    "'subject', 'erasure', 'policy', 'bucket', 'bucket_remains', 'storlet'"

/* A webhook's URL may be a secret. */
static const char select_lines[] =
    "SELECT json_array('document', id, kind, name, owner, automatic,"
    "  '' || json_remove(body, '$.notify')) FROM documents WHERE kind IN (" KINDS ")"
    " UNION ALL SELECT json_array('device', stream, name, metadata) FROM devices"
    " UNION ALL SELECT json_array('last_id', seq) FROM sqlite_sequence WHERE name = 'documents'";

static const struct {
    const char *start, *sql;
} restorers[] = {
    {"[\"document\",",
     "INSERT INTO documents VALUES (?1 ->> 1, ?1 ->> 2, ?1 ->> 3, ?1 ->> 4, ?1 ->> 5, ?1 ->> 6)"},
    {"[\"device\",", "INSERT INTO devices VALUES (?1 ->> 1, ?1 ->> 2, ?1 ->> 3)"},
    {"[\"last_id\",", "UPDATE sqlite_sequence SET seq = ?1 ->> 1 WHERE name = 'documents'"},
};

static int write_line(void *context, sqlite3_stmt *row, struct error *err)
{
    struct buffer *text = context;
    buffer_printf(text, "%s\n", database_text(row, 0));
    if (text->length > INVENTORY_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "documents and devices' metadata exceed %zu MB",
                         INVENTORY_BYTES_MAX / MIB);
    return 0;
}

int inventory_write(struct database *database, struct buffer *text, struct error *err)
{
    return database_each(database, select_lines, write_line, text, err);
}

static int restore_line(struct database *database, struct slice line, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(restorers); i++)
        if (slice_starts_with(line, slice_of(restorers[i].start)))
            return database_run(database, err, restorers[i].sql, "s", line);
    return error_set(err, ERROR_IO, "it is damaged");
}

int inventory_restore(struct database *database, struct slice text, struct error *err)
{
    size_t number = 1;
    for (struct slice line; slice_split(&text, '\n', &line); number++)
        if (line.length > 0 && restore_line(database, line, err) < 0)
            return error_prefix(err, "line %zu", number);
    return 0;
}
