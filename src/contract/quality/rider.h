/* What purposes add to a charter: for each personal stream, the view as its purpose shapes it, and
 * the gauge that counts under that purpose. It has no grants, which are the gauge's, so people's
 * consents never change it. Immutable. */
#pragma once

#include "contract/contract.h"

struct rider_clause {
    struct view *view; /* NULL if the stream is not personal */
    uint64_t gauge;
};

struct rider {
    atomic_int references;
    char *text; /* from which rider_parse makes it again */
    size_t count;
    struct rider_clause clauses[]; /* for each of the charter's streams */
};

/* No document has such an id, and so no stream's own gauge. */
#define RIDER_GAUGE_MIN (UINT64_C(1) << 62)

/* For an agreed contract; NULL if none of its streams is personal. A stream that was so for
 * `earlier`, which may be NULL, stays so, even once it is deleted. */
struct rider *rider_make(const struct snapshot *snapshot, const struct contract *contract,
                         const struct rider *earlier);
/* For one stream, from the description of a view under consent, which it takes. */
struct rider *rider_of_view(json_t *description);
/* NULL if the text is damaged. */
struct rider *rider_parse(struct slice text);

/* All of these take NULL. */
const struct rider *rider_retain(const struct rider *rider);
void rider_release(const struct rider *rider);
bool rider_equal(const struct rider *one, const struct rider *other);

/* Whom a clause of the contract's rider may count or show now. To be released. */
struct grants *rider_find_grants(const struct snapshot *snapshot, const struct document *contract,
                                 const struct rider *rider, size_t index);
/* The tenancies that name a clause's stream, each with its subject's id as `agreed`. A stream that
 * is only derived from a personal one has none. To be released. */
struct grants *rider_find_tenancies(const struct snapshot *snapshot,
                                    const struct rider_clause *clause);
