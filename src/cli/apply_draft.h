/* The streams that a DOLCE program makes are drafts: what else their owner has said of them, such
 * as a `keep` or another `topic`, must outlast the next `weir apply`. */
#pragma once

#include "cli/remote.h"

/* Adds to the document all that the hub's stream of that name has, if there is one. */
int apply_draft_complete(struct remote *remote, json_t *draft, struct error *err);

/* Fails if one of the compiled entries would replace a rule that reads none of their streams: two
 * programs may well name a complex event alike. */
int apply_draft_check_rules(struct remote *remote, const json_t *compiled, struct error *err);
