#include "catalog/database.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/slice.h"
#include "catalog/database_pages.h"

#include <pthread.h>
#include <stdarg.h>

#define STATEMENTS_KEPT_MAX 256

struct database {
    sqlite3 *handle;
    char *path;
    pthread_mutex_t lock;
    struct map statements; /* by their SQL, each a sqlite3_stmt *, or NULL while it is in use */
};

/* Exclusive locking spares the shared-memory file, which a full disk could not hold. */
static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;";

/* docs/storage-format.md explains the tables. */
static const char first_schema[] =
    "CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,"
    "  name TEXT NOT NULL, owner INTEGER NOT NULL, automatic INTEGER NOT NULL,"
    "  body TEXT NOT NULL, UNIQUE (kind, name));"
    "CREATE TABLE lake (resume_position INTEGER NOT NULL);"
    "INSERT INTO lake VALUES (0);"
    "CREATE TABLE tables (name TEXT PRIMARY KEY, stream INTEGER NOT NULL,"
    "  holds_readings INTEGER NOT NULL, delta_id TEXT NOT NULL, stored_end INTEGER NOT NULL,"
    "  versions INTEGER NOT NULL, last_commit TEXT NOT NULL);"
    "CREATE TABLE columns (table_name TEXT NOT NULL REFERENCES tables ON DELETE CASCADE,"
    "  ordinal INTEGER NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL, source TEXT,"
    "  PRIMARY KEY (table_name, ordinal));"
    "CREATE TABLE files (id INTEGER PRIMARY KEY,"
    "  table_name TEXT NOT NULL REFERENCES tables ON DELETE CASCADE, name TEXT NOT NULL,"
    "  rows INTEGER NOT NULL, bytes INTEGER NOT NULL, log_start INTEGER NOT NULL,"
    "  log_end INTEGER NOT NULL, UNIQUE (table_name, name));"
    "CREATE TABLE bounds (file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,"
    "  column_name TEXT NOT NULL, count INTEGER NOT NULL, minimum, maximum,"
    "  PRIMARY KEY (file, column_name)) WITHOUT ROWID;";

static const char rollups_and_devices[] =
    "ALTER TABLE files ADD COLUMN tier INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE files ADD COLUMN weight INTEGER NOT NULL DEFAULT 0;"
    "UPDATE files SET weight = rows * (16 + 9 * (SELECT count(*) FROM bounds WHERE file = id));"
    "ALTER TABLE tables ADD COLUMN recipe TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE tables ADD COLUMN staleness INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE tables ADD COLUMN whole_from INTEGER NOT NULL DEFAULT -9223372036854775808;"
    "ALTER TABLE tables ADD COLUMN days_from INTEGER NOT NULL DEFAULT -9223372036854775808;"
    "UPDATE tables SET staleness = 2 WHERE holds_readings;"
    "CREATE TABLE devices (stream INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  name TEXT NOT NULL, metadata TEXT NOT NULL, PRIMARY KEY (stream, name)) WITHOUT ROWID;";

static const char contracts[] =
    "CREATE TABLE revisions (contract INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (contract, number));"

    "CREATE TABLE withdrawals (party INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  name TEXT NOT NULL, number INTEGER NOT NULL, UNIQUE (party, name));"

    "CREATE TABLE ratings (stream INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  party INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, stars INTEGER NOT NULL,"
    "  PRIMARY KEY (stream, party)) WITHOUT ROWID;"

    "CREATE TABLE statements (contract INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (contract, number));"

    "CREATE TABLE accounts (contract INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, since INTEGER NOT NULL, anchor INTEGER NOT NULL,"
    "  revision INTEGER NOT NULL, amount INTEGER NOT NULL, currency TEXT NOT NULL,"
    "  per INTEGER NOT NULL, messages INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    "  is_suspended INTEGER NOT NULL, was_in_force INTEGER NOT NULL);"

    "CREATE TABLE gauges (stream INTEGER PRIMARY KEY, state BLOB NOT NULL);"
    "CREATE TABLE gauge_devices (stream INTEGER NOT NULL REFERENCES gauges ON DELETE CASCADE,"
    "  first_slot INTEGER NOT NULL, names BLOB NOT NULL, PRIMARY KEY (stream, first_slot));"
    "CREATE TABLE charters (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,"
    "  body TEXT NOT NULL);"
    "CREATE TABLE assays (document INTEGER PRIMARY KEY REFERENCES charters ON DELETE CASCADE,"
    "  state BLOB NOT NULL);"
    "CREATE TABLE windows (contract INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, begins INTEGER NOT NULL, ends INTEGER NOT NULL,"
    "  reach INTEGER NOT NULL, card BLOB NOT NULL, PRIMARY KEY (contract, number));"
    "CREATE TABLE violations (contract INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, begins INTEGER NOT NULL, ends INTEGER NOT NULL,"
    "  count INTEGER NOT NULL, listed TEXT NOT NULL, PRIMARY KEY (contract, number));"

    "CREATE TABLE notices (party INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (party, number));"
    "CREATE TABLE recipients (party INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  address INTEGER NOT NULL, delivered INTEGER NOT NULL, PRIMARY KEY (party, address))"
    "  WITHOUT ROWID;";

