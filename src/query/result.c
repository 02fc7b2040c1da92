/* A result as JSON, NDJSON or CSV. */
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "query/cell.h"
#include "query/form.h"
#include "query/job.h"

#include <inttypes.h>

#define SEND_BYTES (256 * KIB)

struct result_column {
    char *name;
    enum form form;
};

struct result {
    struct job *job;
    struct result_column *columns;
    size_t count;
    uint64_t rows;
    struct buffer select;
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
    buffer_append_text(&result->select, "SELECT ");
    for (size_t i = 0; i < result->count; i++) {
        duckdb_logical_type type = duckdb_prepared_statement_column_logical_type(statement, i);
        char *name = (char *)duckdb_prepared_statement_column_name(statement, i);
        char *subject = memory_printf("#%zu", i + 1);
        result->columns[i] = (struct result_column){
            result->job->format == QUERY_NDJSON ? name_apart(&names, name) : memory_copy_text(name),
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

/* The types, as DuckDB names them. */
static int start_describing(const struct job *job, duckdb_result *types, struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT column_type FROM (DESCRIBE ");
    job_write_source(job, &sql);
    buffer_append_text(&sql, ")");
    int outcome = duck_stream(job->callers.connection, buffer_text(&sql), types, err);
    buffer_free(&sql);
    return outcome;
}

static int write_json_columns(struct result *result, struct error *err)
{
    duckdb_result types;
    if (start_describing(result->job, &types, err) < 0)
        return -1;
    buffer_append_text(&result->out, "{\"columns\":[");
    size_t index = 0;
    duckdb_data_chunk chunk = NULL;
    int fetched = 0;
    for (; (fetched = duck_fetch(&types, &chunk, err)) > 0; duckdb_destroy_data_chunk(&chunk)) {
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk) && index < result->count;
             row++) {
            struct slice type = duck_text(duckdb_data_chunk_get_vector(chunk, 0), row);
            buffer_append_text(&result->out, index ? ",{\"name\":" : "{\"name\":");
            text_append_json_string(&result->out, slice_of(result->columns[index++].name));
            buffer_append_text(&result->out, ",\"type\":");
            text_append_json_string(&result->out, slice_is(type, "TIMESTAMP WITH TIME ZONE")
                                                      ? SLICE("TIMESTAMPTZ")
                                                      : type);
            buffer_append_byte(&result->out, '}');
        }
    }
    buffer_append_text(&result->out, "],\"rows\":[");
    duckdb_destroy_result(&types);
    return fetched;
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

static void write_value(struct result *result, enum form form, duckdb_vector vector, size_t row)
{
    bool is_csv = result->job->format == QUERY_CSV;
    if (duck_is_null(vector, row)) {
        buffer_append_text(&result->out, is_csv ? "" : "null");
        return;
    }
    char room[TIMESTAMP_SIZE];
    struct slice text = form == FORM_TIME
                            ? time_text(((int64_t *)duckdb_vector_get_data(vector))[row], room)
                            : duck_text(vector, row);
    if (is_csv)
        cell_write_csv(&result->out, text, form == FORM_TEXT);
    else if (form == FORM_LITERAL || form == FORM_JSON)
        cell_write_json(&result->out, text);
    else
        text_append_json_string(&result->out, text);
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

static int write_rows(struct result *result, struct error *err)
{
    duckdb_result rows;

    if (duck_stream(result->job->callers.connection, buffer_text(&result->select), &rows, err) < 0)
        return -1;
    duckdb_data_chunk chunk = NULL;
    int outcome = 0;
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
    int outcome = write_head(&result, err) < 0 ? -1 : write_rows(&result, err);
    if (outcome == 0 && job->format == QUERY_JSON)
        write_statistics(&result);
    if (outcome == 0)
        outcome = send_written(&result, err);
    for (size_t i = 0; i < result.count; i++)
        free(result.columns[i].name);
    free(result.columns);
    buffer_free(&result.out);
    buffer_free(&result.select);
    return outcome;
}
