/* Where one contract's billing stands: the statement that is open, when it closes, and what it
 * charges for. docs/statements.md gives the rules. There is no clock and no disk here. */
#pragma once

#include "contract/quality/monitor.h"

/* All that billing needs of an agreed contract, as it is now. */
struct standing {
    int64_t starts, ends;
    int64_t revision, agreed_at;
    struct price price;
    enum contract_state state; /* suspended only if by the provider */
};

/* A statement has one price, and so one currency. */
struct account {
    int64_t number; /* of the open statement; zero until the contract starts */
    int64_t from;
    int64_t anchor;   /* from which periods count */
    int64_t revision; /* that the price was taken from */
    struct price price;
    struct usage billed; /* on earlier statements */
    bool is_suspended;
    bool was_in_force; /* at some moment since `from` */
};

/* Takes in what has changed in the contract, and says whether the account changed. A change counts
 * as made within the open statement, however late it is seen, so close what is due before each. */
bool account_follow(struct account *account, const struct standing *standing, int64_t now);

/* False before the contract starts, and once its last statement is closed. */
bool account_is_open(const struct account *account, const struct standing *standing);
/* When the open statement closes, or else when the first one opens; or NEVER. */
int64_t account_due(const struct account *account, const struct standing *standing);
/* The open statement's part of the contract's `total`. */
struct usage account_usage(const struct account *account, struct usage total);
/* What the open statement's price is multiplied by: see money_format_cost. */
uint64_t account_quantity(const struct account *account, struct usage total);

/* Closes the open statement at account_due, and opens the next. */
void account_turn(struct account *account, const struct standing *standing, struct usage total);
