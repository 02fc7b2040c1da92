/* Processes, rules and models, as the routes of documents and of SQL see them. */
#pragma once

#include "api/request.h"

/* For their rows of the table of resources. */
int computations_admit(struct request *request, const struct document *document, struct error *err);
int computations_check(struct hub *hub, const struct document *document, struct error *err);
json_t *computations_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                            const struct document *document);

/* Has the running parts follow a change to them, within its refinery_change. */
void computations_follow(struct hub *hub);
/* Is the refinery's `stored`. */
refinery_stored computations_hear;

/* Waits a while for the outputs of those whose streams the SQL may read. */
void computations_settle(const struct request *request, const char *sql);
/* Waits for whatever computes those inputs of the document that `party` can read. */
void computations_settle_inputs(struct hub *hub, const struct snapshot *snapshot, uint64_t party,
                                const struct document *document);
