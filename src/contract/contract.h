/* The contract document: where a negotiation stands, and the revisions that matter now. Its owner
 * is the provider. What it lets the consumer see is in its shares: see access/share.h. */
#pragma once

#include "access/view.h"
#include "catalog/document.h"
#include "contract/terms.h"
#include "refine/stream.h"

extern const struct kind contract_kind;

enum contract_state {
    CONTRACT_PROPOSED,
    CONTRACT_ACTIVE, /* agreed, though it may be yet to start */
    CONTRACT_SUSPENDED,
    CONTRACT_REJECTED,
    CONTRACT_ENDED,
};

/* One stream of a revision, as it was when that was agreed; until then, when it was proposed. */
struct covered_stream {
    char *table; /* the consumer's, which is also the name of the share */
    struct view *view;
    /* A stream document that declares the shown fields, in the view's order and with their units
     * and limits, and `every`. No later edit of the stream changes it. */
    json_t *copy;
    struct stream_spec *spec; /* of that */
};

struct contract_revision {
    int64_t number;
    uint64_t proposer;
    int64_t proposed_at;
    int64_t agreed_at; /* or zero */
    struct contract_terms terms;
    struct covered_stream *streams; /* as many as the terms name */
};

struct contract {
    uint64_t provider, consumer;
    enum contract_state state;         /* as last stored: it ends at `ends`, whatever this says */
    struct contract_revision *agreed;  /* the last that was, also once it has ended; or NULL */
    struct contract_revision *pending; /* awaits the other side's answer; or NULL */
    /* If it was ever agreed: when it first came or comes into force, which is never before that
     * agreement, and when it ended or will, or NEVER. */
    int64_t starts, ends;
};

/* A contract as it would be if `caller` proposed these terms under that name and they were agreed
 * at once, to be released. Nothing is stored. */
struct document *contract_draft(const struct snapshot *snapshot, const char *name, uint64_t caller,
                                json_t *terms, int64_t now, struct error *err);
