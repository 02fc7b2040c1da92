/* Makes every change to a contract: those that its parties ask for, and those that fall due. Any
 * thread may call, and calls block on the disk. */
#pragma once

#include "contract/billing/ledger.h"

struct registry;

struct registry_options {
    struct catalog *catalog;
    struct lake *lake;
    struct courier *courier;
    struct ledger *ledger;
};

struct registry *registry_start(const struct registry_options *options);
void registry_stop(struct registry *registry);
