#include "lake/readback.h"

#include "base/memory.h"

#include <inttypes.h>

#define READER_MEMORY_BYTES (256 * MIB)
/* A filtered read of files that weigh no more than this is not worth streaming. */
#define LIGHT_WEIGHT (24 * MIB)

void lake_reader_close(struct lake_reader *reader)
{
    duck_close(&reader->duck);
}

static bool is_light(const struct lake_snapshot *snapshot, const struct readback *readback)
{
    size_t weight = 0;
    for (size_t i = 0; i < snapshot->file_count; i++)
        if (!readback->wanted_files || readback->wanted_files[i])
            weight += (size_t)snapshot->files[i]->weight;
    return readback->where && weight <= LIGHT_WEIGHT;
}

int lake_cursor_open(struct lake_cursor *cursor, struct lake_reader *reader,
                     const struct lake_snapshot *snapshot, const struct readback *readback,
                     struct error *err)
{
    *cursor = (struct lake_cursor){0};
    if (snapshot->file_count == 0 ||
        (readback->wanted_files && !memchr(readback->wanted_files, true, snapshot->file_count)))
        return 0;
    if (!reader->duck.connection &&
        duck_open(&reader->duck, (struct duck_options){1, READER_MEMORY_BYTES}, err) < 0)
        return -1;
    size_t *columns = memory_new(snapshot->schema->count, sizeof *columns);
    size_t count = 0;
    for (size_t i = 0; i < snapshot->schema->count; i++)
        if (!readback->wanted_columns || readback->wanted_columns[i])
            columns[count++] = i;
    struct buffer sql = {0};
    lake_snapshot_write_select(snapshot, reader->directory, readback->wanted_files, columns, count,
                               &sql);
    if (readback->where && *readback->where)
        buffer_printf(&sql, " WHERE %s", readback->where);
    duckdb_result result;
    int outcome = is_light(snapshot, readback)
                      ? duck_query(reader->duck.connection, buffer_text(&sql), &result, err)
                      : duck_stream(reader->duck.connection, buffer_text(&sql), &result, err);
    buffer_free(&sql);
    if (outcome == 0)
        *cursor = (struct lake_cursor){result, snapshot->schema, .columns = columns};
    else
        free(columns);
    return outcome;
}

int lake_cursor_next(struct lake_cursor *cursor, struct batch *rows, struct error *err)
{
    duckdb_data_chunk chunk = NULL;
    int fetched = cursor->columns ? duck_fetch(&cursor->result, &chunk, err) : 0;
    if (fetched > 0)
        duck_read(chunk, cursor->schema, cursor->columns, cursor->shares_text, rows);
    else
        lake_cursor_close(cursor);
    duckdb_destroy_data_chunk(&chunk);
    return fetched;
}

void lake_cursor_close(struct lake_cursor *cursor)
{
    if (cursor->columns)
        duckdb_destroy_result(&cursor->result);
    free(cursor->columns);
    *cursor = (struct lake_cursor){0};
}

int lake_read_back(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                   const struct readback *readback, struct error *err)
{
    struct lake_cursor cursor;
    if (lake_cursor_open(&cursor, reader, snapshot, readback, err) < 0)
        return -1;
    struct batch rows = {0};
    int fetched = 0;
    for (; (fetched = lake_cursor_next(&cursor, &rows, err)) > 0; batch_clear(&rows))
        readback->visit(readback->context, &rows);
    batch_free(&rows);
    return fetched;
}

int lake_read_all(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                  const struct readback *readback, struct error *err)
{
    for (size_t i = 0; i < snapshot->chunk_count; i++)
        readback->visit(readback->context, &snapshot->chunks[i]->batch);
    return lake_read_back(reader, snapshot, readback, err);
}

bool *lake_first_columns(const struct schema *schema, size_t count)
{
    return memset(memory_new(schema->count, sizeof(bool)), true, count);
}

void lake_write_time(struct buffer *sql, int64_t time)
{
    buffer_printf(sql, "make_timestamptz(%" PRId64 "::BIGINT)", time);
}

void lake_write_text(struct buffer *sql, struct slice text)
{
    struct slice part = text;
    for (const char *joint = ""; slice_split(&text, '\0', &part); joint = " || chr(0) || ") {
        buffer_append_text(sql, joint);
        buffer_append_quoted(sql, part, '\'');
    }
}
