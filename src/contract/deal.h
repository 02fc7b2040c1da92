/* One move on one contract, worked out against a snapshot: who the caller acts for, which streams
 * and parties the terms name, and what the contract becomes. It stores nothing. */
#pragma once

#include "catalog/database.h"
#include "contract/contract.h"

enum move_kind {
    MOVE_PROPOSE,
    MOVE_ACCEPT,
    MOVE_REJECT,
    MOVE_SUSPEND,
    MOVE_RESUME,
    MOVE_TERMINATE,
    MOVE_DELETE,
    MOVE_ADVANCE, /* only what has fallen due */
};

struct move {
    enum move_kind kind;
    const char *name; /* the contract's */
    uint64_t caller;
    json_t *document;   /* to propose: the terms, and perhaps an "owner" */
    int64_t revision;   /* to accept or reject */
    const char *reason; /* or NULL */
};

/* Set the first five members, and zero the rest. */
struct deal {
    const struct move *move;
    const struct snapshot *snapshot;
    struct lake *lake;
    struct database *database; /* in a transaction; or NULL for a draft */
    int64_t now;

    struct document *before;  /* or NULL */
    struct contract contract; /* as it becomes; its revisions are those of `before`, or these: */
    struct contract_revision *proposed, *agreed;
    const char *caller_name; /* NULL for the clock */
    unsigned sides;          /* for which the caller may answer */
    int events;              /* see contract/negotiation.h */
    bool is_deleted;         /* for both sides */

    char key[VIEW_KEY_SIZE + 1];
    struct error not_automatic;
};

/* Whatever the result, the deal must be freed. */
int deal_make(struct deal *deal, struct error *err);
void deal_free(struct deal *deal);

/* The contract as it becomes, to be released. */
struct document *deal_document(const struct deal *deal, struct error *err);
