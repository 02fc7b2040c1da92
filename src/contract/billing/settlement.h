/* One contract's books, brought up to date or read. The caller keeps other threads from them. */
#pragma once

#include "contract/billing/account.h"
#include "contract/billing/ledger.h"

struct settlement {
    const struct ledger_options *parts;
    const struct snapshot *snapshot;
    const struct document *contract; /* an agreed one */
    struct account *account;         /* as it is stored */
    int64_t now;
};

/* Follows the contract, and closes each statement that is due. */
int settlement_make(const struct settlement *settlement, struct error *err);
/* When there will next be something to do, unless the contract changes; or NEVER. */
int64_t settlement_due(const struct settlement *settlement);
/* As ledger_statements. */
json_t *settlement_list(const struct settlement *settlement, int64_t first, struct error *err);
