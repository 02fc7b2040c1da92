/* Writes batches as a zstd Parquet file. One thread at a time. */
#pragma once

#include "base/fs.h"
#include "lake/order.h"
#include "lake/part.h"

struct parquet_writer;

struct parquet_writer *parquet_writer_open(struct fs *fs, struct error *err);
void parquet_writer_close(struct parquet_writer *writer);

struct parquet_content {
    const struct schema *schema;
    const struct ordered_rows *rows; /* all of their batches', and at least one */
    size_t group_rows;               /* the most in a row group; zero for DuckDB's usual */
    bool is_for_other_engines;
};

/* Writes the rows, durably, to `directory`/file->name, and fills in the file's sizes and bounds.
 * All-NULL columns are left out. Blocks. */
int parquet_write(struct parquet_writer *writer, const char *directory,
                  const struct parquet_content *content, struct lake_file *file, struct error *err);
