/* A result as JSON, NDJSON or CSV. */
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "query/cell.h"
#include "query/form.h"
#include "query/job.h"

#include <inttypes.h>
#include <math.h>

#define SEND_BYTES (256 * KIB)

struct result_column {
    char *name;
    char *type; /* its name; NULL until it is known */
    enum form form;
};

struct result {
    struct job *job;
    struct result_column *columns;
    size_t count;
    uint64_t rows;
    bool is_ready;        /* the caller's statement gives every column in its form */
    struct buffer select; /* that does so otherwise */
    struct buffer out;
};

/* An object cannot have a key twice. */
static char *name_apart(struct map *taken, const char *wanted)
{
    char *name = memory_copy_text(wanted);
    for (int number = 2; map_find(taken, slice_of(name)); number++) {
        free(name);
        name = memory_printf("%s_%d", wanted, number);
    }
    map_add(taken, slice_of(name), 1);
    return name;
}

static void describe_columns(struct result *result, duckdb_prepared_statement statement)
{
    struct map names = {0};
    result->count = duckdb_prepared_statement_column_count(statement);
    result->columns = memory_new(result->count, sizeof *result->columns);
    result->is_ready = true;
    buffer_append_text(&result->select, "SELECT ");
    for (size_t i = 0; i < result->count; i++) {
        duckdb_logical_type type = duckdb_prepared_statement_column_logical_type(statement, i);
        char *name = (char *)duckdb_prepared_statement_column_name(statement, i);
        char *subject = memory_printf("#%zu", i + 1);
        const char *type_name = form_type_name(type);
        result->is_ready &= form_is_ready(type);
        result->columns[i] = (struct result_column){
            result->job->format == QUERY_NDJSON ? name_apart(&names, name) : memory_copy_text(name),
            type_name ? memory_copy_text(type_name) : NULL,
            form_write(&result->select, subject, type),
        };
        buffer_append_text(&result->select, ", ");
        free(subject);
        duckdb_free(name);
        duckdb_destroy_logical_type(&type);
    }
    job_write_source(result->job, &result->select);
    map_clear(&names);
}

