/* The hub's side of one query. It alone decides which rows a worker is sent. */
#pragma once

#include "query/loans.h"

/* Sets *reusable if the worker has come to the end in good order, failed SQL included.
 * `loans` is NULL if all files are on the disk. */
int conversation_run(struct channel *channel, const struct query *query,
                     const struct query_source *source, struct loans *loans, struct buffer *result,
                     bool *reusable, struct error *err);
