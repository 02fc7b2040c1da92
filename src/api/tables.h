/* The tables that one query can reach: those that rights give its caller, and no policy denies. */
#pragma once

#include "api/request.h"

struct tables {
    struct request *request;
    const struct snapshot *documents;
    int64_t now;
    struct lake_snapshot *snapshots;
    size_t count, capacity;
    struct query_view *views;
    size_t view_count, view_capacity;
    /* The stream of each snapshot, and then the share of each view. */
    const struct document **origins;
    size_t origin_count, origin_capacity;
};

/* Whether the SQL has the name as a whole word. */
bool tables_named(const char *sql, const char *name);

/* Adds those that the SQL may need. Whatever the result, they must be freed. Blocks. */
int tables_gather(struct tables *tables, const char *sql, struct error *err);
void tables_free(struct tables *tables);

/* Whether the SQL names one of them that is not this party's data. */
bool tables_name_others(const struct tables *tables, const char *sql, uint64_t owner);

/* Adds the request's visit of a stream or share. */
struct visit *tables_visit(const struct tables *tables, const struct document *origin);
/* Where *err is DuckDB's for a table that exists but was not among these, takes note of the
 * refusal, and says as much of why as the caller may know. */
void tables_explain_absence(const struct tables *tables, struct error *err);
/* Whether *err is DuckDB's for the want of this table. */
bool tables_missed(const struct error *err, const char *name);