/* Asks DuckDB, which binds the query once more. */
static int name_other_types(struct result *result, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT column_type FROM (DESCRIBE ");
    job_write_source(result->job, &sql);
    buffer_append_text(&sql, ")");
    duckdb_result types;
    int outcome = duck_stream(result->job->callers.connection, buffer_text(&sql), &types, err);
    buffer_free(&sql);
    if (outcome < 0)
        return -1;
    struct result_column *column = result->columns;
    duckdb_data_chunk chunk = NULL;
    for (; (outcome = duck_fetch(&types, &chunk, err)) > 0; duckdb_destroy_data_chunk(&chunk)) {
        size_t rows = duckdb_data_chunk_get_size(chunk);
        for (size_t row = 0; row < rows && column < result->columns + result->count;
             row++, column++)
            if (!column->type)
                column->type = slice_copy(duck_text(duckdb_data_chunk_get_vector(chunk, 0), row));
    }
    duckdb_destroy_result(&types);
    return outcome;
}

/* As when they are chosen at random. */
static int refuse_changing_columns(struct error *err)
{
    return error_set(err, ERROR_INVALID, "the query's columns change each time that it is read");
}

static int write_json_columns(struct result *result, struct error *err)
{
    buffer_append_text(&result->out, "{\"columns\":[");
    for (size_t i = 0; i < result->count; i++) {
        const struct result_column *column = &result->columns[i];
        if (!column->type && name_other_types(result, err) < 0)
            return -1;
        if (!column->type)
            return refuse_changing_columns(err);
        buffer_append_text(&result->out, i ? ",{\"name\":" : "{\"name\":");
        text_append_json_string(&result->out, slice_of(column->name));
        buffer_append_text(&result->out, ",\"type\":");
        text_append_json_string(&result->out, slice_of(column->type));
        buffer_append_byte(&result->out, '}');
    }
    buffer_append_text(&result->out, "],\"rows\":[");
    return 0;
}

static int write_head(struct result *result, struct error *err)
{
    if (result->job->format == QUERY_JSON)
        return write_json_columns(result, err);
    for (size_t i = 0; result->job->format == QUERY_CSV && i < result->count; i++) {
        cell_write_csv(&result->out, slice_of(result->columns[i].name), true);
        buffer_append_byte(&result->out, i + 1 < result->count ? ',' : '\n');
    }
    return 0;
}

static void write_statistics(struct result *result)
{
    const struct job *job = result->job;
    uint64_t total = 0;
    uint64_t read = 0;
    for (size_t i = 0; i < job->table_count; i++) {
        total += job->tables[i].is_scanned ? job->tables[i].files : 0;
        read += job->tables[i].files_read;
    }
    buffer_printf(&result->out,
                  "],\"stats\":{\"files_total\":%" PRIu64 ",\"files_read\":%" PRIu64
                  ",\"elapsed_ms\":%.1f}}\n",
                  total, read, (double)(clock_steady() - job->began) / MILLISECOND);
}

static struct slice time_text(int64_t time, char text[TIMESTAMP_SIZE])
{
    if (!duckdb_is_finite_timestamp((duckdb_timestamp){time}))
        return time > 0 ? SLICE("infinity") : SLICE("-infinity");
    return (struct slice){text, timestamp_format(time, text)};
}

static void write_text(struct result *result, enum form form, struct slice text)
{
    if (result->job->format == QUERY_CSV)
        cell_write_csv(&result->out, text, form == FORM_TEXT);
    else if (form == FORM_LITERAL || form == FORM_JSON)
        cell_write_json(&result->out, text);
    else
        text_append_json_string(&result->out, text);
}

static void write_value(struct result *result, enum form form, duckdb_vector vector, size_t row)
{
    bool is_csv = result->job->format == QUERY_CSV;
    const void *data = duckdb_vector_get_data(vector);
    char room[TIMESTAMP_SIZE];
    if (duck_is_null(vector, row))
        buffer_append_text(&result->out, is_csv ? "" : "null");
    else if (form == FORM_REAL && !is_csv && !isfinite(((const double *)data)[row]))
        buffer_append_text(&result->out, "null");
    else if (form == FORM_REAL)
        cell_write_real(&result->out, ((const double *)data)[row]);
    else if (form == FORM_INTEGER)
        text_append_integer(&result->out, ((const int64_t *)data)[row]);
    else if (form == FORM_BOOLEAN)
        buffer_append_text(&result->out, ((const bool *)data)[row] ? "true" : "false");
    else if (form == FORM_TIME)
        write_text(result, form, time_text(((const int64_t *)data)[row], room));
    else
        write_text(result, form, duck_text(vector, row));
}

static void write_row(struct result *result, duckdb_data_chunk chunk, size_t row)
{
    enum query_format format = result->job->format;
    struct buffer *out = &result->out;
    if (format != QUERY_CSV)
        buffer_append_text(out, format == QUERY_NDJSON ? "{" : result->rows > 0 ? ",[" : "[");
    for (size_t i = 0; i < result->count; i++) {
        if (i > 0)
            buffer_append_byte(out, ',');
        if (format == QUERY_NDJSON) {
            text_append_json_string(out, slice_of(result->columns[i].name));
            buffer_append_byte(out, ':');
        }
        write_value(result, result->columns[i].form, duckdb_data_chunk_get_vector(chunk, i), row);
    }
    buffer_append_text(out, format == QUERY_CSV ? "\n" : format == QUERY_NDJSON ? "}\n" : "]");
    result->rows++;
}

static int send_written(struct result *result, struct error *err)
{
    int outcome = job_send_data(result->job, buffer_slice(&result->out), err);
    result->out.length = 0;
    return outcome;
}

/* On success, destroy *rows. */
static int start_rows(struct result *result, duckdb_prepared_statement statement,
                      duckdb_result *rows, struct error *err)
{
    if (!result->is_ready)
        return duck_stream(result->job->callers.connection, buffer_text(&result->select), rows,
                           err);
    if (duckdb_execute_prepared_streaming(statement, rows) == DuckDBSuccess)
        return 0;
    const char *problem = duckdb_result_error(rows);
    error_format(err, ERROR_INVALID, "%s", problem ? problem : "the query failed");
    duckdb_destroy_result(rows);
    return -1;
}

/* DuckDB may bind a prepared statement again in order to run it. */
static int check_columns(const struct result *result, duckdb_result *rows, struct error *err)
{
    bool agree = duckdb_column_count(rows) == result->count;
    for (size_t i = 0; agree && i < result->count; i++)
        agree = duckdb_column_type(rows, i) == form_type(result->columns[i].form);
    return agree ? 0 : refuse_changing_columns(err);
}

static int write_rows(struct result *result, duckdb_prepared_statement statement, struct error *err)
{
    duckdb_result rows;
    if (start_rows(result, statement, &rows, err) < 0)
        return -1;
    duckdb_data_chunk chunk = NULL;
    int outcome = check_columns(result, &rows, err);
    while (outcome >= 0 && (outcome = duck_fetch(&rows, &chunk, err)) > 0) {
        for (size_t row = 0; outcome >= 0 && row < duckdb_data_chunk_get_size(chunk); row++) {
            write_row(result, chunk, row);
            if (result->out.length >= SEND_BYTES)
                outcome = send_written(result, err);
        }
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&rows);
    return outcome;
}

int result_send(struct job *job, duckdb_prepared_statement statement, struct error *err)
{
    struct result result = {.job = job};
    describe_columns(&result, statement);
    int outcome = write_head(&result, err) < 0 ? -1 : write_rows(&result, statement, err);
    if (outcome == 0 && job->format == QUERY_JSON)
        write_statistics(&result);
    if (outcome == 0)
        outcome = send_written(&result, err);
    for (size_t i = 0; i < result.count; i++) {
        free(result.columns[i].name);
        free(result.columns[i].type);
    }
    free(result.columns);
    buffer_free(&result.out);
    buffer_free(&result.select);
    return outcome;
}
