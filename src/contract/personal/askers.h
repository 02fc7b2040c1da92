/* The contracts that ask for a subject's readings. */
#pragma once

#include "contract/contract.h"
#include "contract/personal/footprint.h"

/* Whether the terms take in any of those devices and times, whatever consent says.
 */
bool askers_reach(const struct contract_revision *revision, const struct footprint *footprint);

/* Under each purpose's name, a list of {"contract", "consumer"}: those that have not ended. */
json_t *askers_by_purpose(const struct snapshot *snapshot, const struct document *subject,
                          int64_t now);
