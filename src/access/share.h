/* One stream, as one contract gives it to its consumer. This is all that the broker and SQL know of
 * contracts. A share is an internal document, named like its table and owned by its contract, which
 * writes it in the same change as itself. It holds the table's name from the first proposal on. */
#pragma once

#include "access/view.h"
#include "catalog/document.h"

#define SHARE_FEED_PREFIX "$weir/feed/"

/* Its body is {"contract", "provider": id, "consumer": id}, with any of "several", "starts" and
 * "ends" (in microseconds), "reproduction", "suspended" and "view". */
extern const struct kind share_kind;

struct share {
    char *contract;
    uint64_t provider, consumer;
    /* Then its table is <contract>_<stream>, and its feed lies under <contract>/<stream>. */
    bool is_one_of_several;
    int64_t starts, ends;
    bool allows_reproduction;
    bool is_suspended;
    struct view *view; /* NULL unless terms are agreed, and the contract has not ended */
};

/* A copy that has another view, which it takes: for change_derive. */
struct document *share_with_view(const struct document *document, struct view *view);

/* What the caller may see through it at the moment `now`, or NULL for nothing. Ask at the moment of
 * reading: no document changes at the instant at which a contract starts or ends. */
const struct view *share_view_for(const struct document *document, uint64_t caller, int64_t now);
