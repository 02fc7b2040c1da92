/* Reading a table of readings in the order of the log.
 *
 * Files are sorted by device, so getting the next few rows means reading through a whole file.
 * Each such pass therefore keeps an excerpt, with all rows from a range of the log, for the calls
 * that follow. The more places are being read by turns, the shorter excerpts get. */
#pragma once

#include "lake/lake.h"
#include "reading/sequence.h"

/* Not thread-safe. Free it before the lake is closed. */
struct lake_replay;

struct lake_replay *lake_replay_new(struct lake *lake);
void lake_replay_free(struct lake_replay *replay);
/* Gives back nearly all of its memory. */
void lake_replay_forget(struct lake_replay *replay);

struct replay_request {
    const struct lake_snapshot *table;
    log_position from, to;
    /* Hints: other rows may come too. */
    struct slice devices; /* each as by buffer_append_sized; empty for all */
    int64_t since;        /* the least `_received`, or zero */
};

struct replay_rows {
    const struct sequence_entry *entries; /* in the columns of the request's table */
    size_t count;
    log_position end; /* after `from`; no row before this is left to come. It may pass `to` */
    size_t cost;      /* the work that it took, as a number of rows read */
};

/* Gives the next rows, perhaps none, which stay valid until the next call. Blocks. */
int lake_replay_next(struct lake_replay *replay, const struct replay_request *request,
                     struct replay_rows *rows, struct error *err);
