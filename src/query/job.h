/* One query, as a worker holds it.
 *
 * A view that hides rows is no boundary in DuckDB, so a worker has two instances. The trusted one
 * reads files, and runs only SQL that the hub wrote. The caller's can reach no file at all, sees
 * its tables through a function that relays rows from the first, and never serves anyone else. */
#pragma once

#include "lake/duck.h"
#include "lake/sight/stash.h"
#include "query/channel.h"
#include "query/file_cache.h"
#include "query/loans.h"

#include <pthread.h>

#define JOB_SCAN_FUNCTION "weir_scan"

struct job_table {
    char *name;
    struct schema *schema; /* in the order shown */
    uint64_t rows, files, files_read;
    bool is_view; /* then those figures are made up */
    bool is_scanned;
    struct buffer condition; /* see lake/condition.h */
};

struct job {
    struct channel channel;
    pthread_mutex_t channel_lock; /* DuckDB's threads ask for rows too */
    struct borrower borrower;
    pthread_mutex_t day_files_lock;
    struct file_cache day_files;
    struct stash stash;
    struct duck trusted;
    struct duck callers; /* lent by instances.h */

    int64_t began;
    uint64_t caller;
    bool borrows_files;
    enum query_format format;
    char *sql;
    struct job_table *tables;
    size_t table_count;
    struct export *export; /* while one is running */
};

/* relay.c: gives the caller's instance JOB_SCAN_FUNCTION. */
int relay_register(struct job *job, struct error *err);

/* functions.c: gives an instance convert_unit(). */
int functions_register(struct duck *duck, struct error *err);

/* plan.c: sets each table's condition from the filters in the query's plan. */
void plan_find_conditions(struct job *job);

/* result.c: runs the query, whose columns `statement` describes, and sends the result as text. */
int result_send(struct job *job, duckdb_prepared_statement statement, struct error *err);

/* export.c: the same as Parquet, which the trusted instance must first be made ready for. */
int export_register(struct job *job, struct error *err);
int export_send(struct job *job, duckdb_prepared_statement statement, struct error *err);

/* worker.c */
/* Appends a FROM clause that yields the caller's query. */
void job_write_source(const struct job *job, struct buffer *sql);
int job_send_data(struct job *job, struct slice data, struct error *err);
