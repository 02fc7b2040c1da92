/* Computes from the visible readings what is missing from stored buckets. Private to
 * src/lake/sight. */
#pragma once

#include "lake/sight/leg.h"

/* A bucket that lacks its deltas. */
struct flaw {
    int64_t start;
    size_t row;  /* among the leg's buckets */
    bool is_cut; /* it lacks all else too */
};

/* Must be called for each slice of a stored leg, whose buckets must hold nothing that is hidden.
 * Reorders the flaws, and leaves those whose readings are gone. Blocks. */
int patch_flaws(struct leg *stored, struct flaw *flaws, size_t count, struct error *err);
