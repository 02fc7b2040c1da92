#include "lake/readback.h"

#include "base/memory.h"
#include "lake/mirror/cache.h"

#include <inttypes.h>

#define READER_MEMORY_BYTES (256 * MIB)
/* A filtered read of files that weigh no more than this is not worth streaming. */
#define LIGHT_WEIGHT (24 * MIB)

void lake_reader_close(struct lake_reader *reader)
{
    duck_close(&reader->duck);
}

static bool is_light(const struct lake_cursor *cursor)
{
    size_t weight = 0;
    for (size_t i = 0; i < cursor->loan.count; i++)
        weight += (size_t)cursor->loan.files[i]->weight;
    return cursor->where && weight <= LIGHT_WEIGHT;
}

/* DuckDB takes a path for a pattern. */
static void write_literal_path(struct buffer *sql, const char *path)
{
    for (; *path; path++) {
        if (strchr("*?[", *path))
            buffer_printf(sql, "[%c]", *path);
        else
            buffer_append_doubling(sql, (struct slice){path, 1}, '\'');
    }
}

static void write_select(const struct lake_cursor *cursor, struct buffer *sql)
{
    const size_t *columns = cursor->columns;
    buffer_append_text(sql, "SELECT ");
    for (size_t i = 0; i < cursor->column_count; i++) {
        bool is_json = cursor->schema->columns[columns[i]].type == COLUMN_JSON;
        buffer_printf(sql, "c%zu%s, ", columns[i], is_json ? "::JSON" : "");
    }
    buffer_append_text(sql, "FROM read_parquet([");
    for (size_t i = 0; i < cursor->loan.count; i++) {
        buffer_append_byte(sql, '\'');
        write_literal_path(sql, cursor->reader->directory);
        buffer_printf(sql, "/%s/%s',", cursor->folder, cursor->loan.files[i]->name);
    }
    /* Naming the schema makes a column that a file lacks NULL, without opening every file first. */
    buffer_append_text(sql, "], hive_partitioning = false, schema = MAP {");
    for (size_t i = 0; i < cursor->column_count; i++) {
        const struct column *column = &cursor->schema->columns[columns[i]];
        buffer_append_quoted(sql, slice_of(column->name), '\'');
        buffer_printf(sql, ": {name: 'c%zu', type: '%s', default_value: NULL},", columns[i],
                      duck_type_name(column->type));
    }
    buffer_append_text(sql, "})");
    if (cursor->where && *cursor->where)
        buffer_printf(sql, " WHERE %s", cursor->where);
}

static void give_back(struct lake_cursor *cursor)
{
    const struct lender *lender = &cursor->reader->lender;
    if (lender->take_back)
        lender->take_back(lender->context, &cursor->loan);
    else
        cache_take_back(&cursor->loan);
    cursor->loan.count = 0;
}

static int begin_loan(struct lake_cursor *cursor, struct error *err)
{
    const struct lender *lender = &cursor->reader->lender;
    struct loan loan = {cursor->folder, cursor->files.files + cursor->files_begun,
                        cursor->files.count - cursor->files_begun, 0};
    int lent = lender->lend ? lender->lend(lender->context, &loan, err) : cache_lend(&loan, err);
    cursor->reader->is_cut_off = lent < 0 && err->code != ERROR_NOT_FOUND;
    if (lent < 0) {
        /* To those above, ERROR_NOT_FOUND would mean that there is no such table. */
        err->code = ERROR_IO;
        return -1;
    }
    cursor->loan = loan;
    cursor->files_begun += loan.count;
    struct buffer sql = {0};
    write_select(cursor, &sql);
    int result = (is_light(cursor) ? duck_query : duck_stream)(
        cursor->reader->duck.connection, buffer_text(&sql), &cursor->result, err);
    buffer_free(&sql);
    if (result < 0)
        give_back(cursor);
    return result;
}

static void end_loan(struct lake_cursor *cursor)
{
    if (cursor->loan.count == 0)
        return;
    duckdb_destroy_result(&cursor->result);
    give_back(cursor);
}

int lake_cursor_open(struct lake_cursor *cursor, struct lake_reader *reader,
                     const struct lake_snapshot *snapshot, const struct readback *readback,
                     struct error *err)
{
    *cursor = (struct lake_cursor){0};
    for (size_t i = 0; i < snapshot->file_count; i++)
        if (!readback->wanted_files || readback->wanted_files[i])
            file_set_add(&cursor->files, snapshot->files[i]);
    if (cursor->files.count == 0)
        return 0;
    cursor->reader = reader;
    cursor->schema = snapshot->schema;
    cursor->folder = memory_copy_text(snapshot->folder);
    cursor->where = readback->where ? memory_copy_text(readback->where) : NULL;
    cursor->columns = memory_new(snapshot->schema->count, sizeof *cursor->columns);
    for (size_t i = 0; i < snapshot->schema->count; i++)
        if (!readback->wanted_columns || readback->wanted_columns[i])
            cursor->columns[cursor->column_count++] = i;
    if ((reader->duck.connection ||
         duck_open(&reader->duck, (struct duck_options){1, READER_MEMORY_BYTES}, err) == 0) &&
        begin_loan(cursor, err) == 0)
        return 0;
    lake_cursor_close(cursor);
    return -1;
}

int lake_cursor_fetch(struct lake_cursor *cursor, duckdb_data_chunk *chunk, struct error *err)
{
    int fetched = cursor->columns ? duck_fetch(&cursor->result, chunk, err) : 0;
    while (fetched == 0 && cursor->files_begun < cursor->files.count) {
        end_loan(cursor);
        fetched = begin_loan(cursor, err) < 0 ? -1 : duck_fetch(&cursor->result, chunk, err);
    }
    if (fetched <= 0)
        lake_cursor_close(cursor);
    return fetched;
}

int lake_cursor_next(struct lake_cursor *cursor, struct batch *rows, struct error *err)
{
    duckdb_data_chunk chunk = NULL;
    int fetched = lake_cursor_fetch(cursor, &chunk, err);
    if (fetched > 0)
        duck_read(chunk, cursor->schema, cursor->columns, cursor->shares_text, rows);
    duckdb_destroy_data_chunk(&chunk);
    return fetched;
}

void lake_cursor_close(struct lake_cursor *cursor)
{
    end_loan(cursor);
    file_set_clear(&cursor->files);
    free(cursor->columns);
    free(cursor->folder);
    free(cursor->where);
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
