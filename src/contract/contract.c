#include "contract/contract.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
const struct kind contract_kind = {.name = "contract", .plural = "contracts"};
struct document *contract_draft(const struct snapshot *snapshot, const char *name, uint64_t caller,
                                json_t *terms, int64_t now, struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED, "not built yet");
    return NULL;
}