static const char computations[] =
    "CREATE TABLE computing (outputs_from INTEGER NOT NULL);"
    "INSERT INTO computing VALUES (0);"
    "CREATE TABLE computations (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE"
    "  CASCADE, position INTEGER NOT NULL, rank INTEGER NOT NULL, outputs_from INTEGER NOT NULL,"
    "  state_format INTEGER NOT NULL);"
    "CREATE TABLE states (document INTEGER NOT NULL REFERENCES computations ON DELETE CASCADE,"
    "  key BLOB NOT NULL, state BLOB NOT NULL, PRIMARY KEY (document, key));"
    "CREATE TABLE webhooks (document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  address INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (document, address))"
    "  WITHOUT ROWID;";

static const char network[] =
    "CREATE TABLE hub (id INTEGER NOT NULL);"
    "INSERT INTO hub VALUES (random() | 1);"
    "CREATE TABLE eras (number INTEGER PRIMARY KEY, start INTEGER NOT NULL,"
    "  origin INTEGER NOT NULL);"
    "INSERT INTO eras VALUES (1, 0, random() | 1);"
    "CREATE TABLE links (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,"
    "  session TEXT NOT NULL);"
    "CREATE TABLE relayed (stream INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,"
    "  device INTEGER NOT NULL, position INTEGER NOT NULL,"
    "  PRIMARY KEY (stream, device, position)) WITHOUT ROWID;";

static const char *const migrations[] = {first_schema, rollups_and_devices, contracts, computations,
                                         network};

static const struct database_format catalogue = {"catalogue", migrations, COUNT_OF(migrations)};

static int fail(const struct database *database, struct error *err)
{
    bool full = sqlite3_errcode(database->handle) == SQLITE_FULL;
    return error_set(err, full ? ERROR_FULL : ERROR_IO, "%s: %s", database->path,
                     sqlite3_errmsg(database->handle));
}

static int execute(struct database *database, const char *sql, struct error *err)
{
    int status = sqlite3_exec(database->handle, sql, NULL, NULL, NULL);
    return status == SQLITE_OK ? 0 : fail(database, err);
}

static int read_version(void *version, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(int *)version = sqlite3_column_int(row, 0);
    return 0;
}

static int migrate(struct database *database, const struct database_format *format, int version,
                   struct error *err)
{
    int result = 0;
    for (; result == 0 && version < format->version; version++) {
        char *sql = memory_printf("BEGIN; %s PRAGMA user_version = %d; COMMIT;",
                                  format->migrations[version], version + 1);
        result = execute(database, sql, err);
        free(sql);
    }
    return result;
}

static int prepare_file(struct database *database, const struct database_format *format,
                        enum database_mode mode, struct error *err)
{
    int version = 0;
    int had_log = fs_exists(fs_system(), PATH_FORMAT("%s-wal", database->path), err);
    if (had_log < 0 || execute(database, "PRAGMA locking_mode = EXCLUSIVE", err) < 0 ||
        database_each(database, "PRAGMA user_version", read_version, &version, err) < 0)
        return -1;
    if (version <= format->version && mode == DATABASE_UPDATE)
        return execute(database, settings, err) < 0 ? -1 : migrate(database, format, version, err);
    /* Closing would otherwise fold a write-ahead log into the file. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log, NULL);
    if (version > format->version)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s has %s format %d, and this Weir knows only %d: run a newer Weir",
                         database->path, format->name, version, format->version);
    return 0;
}

struct database *database_open_as(const char *path, const struct database_format *format,
                                  enum database_mode mode, struct error *err)
{
    struct database *database = memory_new(1, sizeof *database);
    database->path = memory_copy_text(path);
    pthread_mutex_init(&database->lock, NULL);
    int flags = SQLITE_OPEN_READWRITE | (mode == DATABASE_UPDATE ? SQLITE_OPEN_CREATE : 0);
    bool is_open = sqlite3_open_v2(path, &database->handle, flags, NULL) == SQLITE_OK;
    if ((is_open ? prepare_file(database, format, mode, err) : fail(database, err)) == 0)
        return database;
    database_close(database);
    return NULL;
}

struct database *database_open(const char *path, struct error *err)
{
    return database_open_as(path, &catalogue, DATABASE_UPDATE, err);
}

void database_close(struct database *database)
{
    if (!database)
        return;
    for (sqlite3_stmt **kept = map_first(&database->statements); kept; kept = map_next(kept))
        sqlite3_finalize(*kept);
    map_clear(&database->statements);
    sqlite3_close(database->handle);
    free(database->path);
    free(database);
}

/* Returns 1 if there is more to do. */
static int scrub_some(struct database *database, int64_t *offset, struct error *err)
{
    if (sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) !=
        SQLITE_OK)
        return fail(database, err);
    int status = database_pages_wipe(database->handle, offset);
    if (status != SQLITE_OK && status != SQLITE_DONE)
        return error_set(err, status == SQLITE_FULL ? ERROR_FULL : ERROR_IO, "%s: %s",
                         database->path, sqlite3_errstr(status));
    return status == SQLITE_OK;
}

