/* The SQL functions that Weir adds to DuckDB's. */
#include "base/map.h"
#include "query/job.h"
#include "reading/unit.h"

/* Those that one chunk has asked for. Its units may be columns, and finding one is slow. */
struct conversions {
    struct map by_pair; /* of spellings */
    struct buffer pair;
};

static const struct unit_conversion *conversion_for(struct conversions *known, struct slice from,
                                                    struct slice to, struct error *err)
{
    known->pair.length = 0;
    buffer_append_sized(&known->pair, from);
    buffer_append_slice(&known->pair, to);
    struct unit_conversion *conversion = map_find(&known->by_pair, buffer_slice(&known->pair));
    if (conversion)
        return conversion;
    conversion = map_add(&known->by_pair, buffer_slice(&known->pair), sizeof *conversion);
    return unit_conversion_find(from, to, conversion, err) < 0 ? NULL : conversion;
}

static void convert_units(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    duckdb_vector values = duckdb_data_chunk_get_vector(input, 0);
    duckdb_vector from = duckdb_data_chunk_get_vector(input, 1);
    duckdb_vector to = duckdb_data_chunk_get_vector(input, 2);
    const double *numbers = duckdb_vector_get_data(values);
    double *results = duckdb_vector_get_data(output);
    duckdb_vector_ensure_validity_writable(output);
    struct conversions known = {0};
    for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        if (duck_is_null(values, row) || duck_is_null(from, row) || duck_is_null(to, row)) {
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
            continue;
        }
        struct error err;
        const struct unit_conversion *conversion =
            conversion_for(&known, duck_text(from, row), duck_text(to, row), &err);
        if (!conversion) {
            duckdb_scalar_function_set_error(info, err.message);
            break;
        }
        results[row] = unit_convert(conversion, numbers[row]);
    }
    map_clear(&known.by_pair);
    buffer_free(&known.pair);
}

static int register_conversion(struct duck *duck, const char *name, struct error *err)
{
    duckdb_logical_type number = duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE);
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, name);
    duckdb_scalar_function_add_parameter(function, number);
    duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, number);
    duckdb_scalar_function_set_function(function, convert_units);
    duckdb_state state = duckdb_register_scalar_function(duck->connection, function);
    duckdb_destroy_scalar_function(&function);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_logical_type(&number);
    return state == DuckDBSuccess ? 0 : error_set(err, ERROR_IO, "cannot register %s", name);
}

int functions_register(struct duck *duck, struct error *err)
{
    if (register_conversion(duck, "convert_unit", err) < 0)
        return -1;
    return register_conversion(duck, "convert", err);
}
