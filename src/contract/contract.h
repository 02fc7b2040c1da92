/* The contract document: where a negotiation stands, and the revisions that matter now. Its owner
 * is the provider. What it lets the consumer see is in its shares: see access/share.h. */
#pragma once

#include "access/view.h"
#include "catalog/document.h"
#include "contract/terms.h"
#include "lake/lake.h"
#include "refine/stream.h"

extern const struct kind contract_kind;

enum contract_state {
    CONTRACT_PROPOSED,
    CONTRACT_ACTIVE, /* agreed, though it may be yet to start */
    CONTRACT_SUSPENDED,
    CONTRACT_REJECTED,
    CONTRACT_ENDED,
};

/* As replies spell them. Ends with NULL. */
extern const char *const contract_state_names[];

/* An `unsigned` holds a set of these. */
enum side {
    SIDE_PROVIDER = 1,
    SIDE_CONSUMER = 2,
    SIDES_BOTH = 3,
};

/* One stream of a revision, as it was when that was agreed; until then, when it was proposed. */
struct covered_stream {
    const char *table; /* the consumer's, which is also the name of the share */
    struct view *view;
    /* A stream document that declares the shown fields, in the view's order and with their units
     * and limits, and `every`. No later edit of the stream changes it. */
    json_t *copy;
    struct stream_spec *spec; /* of that */
    json_t *description;      /* of the view, with its key */
    /* The consumer proposed this of a stream that is not on offer, and is not shown the copy until
     * it is agreed. */
    bool is_veiled;
};

struct contract_revision {
    json_t *stored;
    int64_t number;
    enum side side;    /* for which it was proposed */
    uint64_t proposer; /* that side's party, or admin */
    const char *proposer_name;
    int64_t proposed_at;
    int64_t agreed_at; /* or zero */
    bool is_automatic; /* the stream's offer accepted it */
    json_t *added;     /* the names of fields that came between proposal and agreement */
    struct contract_terms terms;
    struct covered_stream *streams; /* as many as the terms name */
};

/* Its text points into `stored`. */
struct contract {
    json_t *stored;
    uint64_t provider, consumer;
    const char *provider_name, *consumer_name; /* which outlast the parties */
    enum contract_state state;          /* as last stored: it ends at `ends`, whatever this says */
    struct contract_revision *agreed;   /* the last that was, also once it has ended; or NULL */
    struct contract_revision *pending;  /* awaits the other side's answer; or NULL */
    struct contract_revision *declined; /* only while the state is rejected */
    /* If it was ever agreed: when it first came or comes into force, which is never before that
     * agreement, and when it ended or will, or NEVER. They are equal if it never was in force. */
    int64_t starts, ends;
    int64_t from;                      /* the start of its period, which may lie before `starts` */
    int64_t switched_at;               /* when it was last suspended or resumed, or zero */
    bool has_started;                  /* and its sides have been told */
    int64_t revisions, revision_bytes; /* so far */
    int64_t numbered_after;            /* see contract/withdrawals.h */
    unsigned opener, suspenders, terminator, deleters;
    const char *reason;        /* given for the last rejection, suspension or termination */
    const char *not_automatic; /* why the offer did not accept what is pending; or NULL */
    const char *key;           /* of its pseudonyms, which no reply may show */
};

/* The body of a document whose spec is this. */
json_t *contract_to_body(const struct contract *contract);

/* The terms that a reply shows: those last proposed, unless they were a rejected amendment. */
const struct contract_revision *contract_current(const struct contract *contract);
/* Whether it is agreed, and has not ended by `now`. */
bool contract_is_live(const struct contract *contract, int64_t now);
/* Any live one that covers the stream with this id; or NULL. */
const struct document *contract_find_live(const struct snapshot *snapshot, uint64_t stream,
                                          int64_t now);
/* The sides that a party is. */
unsigned contract_sides_of(const struct contract *contract, uint64_t party);
const char *contract_party_name(const struct contract *contract, enum side side);
/* "provider" or "consumer". */
const char *contract_side_name(enum side side);

/* A contract as it would be if `caller` proposed these terms under that name and they were agreed
 * at once, to be released. Nothing is stored. */
struct document *contract_draft(const struct snapshot *snapshot, struct lake *lake,
                                const char *name, uint64_t caller, json_t *terms, int64_t now,
                                struct error *err);
