/* The catalogue's SQLite file, which documents and the lake's listings share. Any thread may
 * call, and every call may block on the disk. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <sqlite3.h>
#include <stdint.h>

struct database;

/* Makes the file if it is absent. One of a newer format is refused, untouched. */
struct database *database_open(const char *path, struct error *err);
void database_close(struct database *database);

/* Folds the write-ahead log into the file and empties it, so that what was deleted is in neither.
 * Not within a transaction. */
int database_scrub(struct database *database, struct error *err);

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

/* Calls `visit` for each row of a query. */
int database_each(struct database *database, const char *sql, database_visit *visit, void *context,
                  struct error *err);
/* The same within database_transact, with parameters as for database_run. */
int database_query(struct database *database, database_visit *visit, void *context,
                   struct error *err, const char *sql, const char *types, ...);
/* A row's text, with "" for NULL. */
const char *database_text(sqlite3_stmt *row, int column);
struct slice database_bytes(sqlite3_stmt *row, int column);
