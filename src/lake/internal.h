/* The lake's state, shared by the files of src/lake and by no others. */
#pragma once

#include "base/map.h"
#include "lake/delta.h"
#include "lake/mirror/mirror.h"
#include "lake/revision.h"
#include "lake/rollup/rises.h"

#include <pthread.h>

/* A tail this large becomes a file. */
#define LAKE_FILE_BYTES ((size_t)32 << 20)

/* Chunks, and the part of the log that they stand for. */
struct tail {
    struct lake_chunk **chunks;
    size_t count, capacity;
    size_t bytes;
    log_position start, end;
    int64_t began; /* by the steady clock */
};

/* The hashes of a table's devices: see roster.c. A zeroed one is not loaded. */
struct roster {
    uint64_t *slots;
    size_t count, capacity;
};

struct lake_table {
    struct lake *lake;
    const char *name;
    uint64_t stream;
    struct lake_table *original; /* if this is a draft, whose columns are that one's */
    atomic_bool has_folder, has_rollup_folder;

    /* Under the lake's lock. Only the feeder changes `schema`, so it may read that freely. */
    struct schema *schema;
    struct tail sealed; /* on its way into a file; older than `open` */
    struct tail open;
    _Atomic uint64_t seals; /* how often `open` has become `sealed` */
    int64_t retry_at;
    struct file_set retired[TIERS]; /* no longer listed, but perhaps still being read */
    int64_t upkeep_due;             /* by the steady clock */
    int upkeep_bars;                /* while there are any, upkeep leaves the table alone */
    bool upkeep_fails;
    int64_t versions_needed; /* commits from this one on have yet to reach the store */

    /* Changed under both locks, and read under either. */
    struct file_set tiers[TIERS];
    struct recipe *recipe; /* NULL until the table is defined */
    log_position stored_end;
    struct horizon horizon;
    enum staleness staleness;
    char *described; /* the recipe by which the rollups were made */

    /* Under the lake's flush_lock. */
    char delta_id[DELTA_ID_SIZE];
    _Atomic int64_t versions; /* upkeep may glance at it without */
    struct schema *committed_schema;
    char *unpublished; /* the last commit, until it is known to be in the Delta log */
    bool is_unposted;  /* the mirror has yet to hear of the last revision */

    /* Upkeep's, or theirs who have barred it. */
    int64_t checkpointed; /* the version of the last checkpoint; zero if none is known */

    /* The feeder's. */
    log_position stored_end_when_defined;
    struct map devices; /* see devices.c */
    bool knows_devices;
    int64_t newest_unknown; /* no reading of a device that is not in `devices` is newer */
    struct counters counters;
    struct roster roster;
};

struct lake {
    struct lake_options options;
    struct mirror *mirror; /* NULL if it has no store */
    pthread_t thread, upkeep_thread;
    bool started;
    void (*stored)(void *context, log_position resume);
    void *stored_context;
    struct {
        lake_guard *ask;
        void *context;
    } guards[LAKE_GUARDS_MAX];
    size_t guard_count;

    /* Held while flushing, committing or removing a table, and taken before `lock`. */
    pthread_mutex_t flush_lock;
    struct workshop flushing;

    pthread_mutex_t lock;
    pthread_cond_t work;
    pthread_cond_t room;
    pthread_cond_t upkeep_changed;
    struct map tables;         /* by name; removing one takes both locks */
    struct lake_table *tended; /* the one that upkeep is at */
    struct lake_status status;
    log_position advanced;
    bool stopping, is_hurried;
    atomic_bool is_stalled; /* see stall.c */
    atomic_bool is_spoiled; /* the tails may hold what they should not */

    pthread_mutex_t hold_lock; /* held while `stored` is called */
    log_position held;         /* the log is needed from here, whatever `resume` is */

    /* The feeder's. */
    struct lake_reader reader;
    size_t device_bytes, counter_bytes;
};

