/* Removing some rows of a table from every file that holds them, or anything worked out from them.
 *
 * The table changes in one step, to what it would be had those rows never come. Ingest and queries
 * go on while its files are written again, and the feeder is paused only for that step. */
#pragma once

#include "access/grants.h"
#include "lake/lake.h"

struct lake_erasure {
    const char *table;
    uint64_t stream;
    bool is_rehearsal; /* it only flushes the lake, and counts */
    int64_t patience;  /* with stale rollups, and with queries that still read the old files */

    /* For a table of readings: those go that these cover, by device and `ts`. */
    const struct grants *grants;
    /* Is told of each, in no order, and before it is gone. May be NULL. */
    void (*note_reading)(void *context, log_position position, int64_t received);
    /* For a table of rejects. It is asked once about each row. */
    bool (*is_unwanted)(void *context, const struct batch *rejects, size_t row);

    /* Between these two, the caller is the feeder. A rehearsal calls neither. */
    void (*pause_feeder)(void *context);
    void (*resume_feeder)(void *context);
    /* Is asked now and then, and its failure ends the call. May be NULL. */
    int (*check_wanted)(void *context, struct error *err);
    void *context;
};

struct lake_erased {
    uint64_t readings, rejects;
    uint64_t buckets; /* minutes, hours and days that held any of the readings */
    /* What others lose, where `keep` has removed the readings to work it out from again. */
    uint64_t shared_buckets; /* of those buckets: removed, though they may have held others' too */
    uint64_t deltas;         /* made NULL, because they may have held a rise from an erased value */
    uint64_t files;          /* Parquet files that were written again, or removed */
    bool has_expired;        /* `keep` has removed readings of the table, which may be anyone's */
};

/* Once it has returned 0, the rows are in no file of the lake, for good, nor in the Delta log's
 * statistics, and no replay of the log brings them back. The catalogue's own file has yet to be
 * scrubbed. A table that does not exist has nothing to erase.
 *
 * After a failure or a crash, call it again. It adds to *done when the table changes, so perhaps
 * before a failure. ERROR_BUSY means that the stream is being changed or reprocessed, or that
 * `patience` ran out. One call at a time, and not as the feeder. Blocks. */
int lake_erase(struct lake *lake, const struct lake_erasure *erasure, struct lake_erased *done,
               struct error *err);
