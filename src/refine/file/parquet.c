/* Parquet, as a sheet. DuckDB turns each row into JSON, which serves for every type and nesting. */
#include "lake/duck.h"
#include "refine/file/flatten.h"

#include <errno.h>
#include <stdio.h>

/* DuckDB holds a row group at a time, and some writers make them large. */
#define DUCK_BYTES_MAX (1024 * (int64_t)MIB)

struct parquet {
    struct sheet sheet;
    FILE *copy; /* if the source is not a plain file */
    char path[64];
    struct duck duck;
    duckdb_result result;
    bool has_result;
    duckdb_data_chunk chunk;
    size_t place;
    uint64_t rows_read, rows;
    struct flattener flattener;
};

static void stop_query(struct parquet *self)
{
    duckdb_destroy_data_chunk(&self->chunk);
    if (self->has_result)
        duckdb_destroy_result(&self->result);
    self->has_result = false;
    self->rows_read = 0;
}

static int blame(struct error *err)
{
    return error_prefix(err, "it cannot be read as Parquet");
}

static int start_query(struct parquet *self, const char *selection, struct error *err)
{
    stop_query(self);
    char *sql =
        memory_printf("SELECT %s FROM read_parquet('%s') AS _weir_row", selection, self->path);
    self->has_result = duck_stream(self->duck.connection, sql, &self->result, err) == 0;
    free(sql);
    return self->has_result ? 0 : blame(err);
}

static int next(struct sheet *sheet, struct sheet_row *row, struct error *err)
{
    struct parquet *self = CONTAINER_OF(sheet, struct parquet, sheet);
    while (!self->chunk || self->place == duckdb_data_chunk_get_size(self->chunk)) {
        duckdb_destroy_data_chunk(&self->chunk);
        self->place = 0;
        int fetched =
            self->rows_read < self->rows ? duck_fetch(&self->result, &self->chunk, err) : 0;
        if (fetched <= 0)
            return fetched < 0 ? blame(err) : 0;
    }
    struct slice json = duck_text(duckdb_data_chunk_get_vector(self->chunk, 0), self->place++);
    if (flatten(&self->flattener, sheet, json, SLICE(""), row, err) < 0)
        return -1;
    row->line = ++self->rows_read;
    return 1;
}

static int rewind_sheet(struct sheet *sheet, struct error *err)
{
    return start_query(CONTAINER_OF(sheet, struct parquet, sheet), "to_json(_weir_row)::VARCHAR",
                       err);
}

static double progress(const struct sheet *sheet)
{
    const struct parquet *self = CONTAINER_OF(sheet, struct parquet, sheet);
    return (double)self->rows_read / (double)MAX(self->rows, 1);
}

static void close_sheet(struct sheet *sheet)
{
    struct parquet *self = CONTAINER_OF(sheet, struct parquet, sheet);
    stop_query(self);
    duck_close(&self->duck);
    if (self->copy)
        fclose(self->copy);
    flattener_free(&self->flattener);
    free(self);
}

/* By its descriptor, so that nothing in its name is taken for a pattern or a partition. */
static int find_path(struct parquet *self, struct error *err)
{
    struct inlet *source = self->sheet.source;
    int descriptor = inlet_descriptor(source);
    if (descriptor < 0)
        return error_set(err, ERROR_UNSUPPORTED, "it is Parquet, which only \"weir import\" reads");
    if (source_is_compressed(source)) {
        self->copy = source_temporary_file(err);
        struct slice bytes;
        do {
            if (!self->copy || inlet_peek(source, &bytes, err) < 0)
                return -1;
            if (fwrite(bytes.data, 1, bytes.length, self->copy) < bytes.length ||
                fflush(self->copy))
                return error_system(err, errno, "cannot unpack it to a temporary file");
            inlet_advance(source, bytes.length);
        } while (bytes.length > 0);
        descriptor = fileno(self->copy);
    }
    snprintf(self->path, sizeof self->path, "/proc/self/fd/%d", descriptor);
    return 0;
}

static int count_rows(struct parquet *self, struct error *err)
{
    if (start_query(self, "count(*)", err) < 0)
        return -1;
    if (duck_fetch(&self->result, &self->chunk, err) != 1)
        return blame(err);
    self->rows =
        *(const uint64_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(self->chunk, 0));
    return 0;
}

struct sheet *sheet_open_parquet(struct inlet *source, struct error *err)
{
    static const struct sheet_operations operations = {next, rewind_sheet, progress, close_sheet};
    struct parquet *self = memory_new(1, sizeof *self);
    self->sheet = (struct sheet){.operations = &operations, .source = source};
    self->sheet.has_header = true;
    self->flattener.strings = SHEET_TEXT;
    buffer_append_text(&self->sheet.format, "Parquet");
    if (find_path(self, err) == 0 &&
        duck_open(&self->duck, (struct duck_options){1, DUCK_BYTES_MAX}, err) == 0 &&
        duck_execute(self->duck.connection, "SET TimeZone = 'UTC'", err) == 0 &&
        count_rows(self, err) == 0 && rewind_sheet(&self->sheet, err) == 0)
        return &self->sheet;
    sheet_close(&self->sheet);
    return NULL;
}
