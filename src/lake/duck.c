#include "lake/duck.h"

#include "base/memory.h"

#include <inttypes.h>

static const struct {
    duckdb_type id;
    const char *name;
} types[] = {
    [COLUMN_FLOAT] = {DUCKDB_TYPE_DOUBLE, "DOUBLE"},
    [COLUMN_INT] = {DUCKDB_TYPE_BIGINT, "BIGINT"},
    [COLUMN_BOOL] = {DUCKDB_TYPE_BOOLEAN, "BOOLEAN"},
    [COLUMN_TEXT] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
    [COLUMN_TIME] = {DUCKDB_TYPE_TIMESTAMP_TZ, "TIMESTAMPTZ"},
    [COLUMN_JSON] = {DUCKDB_TYPE_VARCHAR, "VARCHAR"},
};

static int fail(const char *message, struct error *err)
{
    return error_set(err, ERROR_IO, "%s", message ? message : "DuckDB failed and gave no reason");
}

static duckdb_config make_config(struct duck_options options)
{
    static const char *const fixed[][2] = {
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"allow_community_extensions", "false"},
        {"allow_persistent_secrets", "false"},
        {"secret_directory", ""},
        {"temp_directory", ""},
        /* The system's cache holds the files already, and a stream's names can be used again. */
        {"enable_external_file_cache", "false"},
    };
    duckdb_config config = NULL;
    duckdb_create_config(&config);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        duckdb_set_config(config, fixed[i][0], fixed[i][1]);
    char *threads = memory_printf("%d", options.threads);
    char *memory = memory_printf("%" PRId64 "B", options.memory_bytes);
    duckdb_set_config(config, "threads", threads);
    duckdb_set_config(config, "memory_limit", memory);
    free(threads);
    free(memory);
    return config;
}

int duck_open(struct duck *duck, struct duck_options options, struct error *err)
{
    *duck = (struct duck){0};
    duckdb_config config = make_config(options);
    char *message = NULL;
    bool opened = duckdb_open_ext(NULL, &duck->database, config, &message) == DuckDBSuccess &&
                  duckdb_connect(duck->database, &duck->connection) == DuckDBSuccess;
    if (!opened) {
        fail(message, err);
        duck_close(duck);
    }
    duckdb_free(message);
    duckdb_destroy_config(&config);
    return opened ? 0 : -1;
}

void duck_close(struct duck *duck)
{
    duckdb_disconnect(&duck->connection);
    duckdb_close(&duck->database);
}

int duck_query(duckdb_connection connection, const char *sql, duckdb_result *result,
               struct error *err)
{
    if (duckdb_query(connection, sql, result) == DuckDBSuccess)
        return 0;
    fail(duckdb_result_error(result), err);
    duckdb_destroy_result(result);
    return -1;
}

int duck_execute(duckdb_connection connection, const char *sql, struct error *err)
{
    duckdb_result result;
    if (duck_query(connection, sql, &result, err) < 0)
        return -1;
    duckdb_destroy_result(&result);
    return 0;
}

int duck_stream(duckdb_connection connection, const char *sql, duckdb_result *result,
                struct error *err)
{
    duckdb_prepared_statement statement = NULL;
    int outcome = 0;
    if (duckdb_prepare(connection, sql, &statement) != DuckDBSuccess) {
        outcome = fail(duckdb_prepare_error(statement), err);
    } else if (duckdb_execute_prepared_streaming(statement, result) != DuckDBSuccess) {
        outcome = fail(duckdb_result_error(result), err);
        duckdb_destroy_result(result);
    }
    duckdb_destroy_prepare(&statement);
    return outcome;
}

int duck_fetch(duckdb_result *result, duckdb_data_chunk *chunk, struct error *err)
{
    *chunk = duckdb_fetch_chunk(*result);
    if (*chunk)
        return 1;
    const char *message = duckdb_result_error(result);
    return message ? fail(message, err) : 0;
}

static void no_init(duckdb_init_info info)
{
    (void)info;
}

