/* Reading a table's files back into batches, inside the hub. */
#include "base/memory.h"
#include "lake/internal.h"

#include <inttypes.h>

#define READER_MEMORY_BYTES (256 * MIB)

static int visit_result(duckdb_result *result, const struct schema *schema,
                        const struct readback *readback, struct error *err)
{
    struct batch rows = {0};
    duckdb_data_chunk chunk = NULL;
    int fetched = 0;
    while ((fetched = duck_fetch(result, &chunk, err)) > 0) {
        batch_clear(&rows);
        duck_read(chunk, schema, &rows);
        duckdb_destroy_data_chunk(&chunk);
        readback->visit(readback->context, &rows);
    }
    batch_free(&rows);
    return fetched;
}

int lake_read_back(struct lake *lake, struct duck *reader, const struct lake_snapshot *snapshot,
                   const struct readback *readback, struct error *err)
{
    if (!memchr(readback->wanted_files, true, snapshot->file_count))
        return 0;
    if (!reader->database &&
        duck_open(reader, (struct duck_options){1, READER_MEMORY_BYTES}, err) < 0)
        return -1;
    size_t *columns = memory_new(readback->column_count, sizeof *columns);
    for (size_t i = 0; i < readback->column_count; i++)
        columns[i] = i;
    struct buffer sql = {0};
    lake_snapshot_write_select(snapshot, lake->options.directory, readback->wanted_files, columns,
                               readback->column_count, &sql);
    buffer_printf(&sql, " WHERE %s", readback->where);
    duckdb_result result;
    int outcome = duck_stream(reader->connection, buffer_text(&sql), &result, err);
    buffer_free(&sql);
    free(columns);
    if (outcome < 0)
        return -1;
    outcome = visit_result(&result, snapshot->schema, readback, err);
    duckdb_destroy_result(&result);
    return outcome;
}

void lake_write_time(struct buffer *sql, int64_t time)
{
    buffer_printf(sql, "make_timestamptz(%" PRId64 "::BIGINT)", time);
}
