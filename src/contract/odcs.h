/* A contract in the Open Data Contract Standard 3.1. docs/odcs.md says what goes where. */
#pragma once

#include "contract/contract.h"

/* Of the agreed terms, or else of those proposed. It has only what the caller is shown of the
 * contract. `origin` is the hub's URL without a path, or NULL if that is not known. */
json_t *odcs_describe(const struct snapshot *snapshot, const struct document *document,
                      uint64_t caller, const char *origin, int64_t now);
/* Its `schema`: each of the consumer's tables, with its columns. */
json_t *odcs_describe_schema(const struct snapshot *snapshot, const struct contract *contract,
                             const struct contract_revision *revision);
