/* Which tables a fit was learnt from, and what follows from that. They are kept in the fit, as a
 * list of {"name", "id", "stream": id, "personal", "contracted"}. */
#pragma once

#include "compute/computation.h"

/* That list, from the names of the streams and shares that a query read. Fails if a contract does
 * not allow derivation. */
json_t *provenance_trace(const struct snapshot *snapshot, const json_t *names, struct error *err);

/* Whether they are all still there, and as personal or contracted as they were. */
bool provenance_holds(const struct snapshot *snapshot, const json_t *tables);

bool provenance_has_stream(const json_t *tables, uint64_t stream);
/* The name of one that is personal; or NULL. */
const char *provenance_personal(const json_t *tables);
/* Fails unless each that is personal or contracted is one of the computation's inputs. */
int provenance_check_user(const json_t *tables, const struct computation *user, struct error *err);
