/* Checking the whole chain. Each of these blocks, and returns the report that docs/audit.md
 * describes. A fault is no error. `known` is an entry that the trail must have, or NULL. */
#pragma once

#include "access/audit/row.h"

json_t *audit_verify(struct audit *audit, const struct audit_mark *known);
/* For the directory of a hub that is not running. It changes nothing. */
json_t *audit_verify_directory(const char *directory, const struct audit_mark *known,
                               struct error *err);

/* Reads NUMBER:HASH. */
int audit_mark_parse(const char *text, struct audit_mark *mark, struct error *err);
