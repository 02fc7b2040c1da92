/* The lake's state, shared by the files of src/lake and by no others. */
#pragma once

#include "base/map.h"
#include "lake/delta.h"
#include "lake/duck.h"
#include "lake/lake.h"
#include "lake/parquet.h"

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

struct lake_table {
    struct lake *lake;
    const char *name;
    uint64_t stream;

    /* Under the lake's lock. Only the feeder changes `schema`, so it may read that freely. */
    struct schema *schema;
    struct lake_file **files;
    size_t file_count, file_capacity;
    struct tail sealed; /* on its way into a file; older than `open` */
    struct tail open;
    _Atomic uint64_t seals; /* how often `open` has become `sealed` */
    log_position stored_end;
    int64_t retry_at;

    /* Under the lake's flush_lock. */
    char delta_id[DELTA_ID_SIZE];
    int64_t versions;
    struct schema *committed_schema;
    char *unpublished; /* the last commit, until it is known to be in the Delta log */

    /* The feeder's. */
    log_position stored_end_when_defined;
    struct map devices; /* see devices.c */
    bool knows_devices;
    int64_t newest_unknown; /* no reading of a device that is not in `devices` is newer */
};

struct lake {
    struct lake_options options;
    pthread_t thread;
    bool started;
    void (*stored)(void *context, log_position resume);
    void *stored_context;

    /* Held while writing or removing files, and taken before `lock`. */
    pthread_mutex_t flush_lock;
    struct parquet_writer *writer;

    pthread_mutex_t lock;
    pthread_cond_t work;
    pthread_cond_t room;
    struct map tables; /* by name; removing one takes both locks */
    struct lake_status status;
    log_position advanced;
    bool stopping;

    /* The feeder's. */
    struct duck reader; /* opened when first needed */
    size_t device_bytes;
};

/* lake.c */
struct lake_table *lake_table_add(struct lake *lake, const char *name, uint64_t stream);
const char *lake_table_directory(const struct lake_table *table, char path[PATH_MAX]);
void tail_clear(struct tail *tail);

/* flush.c */
void lake_stop(struct lake *lake);

/* table.c. Takes the lock. */
void lake_table_snapshot(struct lake_table *table, struct lake_snapshot *out);

/* readback.c */

struct readback {
    const bool *wanted_files;
    size_t column_count; /* the table's first so many */
    const char *where;   /* SQL, in which column N is called cN */
    void (*visit)(void *context, const struct batch *rows);
    void *context;
};

/* Opens `reader` if it has to. Blocks. */
int lake_read_back(struct lake *lake, struct duck *reader, const struct lake_snapshot *snapshot,
                   const struct readback *readback, struct error *err);
/* Appends a time as a SQL constant. */
void lake_write_time(struct buffer *sql, int64_t time);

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
    const struct lake_table *table;
    const struct schema *schema;
    const struct lake_file *file;
    const char *delta_text;
};

int listing_load(struct lake *lake, struct error *err);
int listing_commit(struct lake *lake, struct listing_commit *commit, struct error *err);
int listing_set_resume(struct lake *lake, log_position resume, struct error *err);
int listing_remove(struct lake *lake, const char *table, struct error *err);
