/* A result as Parquet. The caller's instance can write no file, so its chunks are relayed to the
 * trusted one, which writes to a file that is only in memory. */
#include "base/memory.h"
#include "query/job.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

struct export
{
    duckdb_result rows;
    duckdb_data_chunk chunk; /* that the last output refers to */
    int file;
};

static void bind(duckdb_bind_info info)
{
    struct export *export = ((struct job *)duckdb_bind_get_extra_info(info))->export;
    for (idx_t i = 0; i < duckdb_column_count(&export->rows); i++) {
        duckdb_logical_type type = duckdb_column_logical_type(&export->rows, i);
        duckdb_bind_add_result_column(info, duckdb_column_name(&export->rows, i), type);
        duckdb_destroy_logical_type(&type);
    }
}

static void scan(duckdb_function_info info, duckdb_data_chunk output)
{
    struct export *export = ((struct job *)duckdb_function_get_extra_info(info))->export;
    struct error err;
    duckdb_destroy_data_chunk(&export->chunk);
    /* The hub would refuse it anyway, and until then the file counts against no limit. */
    int fetched = lseek(export->file, 0, SEEK_END) > (off_t)QUERY_RESULT_MAX
                      ? 0
                      : duck_fetch(&export->rows, &export->chunk, &err);
    if (fetched < 0)
        duckdb_function_set_error(info, err.message);
    if (fetched > 0)
        duck_refer(output, export->chunk);
}

int export_register(struct job *job, struct error *err)
{
    struct duck_function function = {
        .name = "weir_result", .bind = bind, .scan = scan, .context = job};
    return duck_register(&job->trusted, &function, err);
}

static int send_file(struct job *job, int file, struct error *err)
{
    char block[64 * KIB];
    off_t offset = 0;
    for (ssize_t count; (count = pread(file, block, sizeof block, offset)) != 0; offset += count) {
        if (count < 0)
            return error_system(err, errno, "cannot read the result back");
        if (job_send_data(job, (struct slice){block, (size_t)count}, err) < 0)
            return -1;
    }
    return 0;
}

static int copy_and_send(struct job *job, struct export *export, struct error *err)
{
    export->file = memfd_create("result", MFD_CLOEXEC);
    if (export->file < 0)
        return error_system(err, errno, "cannot make room for the result");
    char *sql = memory_printf("COPY (FROM weir_result()) TO '/proc/self/fd/%d'"
                              " (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
                              export->file);
    job->export = export;
    int result = duck_execute(job->trusted.connection, sql, err) < 0
                     ? -1
                     : send_file(job, export->file, err);
    job->export = NULL;
    free(sql);
    close(export->file);
    return result;
}

/* A sum of integers has 128 bits, which DuckDB would write as a DOUBLE. */
static void write_select(const struct job *job, duckdb_prepared_statement statement,
                         struct buffer *sql)
{
    buffer_append_text(sql, "SELECT ");
    for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement); i++) {
        bool is_wide = duckdb_prepared_statement_column_type(statement, i) == DUCKDB_TYPE_HUGEINT;
        char *name = (char *)duckdb_prepared_statement_column_name(statement, i);
        buffer_printf(sql, "#%d%s AS ", (int)i + 1, is_wide ? "::DECIMAL(38, 0)" : "");
        buffer_append_quoted(sql, slice_of(name), '"');
        buffer_append_text(sql, ", ");
        duckdb_free(name);
    }
    job_write_source(job, sql);
}

int export_send(struct job *job, duckdb_prepared_statement statement, struct error *err)
{
    struct buffer sql = {0};
    /* The outer query gives repeated names a number. */
    buffer_append_text(&sql, "FROM (");
    write_select(job, statement, &sql);
    buffer_append_text(&sql, ")");
    struct export export = {0};
    int result = duck_stream(job->callers.connection, buffer_text(&sql), &export.rows, err);
    buffer_free(&sql);
    if (result < 0)
        return -1;
    result = copy_and_send(job, &export, err);
    duckdb_destroy_data_chunk(&export.chunk);
    duckdb_destroy_result(&export.rows);
    return result;
}