int duck_register(struct duck *duck, const struct duck_function *function, struct error *err)
{
    duckdb_table_function made = duckdb_create_table_function();
    duckdb_table_function_set_name(made, function->name);
    if (function->takes_index) {
        duckdb_logical_type type = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
        duckdb_table_function_add_parameter(made, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_table_function_supports_projection_pushdown(made, function->projects);
    duckdb_table_function_set_extra_info(made, function->context, NULL);
    duckdb_table_function_set_bind(made, function->bind);
    duckdb_table_function_set_init(made, function->init ? function->init : no_init);
    duckdb_table_function_set_function(made, function->scan);
    duckdb_state state = duckdb_register_table_function(duck->connection, made);
    duckdb_destroy_table_function(&made);
    return state == DuckDBSuccess ? 0
                                  : error_set(err, ERROR_IO, "cannot register %s", function->name);
}

void duck_bind_column(duckdb_bind_info info, const char *name, enum column_type type)
{
    duckdb_logical_type logical = duckdb_create_logical_type(types[type].id);
    if (type == COLUMN_JSON)
        duckdb_logical_type_set_alias(logical, "JSON");
    duckdb_bind_add_result_column(info, name, logical);
    duckdb_destroy_logical_type(&logical);
}

const char *duck_type_name(enum column_type type)
{
    return types[type].name;
}

static void set_text(duckdb_vector vector, duckdb_string_t *strings, size_t index,
                     struct slice text)
{
    if (text.length > sizeof strings->value.inlined.inlined) {
        duckdb_vector_assign_string_element_len(vector, index, text.data, text.length);
        return;
    }
    strings[index] = (duckdb_string_t){.value.inlined.length = (uint32_t)text.length};
    memcpy(strings[index].value.inlined.inlined, text.data, text.length);
}

void duck_fill(duckdb_vector vector, enum column_type type, size_t column,
               const struct batch *const *batches, const struct row_place *places, size_t count)
{
    void *data = duckdb_vector_get_data(vector);
    uint64_t *validity = NULL;
    struct slice last = {0}; /* the text at `last_index`, which the next rows often share */
    size_t last_index = 0;
    for (size_t i = 0; i < count; i++) {
        const struct batch *batch = batches[places[i].batch];
        size_t row = places[i].row;
        if (!batch_has(batch, column, row)) {
            if (!validity) {
                duckdb_vector_ensure_validity_writable(vector);
                validity = duckdb_vector_get_validity(vector);
            }
            validity[i / 64] &= ~(UINT64_C(1) << i % 64);
        } else if (column_type_is_text(type)) {
            struct slice text = batch_text(batch, column, row);
            if (text.data == last.data && text.length == last.length)
                ((duckdb_string_t *)data)[i] = ((duckdb_string_t *)data)[last_index];
            else
                set_text(vector, data, last_index = i, last = text);
        } else if (type == COLUMN_BOOL) {
            ((bool *)data)[i] = batch_cell(batch, column, row).integer;
        } else {
            ((int64_t *)data)[i] = batch_cell(batch, column, row).integer;
        }
    }
}

void duck_refer(duckdb_data_chunk output, duckdb_data_chunk chunk)
{
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i),
                                       duckdb_data_chunk_get_vector(chunk, i));
    duckdb_data_chunk_set_size(output, duckdb_data_chunk_get_size(chunk));
}

bool duck_is_null(duckdb_vector vector, size_t row)
{
    return !duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row);
}

struct slice duck_text(duckdb_vector vector, size_t row)
{
    duckdb_string_t *string = (duckdb_string_t *)duckdb_vector_get_data(vector) + row;
    return (struct slice){duckdb_string_t_data(string), duckdb_string_t_length(*string)};
}

static void read_texts(duckdb_string_t *strings, const bool *present, size_t rows,
                       union cell *cells, bool shares_text, struct buffer *texts)
{
    for (size_t row = 0; row < rows; row++) {
        if (!present[row])
            continue;
        if (shares_text && row > 0 && present[row - 1] &&
            memcmp(&strings[row], &strings[row - 1], sizeof *strings) == 0) {
            cells[row] = cells[row - 1];
            continue;
        }
        uint32_t length = duckdb_string_t_length(strings[row]);
        cells[row] = (union cell){.text = {(uint32_t)texts->length, length}};
        buffer_append(texts, duckdb_string_t_data(&strings[row]), length);
    }
}

static bool is_valid(const uint64_t *validity, size_t row)
{
    return !validity || validity[row / 64] >> row % 64 & 1;
}

static void read_column(duckdb_vector vector, size_t rows, enum column_type type, bool shares_text,
                        struct batch *batch, size_t index)
{
    void *data = duckdb_vector_get_data(vector);
    const uint64_t *validity = duckdb_vector_get_validity(vector);
    size_t first = 0;
    while (first < rows && !is_valid(validity, first))
        first++;
    if (first == rows)
        return;
    if (!batch_has_column(batch, index))
        batch_add_column(batch, index);
    bool *present = batch->columns[index].present + batch->rows;
    union cell *cells = batch->columns[index].cells + batch->rows;
    batch->columns[index].is_text = column_type_is_text(type);
    memset(present, true, rows);
    for (size_t row = 0; validity && row < rows; row++)
        present[row] = is_valid(validity, row);
    if (column_type_is_text(type))
        read_texts(data, present, rows, cells, shares_text, &batch->text);
    else if (type != COLUMN_BOOL)
        memcpy(cells, data, rows * sizeof *cells);
    else
        for (size_t row = 0; row < rows; row++)
            cells[row].integer = present[row] && ((const bool *)data)[row];
}

void duck_read(duckdb_data_chunk chunk, const struct schema *schema, const size_t *columns,
               bool shares_text, struct batch *batch)
{
    size_t rows = duckdb_data_chunk_get_size(chunk);
    batch_reserve(batch, batch->rows + rows);
    for (size_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); i++)
        read_column(duckdb_data_chunk_get_vector(chunk, i), rows, schema->columns[columns[i]].type,
                    shares_text, batch, columns[i]);
    batch->rows += rows;
    batch->text_of_rows = batch->text.length;
}
