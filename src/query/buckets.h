/* A scan of a rollup. The hub picks the files, and summarises the tail. The worker reads the files,
 * and merges the rows of each bucket. */
#pragma once

#include "lake/readback.h"
#include "lake/rollup/layout.h"
#include "query/channel.h"
#include "query/file_cache.h"

/* The hub's side: sends a BUCKETS frame, and the tail as ROWS frames. `columns` are the layout's.
 */
int buckets_send(struct channel *channel, const struct lake_snapshot *table,
                 const struct rollup_layout *layout, struct slice condition, const size_t *columns,
                 size_t column_count, struct error *err);

/* The worker's side. */
struct buckets;

/* From a BUCKETS frame. Sets columns[i] to where the scan's column i is in the batches to come. */
struct buckets *buckets_open(struct reader *frame, struct lake_reader *reader, size_t *columns,
                             size_t column_count);
void buckets_free(struct buckets *buckets);
size_t buckets_file_count(const struct buckets *buckets);
/* Takes in a ROWS frame. */
void buckets_add_tail(struct buckets *buckets, struct reader *frame);
/* Follows the tail: takes what it can from the cache in place of the files. Blocks. */
int buckets_use_cache(struct buckets *buckets, struct file_cache *cache, struct error *err);
/* Returns 1 with some finished buckets in place of those in *out, 0 at the end, or -1. */
int buckets_next(struct buckets *buckets, struct batch *out, struct error *err);
