/* How many bytes readings take on a feed, without rendering them. It works on a block of rows at a
 * time, and a column that several views show is sized once. */
#pragma once

#include "access/lens.h"

#define SIZER_BLOCK_ROWS 128

struct size_block {
    uint64_t serial; /* the cache's, when it was filled */
    uint32_t bytes[SIZER_BLOCK_ROWS];
};

/* Of one table. Zero it before use. */
struct size_cache {
    uint64_t serial;
    size_t first_row; /* of the block in hand, or SIZE_MAX */
    struct size_block *columns;
    size_t column_count;
    struct buffer scratch;
};

/* Goes before each batch. */
void size_cache_forget(struct size_cache *cache);
void size_cache_free(struct size_cache *cache);

struct sent_column {
    size_t column; /* the table's */
    enum column_type type;
    uint32_t key_bytes; /* with the colon after it, and the brace or comma before */
    struct view_mask mask;
};

/* For one view of that table, which must outlive it. A zeroed one may be closed. */
struct sizer {
    struct sent_column *sent;
    size_t sent_count;
    const struct view *view;
    bool withholds; /* a column, in the rows of some grants */
    uint32_t fixed_bytes;
    struct size_block rows;
};

void sizer_open(struct sizer *sizer, const struct lens *lens);
/* Leaves it zeroed. */
void sizer_close(struct sizer *sizer);
/* For the block that holds `row`, by place in it. */
const uint32_t *sizer_measure(struct sizer *sizer, struct size_cache *cache,
                              const struct batch *readings, size_t row);
