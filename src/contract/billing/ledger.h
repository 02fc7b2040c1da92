/* Closes a statement for each of a contract's billing periods. Any thread may call. */
#pragma once

#include "contract/quality/monitor.h"

struct ledger;

struct ledger_options {
    struct catalog *catalog;
    struct monitor *monitor;
    struct courier *courier;
};

/* Before readings can arrive: it first closes what fell due while the hub was down. */
struct ledger *ledger_start(const struct ledger_options *options);
void ledger_stop(struct ledger *ledger);

/* Brings the accounts of the contract of this name, if there is one, up to the present. Goes before
 * and after each change to its agreed terms or its state, with no transaction open. Blocks. */
int ledger_settle(struct ledger *ledger, const char *contract, struct error *err);

/* {"items": […]}: the contract's statements from number `first` on, the open one last. If they are
 * too large for one reply, "next" is the number of the first that is left out. If the open one
 * cannot be drawn up, "delayed" says why. Blocks. */
json_t *ledger_statements(struct ledger *ledger, const struct document *contract, int64_t first,
                          struct error *err);
