/* Tables: Parquet files, and in memory a tail of the rows that are not in a file yet.
 *
 * The lake's own thread turns tails into files. Until then a row's durable copy is the log record
 * that it came from, so the lake keeps track of where reading the log must resume after a crash.
 *
 * "The feeder" is the one thread that appends, or another while that one is paused. Functions
 * that are not reserved for it may be called from any thread. */
#pragma once

#include "base/fs.h"
#include "catalog/catalog.h"
#include "lake/part.h"
#include "remote/store/store.h"

struct lake;
struct lake_table;

struct lake_options {
    struct fs *fs;
    struct database *database;
    const char *directory;  /* absolute */
    int64_t flush_interval; /* the longest that a row stays in a tail */
    int64_t merge_span;     /* files are merged only within windows this wide; zero for any */

    /* NULL, or else where the lake is kept, and tenancy_settle has been called. The lake cancels it
     * as it closes. The rest is only for a store. */
    struct store *store;
    struct catalog *catalog;
    bool is_per_stream;     /* each stream has a container of its own */
    int64_t cache_bytes;    /* of files that are on the disk as well */
    int64_t grace;          /* how long a file stays there after it has left its Delta table */
    int64_t knock_patience; /* see mirror/knock.h */
    bool reclaims;          /* it takes its lake back, if another hub has taken that over */
    /* Is told when the feeder starts and stops waiting for the store. May be NULL. */
    void (*stalled)(void *context, bool is_stalled);
    void *context;
};

struct lake_store_status {
    bool exists, is_failing;
    uint64_t waiting_files, waiting_bytes; /* not yet in the store */
    uint64_t cached_bytes, fetches;
};

struct lake_status {
    log_position resume; /* all before this is in files, for good */
    log_position high;   /* no file holds anything at or after this */
    uint64_t files_written;
    size_t tail_bytes;
    struct lake_store_status store;
};

/* A newer format, or tables that the catalogue does not know, are refused untouched. Blocks. */
struct lake *lake_open(const struct lake_options *options, struct error *err);
/* Starts upkeep, and the lake's thread, which calls `stored` when `resume` has moved, after each
 * try at a file, and at least once a minute. */
void lake_start(struct lake *lake, void (*stored)(void *context, log_position resume),
                void *context);
/* For one who keeps state of its own in step with the log. It is called before the lake records
 * that what lies before `end` need not be refined again, and its failure prevents that. It runs on
 * any thread that flushes, and must not call the lake. */
typedef int lake_guard(void *context, log_position end, struct error *err);
#define LAKE_GUARDS_MAX 2
/* Before any row is appended. */
void lake_add_guard(struct lake *lake, lake_guard *guard, void *context);
/* Whether the feeder is held up by the store. Never blocks. */
bool lake_is_stalled(const struct lake *lake);
/* Comes first in a stop. From then on the feeder does not wait for a store that is down: if it
 * needs a file from there, nothing more is flushed, and the next start takes that from the log. */
void lake_hurry(struct lake *lake);
/* Fails once that has happened: the feeder's rows may be doubles, and no one may hear of them. */
int lake_check_sound(const struct lake *lake, struct error *err);
/* Stops those threads. Tails are dropped: flush first. */
void lake_close(struct lake *lake);

struct lake_status lake_status(struct lake *lake);
/* For a lake_reader. */
const char *lake_directory(const struct lake *lake);

/* Returns once every row that has been appended is in a file. Blocks. */
int lake_flush(struct lake *lake, struct error *err);
/* The same, but it is no failure if the tables of this one stream cannot be written. */
int lake_flush_excusing(struct lake *lake, uint64_t stream, struct error *err);

/* Returns once every file is in the store, if there is one. Fails if that is down. Blocks. */
int lake_ship(struct lake *lake, struct error *err);
/* The same for the documents alone, as they are now. */
int lake_ship_documents(struct lake *lake, struct error *err);

/* False if the stream with this id has no table of this name. */
bool lake_snapshot(struct lake *lake, const char *name, uint64_t stream, struct lake_snapshot *out);
/* The same, without the files and chunks that end before `from`. */
bool lake_snapshot_from(struct lake *lake, const char *name, uint64_t stream, log_position from,
                        struct lake_snapshot *out);

/* Whether a snapshot would still have this very schema, or with NULL, there would be none. A table
 * gets another whenever its columns change, and when readings are replaced or erased. */
bool lake_has_schema(struct lake *lake, const char *name, uint64_t stream,
                     const struct schema *schema);

/* The whole of one tier of a table of readings. */
bool lake_snapshot_tier(struct lake *lake, const char *name, uint64_t stream, enum tier tier,
                        struct lake_snapshot *out);
/* Waits a while if the table's rollups are stale, and then fails with ERROR_BUSY. */
int lake_wait_for_rollups(struct lake *lake, const char *name, uint64_t stream, struct error *err);

/* Has the lake's thread report no later `resume` than this, until it is given UINT64_MAX.
 * Waits for a report that is under way. */
void lake_hold_log(struct lake *lake, log_position from);

/* The rest is for the feeder. */

/* Fails if a column of `schema` has another type in the files of that table. */
int lake_check_schema(struct lake *lake, const char *name, const struct schema *schema,
                      struct error *err);
/* Opens or makes a stream's table, whose tail must be empty. It gets the columns of `schema`,
 * in that order, and then any others that its files hold. It lives until it is dropped. If its
 * rollups were made by other rules, upkeep makes them again. */
struct lake_table *lake_table_define(struct lake *lake, const char *name, uint64_t stream,
                                     const struct schema *schema, const struct table_rules *rules,
                                     struct error *err);
/* Removes every table, files and all, whose stream `is_wanted` disowns. Blocks. */
int lake_drop_unwanted(struct lake *lake, bool (*is_wanted)(void *context, uint64_t stream),
                       void *context, struct error *err);

/* Valid until the table's columns change. */
const struct schema *lake_table_schema(const struct lake_table *table);
void lake_table_add_column(struct lake_table *table, const char *name, enum column_type type,
                           const char *source);
/* Records before this had their rows in the table's files when it was defined. */
log_position lake_table_stored_end(const struct lake_table *table);

/* Sets duplicate[row] for each reading that has `own_time` and equals, in device, time and every
 * value, one in the table or earlier in the batch. Returns how many. The others must be appended
 * next. May block on the disk. */
size_t lake_find_duplicates(struct lake_table *table, const struct batch *batch,
                            const bool *own_time, bool *duplicate);

/* Whether the table is known to have this device. Any number of threads may ask, while the feeder
 * does nothing else. */
bool lake_knows_device(const struct lake_table *table, struct slice name);
/* Counts the device as the table's, unless it is new and the table has `limit` already. May block
 * on the disk. */
bool lake_admit_device(struct lake_table *table, struct slice name, size_t limit);
/* Sets repeated[row] for each reject that is a `candidate` and has the topic and payload of one in
 * the table or earlier in the batch. Returns how many. May block on the disk. */
size_t lake_find_repeats(struct lake_table *table, const struct batch *batch, const bool *candidate,
                         bool *repeated);

/* Copies in all of the table's rows that come from the records in [start, end). For a table with
 * counters, it may block on the disk. */
void lake_append(struct lake_table *table, const struct batch *batch, log_position start,
                 log_position end);
/* Says that all rows from before `end` have been appended, to every table. */
void lake_advance(struct lake *lake, log_position end);
/* Blocks while the tails are at their limit; false if the steady `deadline` came first. */
bool lake_wait_for_room(struct lake *lake, int64_t deadline);
