/* Remembers how many revisions each recently deleted proposal had. A contract that takes its name
 * numbers on from there, or else deleting it would put other terms behind a number that a side has
 * read and is about to accept. Both are for within a transaction. */
#pragma once

#include "catalog/database.h"
#include "contract/contract.h"

/* The deleter knows that it has gone, so it is remembered only for the other parties. */
int withdrawals_add(struct database *database, const struct document *proposal, uint64_t deleter,
                    struct error *err);
/* The last number under this name that either side of the contract may have read, or zero. */
int withdrawals_find(struct database *database, const char *name, const struct contract *contract,
                     int64_t *number, struct error *err);
