/* Accounts and closed statements, in the catalogue's database. They go with their contract. */
#pragma once

#include "contract/billing/account.h"

/* Gives a zeroed account if none is stored. */
int books_read_account(struct database *database, uint64_t contract, struct account *account,
                       struct error *err);
/* The statements from number `first` on, as a list; fewer if they would take much memory. */
json_t *books_read_statements(struct database *database, uint64_t contract, int64_t first,
                              struct error *err);

/* These two go within a transaction. A statement is never replaced. */
int books_write_account(struct database *database, uint64_t contract, const struct account *account,
                        struct error *err);
int books_add_statement(struct database *database, uint64_t contract, const json_t *statement,
                        struct error *err);
