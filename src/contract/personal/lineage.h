/* The streams from which a stream's readings come, at any remove: by its `origin`, and by what it
 * has been computed from. */
#pragma once

#include "contract/personal/descent.h"

#define LINEAGE_CONTRACTS_MAX 8 /* in a row */
#define LINEAGE_ANCESTORS_MAX 256

/* A stream from which readings come, perhaps a deleted one; or the stream itself. */
struct ancestor {
    /* Its `key` is that of the next contract on the way down, under which devices may have got
     * pseudonyms; or NULL if there is none. */
    struct parent stream;
    const struct document *document; /* NULL if it has been deleted */
    size_t heir;   /* the index of the one that they come into under that contract; else zero */
    size_t branch; /* of the first with which it has devices in common, by the same names */
    int contracts; /* on the way down */
    bool is_personal;
    bool inherits; /* one of its own parents is personal */
};

/* It lives as long as the snapshot and the stream, which comes first. */
struct lineage {
    struct ancestor each[LINEAGE_ANCESTORS_MAX];
    size_t count;
    bool is_cut; /* by those bounds */
};

void lineage_trace(struct lineage *lineage, const struct snapshot *snapshot,
                   const struct document *stream);
/* Whether the stream with this id is in it. */
bool lineage_has(const struct lineage *lineage, uint64_t stream);

/* Part of a `follow`: remembers the deleted streams that others come from, and no others. */
int lineage_follow(struct change *change, const struct snapshot *before, struct error *err);
