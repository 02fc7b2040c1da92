/* Files that the hub fetches from the lake's store, and keeps on the disk, for a worker to read. */
#pragma once

#include "base/map.h"
#include "lake/loan.h"
#include "query/channel.h"
#include "query/query.h"

#include <pthread.h>

/* The hub's side, for one query. Set `query`, and zero the rest. */
struct loans {
    const struct query *query;
    struct map files;     /* the query's, by path, each a struct lake_file * */
    struct map open;      /* by number, each a struct file_set */
    struct error failure; /* of a fetch, which is the cause if the query fails; or zeroed */
};

/* Answers a BORROW frame with a LOAN frame. */
int loans_answer(struct loans *loans, struct reader *request, struct channel *channel,
                 struct error *err);
/* Takes everything back. */
void loans_end(struct loans *loans);

/* The worker's side. It tells of what it has finished with when it next borrows, because a scan may
 * be freed after its query has ended. */
struct borrower {
    struct channel *channel;
    pthread_mutex_t *channel_lock;
    pthread_mutex_t lock;
    struct buffer finished; /* loans' numbers */
};

/* Any thread may use it, but not with the channel's lock. */
struct lender borrower_lender(struct borrower *borrower);
