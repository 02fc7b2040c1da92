/* A worker's decoded copies of the files of day tables. Those are small and much asked for, and
 * setting DuckDB up to read their many columns takes longer than the rest of a query. A file never
 * changes, and its name is never used again. Not thread-safe. */
#pragma once

#include "base/map.h"
#include "lake/readback.h"

#define FILE_CACHE_WEIGHT ((int64_t)48 << 20)

/* A zeroed one is empty. */
struct file_cache {
    struct map files; /* the one that was used longest ago is first */
    size_t weight;
};

void file_cache_free(struct file_cache *cache);

/* All rows and columns of one of the source's files, valid until the next call. Blocks. */
const struct batch *file_cache_get(struct file_cache *cache, struct lake_reader *reader,
                                   const struct lake_snapshot *source, size_t index,
                                   struct error *err);
