/* The two places where a table's rows lie: Parquet files, and chunks of its tail in memory.
 * Either is immutable while it is shared. */
#pragma once

#include "lake/rules.h"
#include "log/record.h"
#include "reading/batch.h"
#include "reading/schema.h"

/* One value of a column. Which member holds it follows from the column's type. */
struct scalar {
    union cell cell;
    struct slice text;
};

int scalar_compare(enum column_type type, const struct scalar *a, const struct scalar *b);

/* What a file holds of one column. */
struct bounds {
    char *column;
    enum column_type type;
    int64_t count; /* of values other than NULL */
    bool known;    /* false for JSON, and where text is too long to keep */
    struct scalar minimum, maximum;
};

struct lake_file {
    atomic_int references;
    char *name;
    int64_t rows, bytes;
    int64_t weight;                  /* what its rows take in memory */
    int64_t oldest, newest;          /* in its first column, which is always a time */
    log_position log_start, log_end; /* it holds the table's rows from these records */
    struct bounds *bounds;           /* only for the columns in which it has a value */
    size_t bounds_count, bounds_capacity;

    struct cache_entry *entry; /* if it is listed in a lake that has a store */

    /* For upkeep, and not stored. */
    int64_t written_at; /* or loaded, by the steady clock */
    bool is_settled;    /* merging it has been tried, to no avail */
};

/* It holds a reference to each. A zeroed set is empty. */
struct file_set {
    struct lake_file **files;
    size_t count, capacity;
};

void file_set_add(struct file_set *set, struct lake_file *file);
void file_set_add_all(struct file_set *set, const struct file_set *more);
void file_set_remove_all(struct file_set *set, const struct file_set *unwanted);
void file_set_clear(struct file_set *set);
/* For qsort, of pointers to files. */
int lake_file_compare_oldest(const void *first, const void *second);

struct lake_file *lake_file_new(const char *name);
struct lake_file *lake_file_retain(struct lake_file *file);
void lake_file_release(struct lake_file *file);
/* Copies the name and the text. */
void lake_file_add_bounds(struct lake_file *file, const struct bounds *bounds);
/* NULL if the column is all NULL in the file. */
const struct bounds *lake_file_bounds(const struct lake_file *file, const char *column);
/* False only if it has no row of this device. */
bool lake_file_may_hold_device(const struct lake_file *file, struct slice device);
/* Keeps only the first so many columns' bounds. */
void lake_file_drop_bounds(struct lake_file *file, size_t kept);
/* Adds the bounds of rows that are about to be written. */
void lake_file_measure(struct lake_file *file, const struct schema *schema,
                       const struct batch *const *batches, size_t count);

struct lake_chunk {
    atomic_int references;
    struct batch batch;
    struct batch rises, repairs; /* of counters: see rollup/rises.h */
    int64_t oldest, newest;      /* in its first column, which is always a time */
    log_position log_end;        /* it ends the table's rows from the records before this */
};

struct lake_chunk *lake_chunk_new(void);
struct lake_chunk *lake_chunk_retain(struct lake_chunk *chunk);
void lake_chunk_release(struct lake_chunk *chunk);
void lake_chunk_append(struct lake_chunk *chunk, const struct batch *batch);
size_t lake_chunk_memory(const struct lake_chunk *chunk);

/* A table at one moment. Its rows are those of the files and then the chunks, each once. In a
 * snapshot of another tier than the raw one, `schema` and the chunks are still those of readings,
 * which have yet to be summarised. */
struct lake_snapshot {
    char *name;
    char *folder; /* of its files, within the lake */
    enum tier tier;
    struct recipe *recipe;
    bool is_stale; /* its files are being made again, and are not to be used */
    struct schema *schema;
    struct lake_file **files;
    size_t file_count;
    struct lake_chunk **chunks;
    size_t chunk_count;
    log_position end; /* rows that are appended later come from here or after */
};

void lake_snapshot_free(struct lake_snapshot *snapshot);
uint64_t lake_snapshot_rows(const struct lake_snapshot *snapshot);
