/* What the lake and the SQL workers both need of DuckDB. */
#pragma once

#include "base/error.h"
#include "reading/batch.h"
#include "reading/schema.h"

#include <duckdb.h>

/* How one of its errors begins. */
#define DUCK_OUT_OF_MEMORY "Out of Memory Error"

/* An instance in memory, with one connection. It loads no extensions and spills to no files.
 * One thread at a time. */
struct duck {
    duckdb_database database;
    duckdb_connection connection;
};

struct duck_options {
    int threads;
    int64_t memory_bytes;
};

int duck_open(struct duck *duck, struct duck_options options, struct error *err);
void duck_close(struct duck *duck);

/* An error has the code ERROR_IO, and DuckDB's words. */
int duck_execute(duckdb_connection connection, const char *sql, struct error *err);
/* Starts one query, whose chunks are computed as they are fetched. On success, destroy *result. */
int duck_stream(duckdb_connection connection, const char *sql, duckdb_result *result,
                struct error *err);
/* The same, but all of the result is computed at once. That saves DuckDB planning it twice. */
int duck_query(duckdb_connection connection, const char *sql, duckdb_result *result,
               struct error *err);
/* Returns 1 with a chunk to destroy, 0 at the end, or -1. */
int duck_fetch(duckdb_result *result, duckdb_data_chunk *chunk, struct error *err);

struct duck_function {
    const char *name;
    bool takes_index; /* one BIGINT */
    bool projects;    /* it yields only the columns that it is asked for */
    duckdb_table_function_bind_t bind;
    duckdb_table_function_init_t init; /* may be NULL */
    duckdb_table_function_t scan;
    void *context; /* the callbacks' extra info */
};

int duck_register(struct duck *duck, const struct duck_function *function, struct error *err);
void duck_bind_column(duckdb_bind_info info, const char *name, enum column_type type);
const char *duck_type_name(enum column_type type);

/* A row in one of several batches. */
struct row_place {
    uint32_t batch, row;
};

/* Gathers a column of the given rows into a vector. */
void duck_fill(duckdb_vector vector, enum column_type type, size_t column,
               const struct batch *const *batches, const struct row_place *places, size_t count);
/* Makes a table function's output show `chunk`, which may be another instance's, without a copy. */
void duck_refer(duckdb_data_chunk output, duckdb_data_chunk chunk);
/* Appends a chunk, whose column i is the schema's, and the batch's, columns[i]. With
 * `shares_text`, rows that repeat a text point to one copy, so a copy of the batch can outweigh it.
 */
void duck_read(duckdb_data_chunk chunk, const struct schema *schema, const size_t *columns,
               bool shares_text, struct batch *batch);

bool duck_is_null(duckdb_vector vector, size_t row);
struct slice duck_text(duckdb_vector vector, size_t row);
