/* A contract as its sides are shown it. */
#pragma once

#include "contract/contract.h"

/* The current terms, which can be edited and put back, and a "status". */
json_t *status_render(const struct snapshot *snapshot, const struct document *contract,
                      uint64_t caller, int64_t now);