/* lake.c */
struct lake_table *lake_table_add(struct lake *lake, const char *name, uint64_t stream);
/* With the lock. NULL unless the stream with this id has a table of this name. */
struct lake_table *lake_table_find(const struct lake *lake, const char *name, uint64_t stream);
/* Drops what the feeder has learnt of its rows. */
void lake_table_forget(struct lake_table *table);
/* Follows a revision that has changed its rows. For the feeder, with the flush lock. */
void lake_table_renew(struct lake_table *table);
/* Frees all that it holds. */
void lake_table_clear(struct lake_table *table);
void tail_clear(struct tail *tail);

/* format.c */
/* Makes the lake's directory if there is none. */
int format_check(const struct lake_options *options, struct error *err);
int format_require_store(const struct lake_options *options, struct error *err);

/* stall.c */
struct lender stall_lender(struct lake *lake);

/* flush.c */
void lake_stop(struct lake *lake);
/* Writes a tail's rows, and for REVISION_APPEND what they add to the other tiers. */
int flush_write_tail(struct revision *revision, const struct tail *tail,
                     const struct schema *schema, struct error *err);

/* snapshot.c */
/* Takes the lock. */
void lake_table_snapshot(struct lake_table *table, enum tier tier, struct lake_snapshot *out);
/* With the lock: without the files and chunks that end before `from`. */
void lake_table_snapshot_locked(const struct lake_table *table, enum tier tier, log_position from,
                                struct lake_snapshot *out);
/* Visits readings among which are every device, and each counter's last values; some perhaps
 * twice. Only `wanted_columns` may narrow the readback. For the feeder. Blocks. */
int lake_table_read_latest(struct lake_table *table, struct readback readback, struct error *err);

/* folder.c */

/* Rollups are no Delta tables, so they keep out of the way of engines that read those. */
#define FOLDER_ROLLUPS "_rollups"

/* Whether it is a name such as the lake gives to a Parquet file. */
bool folder_is_file_name(const char *name);
/* Within the lake. For free(). */
char *folder_name(const struct lake_table *table, enum tier tier);
const char *folder_path(const struct lake_table *table, enum tier tier, char path[PATH_MAX]);
int folder_make(struct lake_table *table, enum tier tier, struct error *err);
/* A failure is only reported. */
void folder_remove_file(const struct lake_table *table, enum tier tier,
                        const struct lake_file *file);
/* The lake's files in a tier's directory that the table does not list. With the flush lock. */
int folder_find_unlisted(const struct lake_table *table, enum tier tier, struct fs_names *names,
                         struct error *err);
/* At a start: refuses what the catalogue does not know, and clears up after a crash. */
int folder_recover(struct lake *lake, struct error *err);

/* The directories of a table that is gone. */
struct abandoned {
    char readings[PATH_MAX], rollups[PATH_MAX];
};

/* Unlists the table. Whatever the result, the second must follow, and may take long. */
int folder_abandon(const struct lake_table *table, struct abandoned *abandoned, struct error *err);
void folder_remove_abandoned(struct fs *fs, const struct abandoned *abandoned);

/* devices.c: for the feeder. */

struct device {
    int64_t newest;
    int64_t newest_sealed; /* none of its readings outside the open tail is newer */
    uint64_t seals;        /* the table's, when `newest_sealed` was set */
};

/* Comes before each batch's look-ups. May block on the disk. */
void devices_prepare(struct lake_table *table);
struct device *devices_find(struct lake_table *table, struct slice name);

/* listing.c: the lake's rows in the catalogue. */

struct listing_commit {
    const struct revision *revision;
    struct schema *schema;
    char *delta_text; /* NULL if the Delta table does not change */
    /* What the table's members of these names become. */
    log_position stored_end;
    struct horizon horizon;
    enum staleness staleness;
    char *described;
};

int listing_load(struct lake *lake, struct error *err);
int listing_commit(struct lake *lake, const struct listing_commit *commits, size_t count,
                   struct error *err);
int listing_set_resume(struct lake *lake, log_position resume, struct error *err);
int listing_remove(struct lake *lake, const char *table, struct error *err);
/* Within database_transact. */
int listing_add_file(struct database *database, const char *table, enum tier tier,
                     const struct lake_file *file, struct error *err);
int listing_remove_file(struct database *database, const char *table, const char *name,
                        struct error *err);
