/* Writes batches as a sorted zstd Parquet file. One thread at a time. */
#pragma once

#include "base/fs.h"
#include "lake/part.h"

struct parquet_writer;

struct parquet_writer *parquet_writer_open(struct fs *fs, struct error *err);
void parquet_writer_close(struct parquet_writer *writer);

/* Writes the rows, durably, to `directory`/file->name, and fills in the file's rows, bytes and
 * bounds. Readings are sorted by device and time. All-NULL columns are left out. Blocks. */
int parquet_write(struct parquet_writer *writer, const char *directory, const struct schema *schema,
                  struct lake_chunk *const *chunks, size_t chunk_count, struct lake_file *file,
                  struct error *err);
