/* What the files that make up market.h offer each other. */
#pragma once

#include "contract/market/market.h"
#include "contract/market/recommend.h"

/* The documents and ratings as one question finds them. */
struct visit {
    const struct market *market;
    struct snapshot *snapshot;
    struct ratings ratings;
};

static inline const struct offer *offer_of(const struct document *stream)
{
    return ((const struct stream_spec *)stream->spec)->offer;
}

/* visit.c */

/* It must be ended even if this fails. */
int visit_begin(struct visit *visit, const struct market *market, struct error *err);
void visit_end(struct visit *visit);
/* The same error whether the stream is absent or only not on offer. Returns -1. */
int visit_refuse_unknown(const char *name, struct error *err);
/* Reads the key "limit", if the question has it. */
int visit_read_limit(const json_t *question, size_t most, size_t *limit, struct error *err);
/* Adds to `streams` the id of each that the caller has an agreed contract for, or has had. With
 * `only_started`, the contract must have been in force. */
void visit_find_contracted(const struct visit *visit, bool only_started, struct map *streams);

/* listing.c */

/* Items, which end early if they grow large. */
struct listing {
    json_t *items;
    size_t limit, bytes;
};

/* All that any party may know of a stream that is on offer. */
json_t *listing_describe(const struct visit *visit, const struct document *stream);
json_t *listing_describe_rating(struct reputation reputation);
/* The columns that its offer shows, with the declared ones first. Release it. */
struct schema *listing_schema(const struct market *market, const struct document *stream);
bool listing_is_full(const struct listing *listing);
/* Returns the item, which the listing owns. */
json_t *listing_add(struct listing *listing, const struct visit *visit,
                    const struct document *stream);
