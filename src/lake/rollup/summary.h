/* Writes what readings add to their table's other tiers. Private to src/lake. */
#pragma once

#include "lake/revision.h"
#include "lake/rollup/layout.h"

struct summary {
    const struct rollup_layout *layout;
    const struct ordered_rows *readings; /* sorted */
    const struct batch *const *rises;    /* as for fold_readings */
    const struct batch *repairs;         /* may be NULL */
    int64_t from[TIERS];                 /* a rollup takes no minute before this */
    /* Nor one that this refuses it. May be NULL. */
    bool (*takes)(void *context, enum tier tier, const struct batch *minutes, size_t row);
    void *context;
};

/* Blocks. */
int summary_write(struct revision *revision, const struct summary *summary, struct error *err);
