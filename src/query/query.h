/* Callers' SQL. It runs in worker processes that are limited in memory and killed at a deadline,
 * because DuckDB's own limits do not hold. Any thread may call. */
#pragma once

#include "lake/sight/scene.h"

#define QUERY_SQL_MAX ((size_t)1 << 20)
#define QUERY_RESULT_MAX ((size_t)128 << 20)
/* The argument with which the program must call query_worker_main. */
#define QUERY_WORKER_COMMAND "sql-worker"

enum query_format {
    QUERY_JSON,
    QUERY_NDJSON,
    QUERY_CSV,
    QUERY_PARQUET,
};

struct query_options {
    const char *lake_directory;
    bool lake_has_store;
    int workers; /* at least two */
    int64_t timeout;
    int64_t memory_bytes; /* for each worker */
};

/* A table that is seen through a view. */
struct query_view {
    char *name;
    struct scene scene;
};

/* Sends a batch on to the worker. Blocks. */
typedef int query_emit(void *sink, const struct batch *rows, struct error *err);

/* A table whose rows the hub makes when a worker asks for them. */
struct query_source {
    const char *name;
    const struct schema *schema;
    /* Emits at least the rows whose ts is from `from` to `to`. */
    int (*scan)(const struct query_source *source, int64_t from, int64_t to, query_emit *emit,
                void *sink, struct error *err);
};

struct query {
    const char *sql;
    enum query_format format;
    /* All that it can reach. */
    const struct lake_snapshot *tables;
    size_t table_count;
    const struct query_view *views;
    size_t view_count;
    uint64_t caller; /* one caller never gets the last worker as well as the others */
    int socket;      /* the query ends if this is closed */
    /* NULL, or a flag for each table, then each view, and then a source: set if it is scanned. */
    bool *was_read;
};

struct query_pool;

/* Starts one worker now, and the others when they are needed. */
struct query_pool *query_pool_start(const struct query_options *options);
/* Ends the queries that are running, and fails all later ones. */
void query_pool_cancel(struct query_pool *pool);
/* No query may be running. */
void query_pool_free(struct query_pool *pool);

size_t query_pool_running(struct query_pool *pool);

/* Whether the SQL could be about a table of this name. Leaving out the others saves time. */
bool query_may_need_table(const char *sql, const char *table);

/* Appends the whole result. ERROR_INVALID is the SQL's fault; ERROR_TOO_LARGE means that it went
 * past a limit, and ERROR_BUSY that no worker came free. Blocks. */
int query_run(struct query_pool *pool, const struct query *query, struct buffer *result,
              struct error *err);
/* The same, with one more table unless that is NULL. */
int query_run_with(struct query_pool *pool, const struct query *query,
                   const struct query_source *source, struct buffer *result, struct error *err);

/* The whole life of a worker process. `arguments` are those after the command. */
int query_worker_main(int count, char **arguments);
