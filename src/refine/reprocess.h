/* Runs a stream's logged messages through it again, in place of what they first became. */
#pragma once

#include "refine/refinery.h"
#include "refine/store.h"

struct reprocessing {
    const struct document *stream;
    int64_t since; /* by arrival; it is moved on if the log no longer reaches back so far */
    bool (*is_abandoned)(void *context);
    void *context;

    /* Results. */
    uint64_t messages;
    uint64_t replaced; /* readings that those had become before */
    uint64_t expired;  /* readings that `keep` has removed, and that stay so */
    struct tally tally;
    int64_t horizon; /* rollups that begin before this are unchanged; INT64_MIN if none is */
};

/* Ingest and queries go on meanwhile. The tables change in one step at the end, or else not at all.
 * ERROR_BUSY means that another is running, and ERROR_CONFLICT that a stream was changed. Blocks.
 */
int reprocess(struct refinery *refinery, struct reprocessing *reprocessing, struct error *err);

/* Has reprocessing refused until the same thread allows it again. False if one is running. */
bool reprocess_exclude(struct refinery *refinery);
void reprocess_allow(struct refinery *refinery);
