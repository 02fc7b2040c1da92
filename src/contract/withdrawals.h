/* Remembers how many revisions each recently deleted proposal had. One that is made again numbers
 * on from there, or else deleting it would put other terms behind a number that the other side has
 * read and is about to accept. Not thread-safe, and not kept through a restart. */
#pragma once

#include "contract/contract.h"

/* Zero it. */
struct withdrawals {
    struct map revisions;
};

void withdrawals_add(struct withdrawals *withdrawals, const struct document *contract);
/* Of the last one with this name between the same two sides, or zero. */
int64_t withdrawals_revisions(const struct withdrawals *withdrawals, const char *name,
                              const struct contract *contract);
void withdrawals_free(struct withdrawals *withdrawals);
