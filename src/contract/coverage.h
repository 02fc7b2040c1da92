/* Puts terms to the streams as they are now: takes the copies that a revision keeps, and checks the
 * terms that depend on them. */
#pragma once

#include "contract/contract.h"

/* What a revision is made from. */
struct coverage {
    const struct snapshot *snapshot;
    struct lake *lake;
    const char *name, *key; /* the contract's */
    const struct contract_terms *terms;
    int64_t from; /* the start of the period */
    const struct document *streams[TERMS_STREAMS_MAX];
    /* Whoever is told of a fault may not see that stream, or its offer. */
    bool is_hidden[TERMS_STREAMS_MAX];
};

/* Takes `heading`, which has all the keys of a stored revision but "terms", "from" and "streams".
 */
struct contract_revision *coverage_make_revision(const struct coverage *coverage, json_t *heading,
                                                 struct error *err);

/* Of two revisions with the same terms. Fails unless the later has all that the earlier copied,
 * unchanged. Appends to `added` the names of the fields that only the later has. */
int coverage_compare(const struct contract_revision *earlier, const struct contract_revision *later,
                     json_t *added, struct error *err);

/* What the consumer is told of a stream: {"fields": {name: its type, unit and limits}, "every",
 * "zone"}. */
json_t *coverage_describe(const struct covered_stream *covered);
