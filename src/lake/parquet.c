#include "lake/parquet.h"

#include "base/memory.h"
#include "lake/duck.h"

#define MEMORY_BYTES (512 * MIB)
/* DuckDB holds a whole row group, in which a NULL takes as much room as a value. */
#define ROW_GROUP_CELLS 2000000
#define ROW_GROUP_ROWS_MAX 122880

/* DuckDB's COPY pulls the rows from a table function, already in order: its own ORDER BY takes
 * several times the time and memory. */
struct parquet_writer {
    struct fs *fs;
    struct duck duck;

    /* The file in hand. */
    const struct schema *schema;
    const struct ordered_rows *rows;
    size_t next_row;
    size_t *columns;
    size_t column_count;
};

static void bind_rows(duckdb_bind_info info)
{
    const struct parquet_writer *writer = duckdb_bind_get_extra_info(info);
    for (size_t i = 0; i < writer->column_count; i++) {
        const struct column *column = &writer->schema->columns[writer->columns[i]];
        /* Delta has no JSON type. */
        duck_bind_column(info, column->name,
                         column->type == COLUMN_JSON ? COLUMN_TEXT : column->type);
    }
}

static void scan_rows(duckdb_function_info info, duckdb_data_chunk output)
{
    struct parquet_writer *writer = duckdb_function_get_extra_info(info);
    size_t count = MIN(duckdb_vector_size(), writer->rows->count - writer->next_row);
    for (size_t i = 0; i < writer->column_count; i++) {
        size_t column = writer->columns[i];
        duck_fill(duckdb_data_chunk_get_vector(output, i), writer->schema->columns[column].type,
                  column, writer->rows->batches, writer->rows->places + writer->next_row, count);
    }
    writer->next_row += count;
    duckdb_data_chunk_set_size(output, count);
}

struct parquet_writer *parquet_writer_open(struct fs *fs, struct error *err)
{
    struct parquet_writer *writer = memory_new(1, sizeof *writer);
    writer->fs = fs;
    struct duck_function rows = {
        .name = "weir_rows", .bind = bind_rows, .scan = scan_rows, .context = writer};
    if (duck_open(&writer->duck, (struct duck_options){1, MEMORY_BYTES}, err) == 0 &&
        duck_register(&writer->duck, &rows, err) == 0)
        return writer;
    parquet_writer_close(writer);
    return NULL;
}

void parquet_writer_close(struct parquet_writer *writer)
{
    if (writer)
        duck_close(&writer->duck);
    free(writer);
}

static void choose_columns(struct parquet_writer *writer, const struct lake_file *file)
{
    const struct schema *schema = writer->schema;
    writer->columns = memory_new(schema->count, sizeof *writer->columns);
    writer->column_count = 0;
    for (size_t place = 0; place < schema->count; place++) {
        size_t column = schema_shown(schema, place);
        if (lake_file_bounds(file, schema->columns[column].name))
            writer->columns[writer->column_count++] = column;
    }
}

/* Version 2 is smaller, but with it DuckDB writes floats as BYTE_STREAM_SPLIT, which Spark's usual
 * reader refuses. */
static int copy_rows(struct parquet_writer *writer, const char *path,
                     const struct parquet_content *content, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "COPY (FROM weir_rows()) TO ");
    buffer_append_quoted(&sql, slice_of(path), '\'');
    buffer_printf(&sql,
                  " (FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v%d, USE_TMP_FILE false,"
                  " ROW_GROUP_SIZE %zu)",
                  content->is_for_other_engines ? 1 : 2,
                  MIN(ROW_GROUP_CELLS / MAX(writer->column_count, 1),
                      content->group_rows ? content->group_rows : ROW_GROUP_ROWS_MAX));
    int result = duck_execute(writer->duck.connection, buffer_text(&sql), err);
    buffer_free(&sql);
    return result;
}

/* DuckDB writes past the file-system seam, but it is here that the file is made durable. */
static int publish(struct fs *fs, const char *draft, const char *path, int64_t *bytes,
                   struct error *err)
{
    struct file file;
    if (file_open(&file, fs, draft, FS_UPDATE, err) < 0)
        return -1;
    *bytes = file_size(&file, err);
    int result = *bytes < 0 ? -1 : file_publish(&file, path, err);
    file_close(&file);
    return result;
}

int parquet_write(struct parquet_writer *writer, const char *directory,
                  const struct parquet_content *content, struct lake_file *file, struct error *err)
{
    writer->schema = content->schema;
    writer->rows = content->rows;
    writer->next_row = 0;
    lake_file_measure(file, writer->schema, writer->rows->batches, writer->rows->batch_count);
    choose_columns(writer, file);

    const char *draft = PATH_FORMAT("%s/_%s.tmp", directory, file->name);
    int result = copy_rows(writer, draft, content, err);
    if (result == 0)
        result = publish(writer->fs, draft, PATH_JOIN(directory, file->name), &file->bytes, err);
    if (result < 0)
        fs_remove(writer->fs, draft, &(struct error){0});
    free(writer->columns);
    return result;
}
