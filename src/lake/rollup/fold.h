/* Makes one row of a rollup from each run of rows that lie in one device's bucket. */
#pragma once

#include "lake/order.h"
#include "lake/rollup/layout.h"

/* Set the first group, and zero the rest. */
struct fold {
    const struct ordered_rows *rows; /* sorted */
    enum tier tier;                  /* TIER_RAW leaves buckets' times as they are */
    const struct zone *zone;
    const bool *wanted; /* by column; NULL for all. Others may come too */

    size_t next; /* the first row that is not folded yet */
};

/* Each appends to `out` until the rows end or it has grown to `weight`. */

/* `rises` has a batch for each of the rows' batches, or is NULL if there is no counter. */
void fold_readings(struct fold *fold, const struct rollup_layout *layout,
                   const struct batch *const *rises, struct batch *out, size_t weight);
/* Rows of the same tier, or of a finer one. */
void fold_buckets(struct fold *fold, const struct schema *schema, struct batch *out, size_t weight);

/* Makes merged rows fit to be shown: with every column, and none that is only a repair. */
void fold_finish(struct batch *buckets, const struct schema *schema);
