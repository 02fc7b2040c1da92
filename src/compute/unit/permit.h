/* The rights under which a process's rows are read. A row can wait for a unit for days, and must
 * not go out once a contract, a consent or a policy has changed what the process may see. */
#pragma once

#include "catalog/catalog.h"
#include "compute/computation.h"

/* Zero it before use. */
struct permit {
    struct document *shares[COMPUTATION_INPUTS_MAX]; /* by input; NULL for a stream */
};

/* It covers only the rows that are read afterwards. */
void permit_renew(struct permit *permit, struct catalog *catalog, const struct document *process);
/* Whether those rows could be read now, and would be the same. */
bool permit_holds(const struct permit *permit, struct catalog *catalog,
                  const struct document *process);
void permit_clear(struct permit *permit);
