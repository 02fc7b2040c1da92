/* A SQLite file: the catalogue's, which documents and the lake's listings share, or the audit
 * trail's. Any thread may call, and every call may block on the disk. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <sqlite3.h>
#include <stdint.h>

struct database;

struct database_format {
    const char *name;
    const char *const *migrations; /* each makes the next version of the one before */
    int version;
};

enum database_mode {
    DATABASE_UPDATE,  /* made if absent, and brought up to date */
    DATABASE_INSPECT, /* left as it is */
};

/* A file of a newer format is refused, untouched. */
struct database *database_open_as(const char *path, const struct database_format *format,
                                  enum database_mode mode, struct error *err);
/* The catalogue, for update. */
struct database *database_open(const char *path, struct error *err);
void database_close(struct database *database);

/* Folds the write-ahead log into the file, empties it, and wipes the file's unused space, so that
 * what was deleted is in neither. It reads the whole file. Not within a transaction. */
int database_scrub(struct database *database, struct error *err);

/* Makes later reads come from the file. False if that has since been removed or replaced. */
bool database_recheck(struct database *database);

typedef int database_work(struct database *database, void *context, struct error *err);

/* Runs `work` alone, and commits durably if it succeeds. */
int database_transact(struct database *database, database_work *work, void *context,
                      struct error *err);

/* Runs one statement, within database_transact. `types` has a letter for each parameter: i for
 * int64_t, d for double, t for a string or NULL, s for a struct slice of text, b for one of
 * bytes, and - for NULL, which takes no argument. */
int database_run(struct database *database, struct error *err, const char *sql, const char *types,
                 ...);
int64_t database_last_id(struct database *database);

typedef int database_visit(void *context, sqlite3_stmt *row, struct error *err);

/* A visitor that puts the first column into its context, an int64_t or a uint64_t. */
database_visit database_read_integer;

/* Calls `visit` for each row of a query. */
int database_each(struct database *database, const char *sql, database_visit *visit, void *context,
                  struct error *err);
/* The same, with parameters as for database_run. */
int database_select(struct database *database, database_visit *visit, void *context,
                    struct error *err, const char *sql, const char *types, ...);
/* The same, within database_transact. */
int database_query(struct database *database, database_visit *visit, void *context,
                   struct error *err, const char *sql, const char *types, ...);
/* A row's text, with "" for NULL. */
const char *database_text(sqlite3_stmt *row, int column);
struct slice database_bytes(sqlite3_stmt *row, int column);
