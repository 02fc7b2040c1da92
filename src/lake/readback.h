/* Reading a table's files back into batches. */
#pragma once

#include "lake/duck.h"
#include "lake/loan.h"

/* Set `directory`, and zero the rest. One thread at a time. */
struct lake_reader {
    const char *directory; /* the lake's */
    /* An instance of its own is opened when first needed, unless it is given a connection. */
    struct duck duck;
    struct lender lender; /* zeroed for the hub's own cache */
    bool is_cut_off;      /* the last loan failed in a way that may pass */
};

void lake_reader_close(struct lake_reader *reader);

struct readback {
    const bool *wanted_files;   /* NULL for all */
    const bool *wanted_columns; /* NULL for all; the others are NULL in the batches */
    const char *where;          /* SQL, in which column N is called cN; may be NULL */
    void (*visit)(void *context, const struct batch *rows);
    void *context;
};

/* Blocks. */
int lake_read_back(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                   const struct readback *readback, struct error *err);
/* The same, but visits the snapshot's chunks too, whole, and first. */
int lake_read_all(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                  const struct readback *readback, struct error *err);

/* lake_read_back for a caller that pulls: the files' rows, in order. A zeroed one has none. */
struct lake_cursor {
    struct lake_reader *reader;
    const struct schema *schema;
    size_t *columns; /* NULL unless it is open */
    size_t column_count;
    char *folder, *where;
    struct file_set files;
    size_t files_begun;
    /* Files are read a loan at a time, so that a table need not fit into the cache. */
    struct loan loan; /* of none, between two */
    duckdb_result result;
    bool shares_text; /* as for duck_read; set it after opening */
};

/* Does not use `visit`. Both block. */
int lake_cursor_open(struct lake_cursor *cursor, struct lake_reader *reader,
                     const struct lake_snapshot *snapshot, const struct readback *readback,
                     struct error *err);
/* Returns 1 with a few more rows appended, 0 at the end, or -1. */
int lake_cursor_next(struct lake_cursor *cursor, struct batch *rows, struct error *err);
/* The same, as a chunk of the wanted columns, to destroy before the next call. */
int lake_cursor_fetch(struct lake_cursor *cursor, duckdb_data_chunk *chunk, struct error *err);
void lake_cursor_close(struct lake_cursor *cursor);

/* For `wanted_columns`: the first so many of the schema's. For free(). */
bool *lake_first_columns(const struct schema *schema, size_t count);
/* Appends a time as a SQL constant. */
void lake_write_time(struct buffer *sql, int64_t time);
/* Appends text as one. */
void lake_write_text(struct buffer *sql, struct slice text);
