/* The readings in a table's files that come from a range of the log, in its order. Private to
 * src/lake. */
#pragma once

#include "lake/readback.h"
#include "lake/replay.h"

struct excerpt {
    struct schema *schema; /* which stands for the table, until its rows are replaced */
    struct buffer devices; /* as in the request */
    log_position start, end;
    struct batch batch;
    struct sequence sequence;
    size_t cost; /* as in struct replay_rows */

    /* Its keeper's. */
    int64_t used_at; /* by the steady clock */
    bool is_spent;   /* a reader has gone on from its end */
    struct excerpt *prev, *next;
};

/* Reads from `request->from` on, about `bytes` of rows: at most twice that, or one position's. */
struct excerpt *excerpt_read(struct lake_reader *reader, const struct replay_request *request,
                             size_t bytes, struct error *err);
void excerpt_free(struct excerpt *excerpt);

size_t excerpt_memory(const struct excerpt *excerpt);
/* Whether it has the first rows that are asked for. */
bool excerpt_serves(const struct excerpt *excerpt, const struct replay_request *request);
