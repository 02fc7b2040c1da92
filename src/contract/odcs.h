/* A contract in the Open Data Contract Standard 3.1. docs/odcs.md says what goes where. */
#pragma once

#include "contract/contract.h"

/* Of the agreed terms, or else of those proposed. `origin` is the hub's URL without a path, or NULL
 * if that is not known. */
json_t *odcs_describe(const struct snapshot *snapshot, const struct document *contract,
                      const char *origin, int64_t now, struct error *err);
