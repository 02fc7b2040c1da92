/* The rules by which a contract moves from state to state. Pure logic: each function changes a
 * shallow copy of a contract, frees nothing, and returns the set of events that came of it, which
 * is empty if there was nothing to do. One that fails returns -1, and has changed nothing. */
#pragma once

#include "contract/contract.h"

/* In the order in which they are told. */
enum contract_event {
    EVENT_PROPOSED = 1 << 0,
    EVENT_ACCEPTED = 1 << 1,
    EVENT_REJECTED = 1 << 2,
    EVENT_STARTED = 1 << 3,
    EVENT_SUSPENDED = 1 << 4,
    EVENT_RESUMED = 1 << 5,
    EVENT_ENDED = 1 << 6,
};

/* When it next starts or ends by itself, or NEVER. */
int64_t negotiation_due(const struct contract *contract);
/* Does what is due by `now`. Goes before each of the moves below. */
int negotiation_advance(struct contract *contract, int64_t now);

/* The side that has yet to accept what is pending, or none. */
unsigned negotiation_awaited(const struct contract *contract);
/* When the period would start, if these terms were agreed at `now`. */
int64_t negotiation_period_start(const struct contract *contract,
                                 const struct contract_terms *terms, int64_t now);

/* The revision has the next number. */
int negotiation_propose(struct contract *contract, struct contract_revision *revision, int64_t now,
                        struct error *err);
/* By a caller who may answer for these sides. */
int negotiation_accept(struct contract *contract, unsigned sides, int64_t number, int64_t now,
                       struct error *err);
/* Turns down or withdraws what is pending, which must have this number unless that is zero. */
int negotiation_reject(struct contract *contract, int64_t number, struct error *err);
int negotiation_suspend(struct contract *contract, enum side side, struct error *err);
int negotiation_resume(struct contract *contract, enum side side, struct error *err);
int negotiation_terminate(struct contract *contract, enum side side, int64_t now,
                          struct error *err);
