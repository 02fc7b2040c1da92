/* A statement and its notice, as both sides read them. */
#pragma once

#include "contract/billing/account.h"

#define STATEMENT_VIOLATIONS_MAX 1000

struct statement {
    const char *contract, *provider, *consumer;
    const struct account *account;
    int64_t until; /* or NEVER */
    bool is_open;
    struct usage total;       /* the contract's */
    const json_t *violations; /* the first of them */
    int64_t violation_count;
};

json_t *statement_describe(const struct statement *statement);
/* Of a statement that was described. */
json_t *statement_notice(json_t *described);
