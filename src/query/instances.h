/* A worker's instances for callers' SQL. Opening and closing one costs several times what a small
 * query does, so one is opened ahead, and each is kept for more queries of the caller who first
 * used it. No other caller ever gets it. */
#pragma once

#include "query/job.h"

#define INSTANCES_MAX 3

struct instance {
    duckdb_database database; /* NULL if it is not open */
    uint64_t caller;          /* if it has been used */
    uint64_t last_use;        /* or zero */
};

/* Zeroed but for the first two members, it holds none. */
struct instances {
    struct job *job;
    struct duck_options options;
    struct instance slots[INSTANCES_MAX];
    uint64_t uses;
};

bool instances_have_spare(const struct instances *instances);
/* Makes sure that an unused one is open, in place of the one used longest ago if need be. */
int instances_open_spare(struct instances *instances, struct error *err);

/* Sets job->callers to a new connection to the caller's instance. Disconnecting it rolls back the
 * query's views, and ends what DuckDB holds for a session: its seed, variables and profiler. */
int instances_connect(struct instances *instances, uint64_t caller, struct error *err);
/* Follows each connection's end. Closes the instance unless the query is known to have left it as
 * it was. */
void instances_return(struct instances *instances, const char *sql, bool succeeded);

void instances_close(struct instances *instances);
