/* The SQL table `audit`. A party sees the entries that concern its own data, and its own doings.
 * Admin sees all. */
#pragma once

#include "api/hub.h"

#define AUDIT_TABLE "audit"

/* Call this in place of query_run, and the query has that table too, as `query->caller` may see it
 * and with all that was recorded before the call. It records nothing. A caller that may not see its
 * party's trail, such as a token for one contract, gets plain query_run. Blocks. */
int audit_table_query(const struct hub *hub, const struct query *query, struct buffer *result,
                      struct error *err);
