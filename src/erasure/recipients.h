/* Telling the parties that had received a subject's readings that those have been erased. */
#pragma once

#include "contract/courier.h"
#include "contract/personal/footprint.h"

/* `readers` is as from readers_list. Returns a list of {"party": id, "notice"}, one for each of
 * their contracts. It holds nothing that the contract hides, nor the subject's name. */
json_t *recipients_draft_notices(const struct snapshot *snapshot, const struct footprint *footprint,
                                 const json_t *readers);
/* Within a change of the catalogue. */
int recipients_notify(struct courier *courier, const json_t *drafts, struct error *err);
