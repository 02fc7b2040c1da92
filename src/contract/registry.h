/* Makes every change to a contract: those that its parties ask for, and those that fall due. Any
 * thread may call, and calls block on the disk. */
#pragma once

#include "contract/billing/ledger.h"
#include "contract/deal.h"

struct registry;

struct registry_options {
    struct catalog *catalog;
    struct lake *lake;
    struct courier *courier;
    struct ledger *ledger;
    struct monitor *monitor;
};

struct registry *registry_start(const struct registry_options *options);
void registry_stop(struct registry *registry);

struct registry_outcome {
    struct document *contract; /* as the move left it, to be released; NULL if it is gone */
    bool is_new;
};

int registry_move(struct registry *registry, const struct move *move,
                  struct registry_outcome *outcome, struct error *err);

/* Whether a stream or party may be deleted: not while a contract on it is in force, or will be. */
int registry_check_unneeded(const struct snapshot *snapshot, const struct document *document,
                            int64_t now, struct error *err);