int database_scrub(struct database *database, struct error *err)
{
    for (int64_t offset = 0, steps = 0;; steps++) {
        pthread_mutex_lock(&database->lock);
        int result = scrub_some(database, &offset, err);
        pthread_mutex_unlock(&database->lock);
        if (result <= 0)
            return result;
        if (steps > 0)
            clock_sleep(MILLISECOND); /* or whoever waits for the lock would never get it */
    }
}

bool database_recheck(struct database *database)
{
    int has_moved = 0;
    pthread_mutex_lock(&database->lock);
    sqlite3_db_release_memory(database->handle);
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    pthread_mutex_unlock(&database->lock);
    return !has_moved;
}

int database_transact(struct database *database, database_work *work, void *context,
                      struct error *err)
{
    pthread_mutex_lock(&database->lock);
    bool done = execute(database, "BEGIN IMMEDIATE", err) == 0 &&
                work(database, context, err) == 0 && execute(database, "COMMIT", err) == 0;
    if (!sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    pthread_mutex_unlock(&database->lock);
    return done ? 0 : -1;
}

static int bind(sqlite3_stmt *statement, int index, char type, va_list *arguments)
{
    if (type == 'i')
        return sqlite3_bind_int64(statement, index, va_arg(*arguments, int64_t));
    if (type == 'd')
        return sqlite3_bind_double(statement, index, va_arg(*arguments, double));
    if (type == 't')
        return sqlite3_bind_text(statement, index, va_arg(*arguments, const char *), -1, NULL);
    if (type != 's' && type != 'b')
        return sqlite3_bind_null(statement, index);
    struct slice bytes = va_arg(*arguments, struct slice);
    return type == 's' ? sqlite3_bind_text(statement, index, bytes.data, (int)bytes.length, NULL)
                       : sqlite3_bind_blob64(statement, index, bytes.data, bytes.length, NULL);
}

/* Compiling a statement costs more than running it, so those with parameters are kept. */
static int take_statement(struct database *database, const char *sql, sqlite3_stmt **statement)
{
    sqlite3_stmt **kept = map_find(&database->statements, slice_of(sql));
    if (!kept || !*kept)
        return sqlite3_prepare_v2(database->handle, sql, -1, statement, NULL);
    *statement = *kept;
    *kept = NULL;
    return SQLITE_OK;
}

static void return_statement(struct database *database, const char *sql, sqlite3_stmt *statement)
{
    sqlite3_stmt **kept = map_find(&database->statements, slice_of(sql));
    if (!kept && sqlite3_bind_parameter_count(statement) > 0 &&
        map_count(&database->statements) < STATEMENTS_KEPT_MAX)
        kept = map_add(&database->statements, slice_of(sql), sizeof(sqlite3_stmt *));
    if (!statement || !kept || *kept) {
        sqlite3_finalize(statement);
        return;
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    *kept = statement;
}

static int run_statement(struct database *database, database_visit *visit, void *context,
                         struct error *err, const char *sql, const char *types, va_list *arguments)
{
    sqlite3_stmt *statement = NULL;
    int status = take_statement(database, sql, &statement);
    for (int i = 0; status == SQLITE_OK && types[i]; i++)
        status = bind(statement, i + 1, types[i], arguments);
    int result = status == SQLITE_OK ? 0 : fail(database, err);
    while (result == 0 && (status = sqlite3_step(statement)) != SQLITE_DONE)
        result =
            status == SQLITE_ROW && visit ? visit(context, statement, err) : fail(database, err);
    return_statement(database, sql, statement);
    return result;
}

int database_run(struct database *database, struct error *err, const char *sql, const char *types,
                 ...)
{
    va_list arguments;
    va_start(arguments, types);
    int result = run_statement(database, NULL, NULL, err, sql, types, &arguments);
    va_end(arguments);
    return result;
}

int database_query(struct database *database, database_visit *visit, void *context,
                   struct error *err, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    int result = run_statement(database, visit, context, err, sql, types, &arguments);
    va_end(arguments);
    return result;
}

int64_t database_last_id(struct database *database)
{
    return sqlite3_last_insert_rowid(database->handle);
}

int database_each(struct database *database, const char *sql, database_visit *visit, void *context,
                  struct error *err)
{
    pthread_mutex_lock(&database->lock);
    int result = database_query(database, visit, context, err, sql, "");
    pthread_mutex_unlock(&database->lock);
    return result;
}

int database_select(struct database *database, database_visit *visit, void *context,
                    struct error *err, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    pthread_mutex_lock(&database->lock);
    int result = run_statement(database, visit, context, err, sql, types, &arguments);
    pthread_mutex_unlock(&database->lock);
    va_end(arguments);
    return result;
}

int database_read_integer(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return 0;
}

struct slice database_bytes(sqlite3_stmt *row, int column)
{
    const char *bytes = sqlite3_column_blob(row, column);
    return (struct slice){bytes ? bytes : "", (size_t)sqlite3_column_bytes(row, column)};
}

const char *database_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}
