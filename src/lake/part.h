/* The two places where a table's rows lie: Parquet files, and chunks of its tail in memory.
 * Either is immutable while it is shared. */
#pragma once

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
    log_position log_start, log_end; /* it holds the table's rows from these records */
    struct bounds *bounds;           /* only for the columns in which it has a value */
    size_t bounds_count, bounds_capacity;
};

struct lake_file *lake_file_new(const char *name);
struct lake_file *lake_file_retain(struct lake_file *file);
void lake_file_release(struct lake_file *file);
/* Copies the name and the text. */
void lake_file_add_bounds(struct lake_file *file, const struct bounds *bounds);
/* NULL if the column is all NULL in the file. */
const struct bounds *lake_file_bounds(const struct lake_file *file, const char *column);
/* Adds the bounds of rows that are about to be written. */
void lake_file_measure(struct lake_file *file, const struct schema *schema,
                       const struct batch *const *batches, size_t count);

struct lake_chunk {
    atomic_int references;
    struct batch batch;
    int64_t oldest, newest; /* in its first column, which is always a time */
    log_position log_end;   /* it ends the table's rows from the records before this */
};

struct lake_chunk *lake_chunk_new(void);
struct lake_chunk *lake_chunk_retain(struct lake_chunk *chunk);
void lake_chunk_release(struct lake_chunk *chunk);
void lake_chunk_append(struct lake_chunk *chunk, const struct batch *batch);

/* A table at one moment. Its rows are those of the files and then the chunks, each once. */
struct lake_snapshot {
    char *name;
    struct schema *schema;
    struct lake_file **files;
    size_t file_count;
    struct lake_chunk **chunks;
    size_t chunk_count;
};

void lake_snapshot_free(struct lake_snapshot *snapshot);
uint64_t lake_snapshot_rows(const struct lake_snapshot *snapshot);

/* Appends a SELECT of the snapshot's `columns`, by index, from some of its files, which lie in
 * `directory`/<table>. */
void lake_snapshot_write_select(const struct lake_snapshot *snapshot, const char *directory,
                                const bool *wanted_files, const size_t *columns,
                                size_t column_count, struct buffer *sql);
