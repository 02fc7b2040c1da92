/* Writes what came of a deal, all in one change: the contract, its shares, what became of each
 * revision, and the notices to its sides. */
#pragma once

#include "contract/courier.h"
#include "contract/deal.h"

/* Sets *stored to the contract as it now is, to be released, or to NULL if it is gone. */
int record_deal(struct change *change, struct courier *courier, const struct deal *deal,
                struct document **stored, struct error *err);

/* The list of all of a contract's revisions, oldest first. Blocks. */
json_t *record_revisions(struct database *database, const struct document *contract,
                         struct error *err);
