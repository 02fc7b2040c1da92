#include "contract/billing/ledger.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct ledger *ledger_start(const struct ledger_options *options, struct error *err)
{
    static int none;
    return (struct ledger *)&none;
}
void ledger_stop(struct ledger *ledger)
{
}
int ledger_settle(struct ledger *ledger, const char *contract, struct error *err)
{
    return 0;
}
