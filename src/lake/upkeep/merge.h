/* Chooses which of a tier's files to merge. No I/O.
 *
 * Time is divided into windows, from 256 days down to an hour. A window whose files would all fit
 * into one is merged as a whole; a fuller one is looked at part by part. So a sparse stream gets
 * wide files and a dense one narrow files, wherever in time they were added. Files that span
 * several parts of a full window are merged with each other, and cut where the parts end.
 *
 * Large files are left alone, unless many of them overlap, as after importing one device after
 * another. Those are sorted into files that do not. */
#pragma once

#include "lake/part.h"

/* What the rows of a merged file may take in memory. */
#define MERGE_WEIGHT ((int64_t)32 << 20)

struct merge {
    struct file_set files; /* empty if nothing is to be done now */
    int64_t window;        /* as in struct rewrite */
    int64_t due;           /* else when something may be, by the steady clock */
};

/* Each is zero if there is none. */
struct merge_limits {
    int64_t keep; /* the tier's */
    int64_t span; /* no window is wider, unless it is an hour */
};

/* Clear the result's files. */
struct merge merge_choose(const struct file_set *files, enum tier tier, struct merge_limits limits,
                          int64_t steady);
