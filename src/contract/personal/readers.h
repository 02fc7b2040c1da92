/* Who has had a subject's readings, as far as the audit trail and their consents tell. */
#pragma once

#include "access/audit/audit.h"
#include "catalog/document.h"

/* A list of {"party", "contract", "purpose", "actions": [names], "count", "first", "last"}, by
 * party and contract. The subject's owner and admin, who need no contract, have "stream" in its
 * place, or for a download neither. It errs on the side of naming a party. Blocks. */
json_t *readers_list(struct audit *audit, const struct snapshot *snapshot,
                     const struct document *subject, struct error *err);
