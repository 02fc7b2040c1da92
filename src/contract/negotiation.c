#include "contract/negotiation.h"

#include "base/memory.h"
#include "base/timestamp.h"

#include <inttypes.h>

int64_t negotiation_due(const struct contract *contract)
{
    if (!contract->agreed || contract->state == CONTRACT_ENDED)
        return NEVER;
    return contract->has_started ? contract->ends : contract->starts;
}

static int end(struct contract *contract)
{
    contract->state = CONTRACT_ENDED;
    contract->pending = NULL;
    return EVENT_ENDED;
}

int negotiation_advance(struct contract *contract, int64_t now)
{
    int events = 0;
    while (negotiation_due(contract) <= now) {
        events |= contract->has_started ? end(contract) : EVENT_STARTED;
        contract->has_started = true;
    }
    return events;
}

unsigned negotiation_awaited(const struct contract *contract)
{
    return contract->pending ? SIDES_BOTH & ~contract->pending->side : 0;
}

int64_t negotiation_period_start(const struct contract *contract,
                                 const struct contract_terms *terms, int64_t now)
{
    if (terms->from)
        return terms->from;
    return contract->agreed ? contract->from : now;
}

static int check_not_ended(const struct contract *contract, struct error *err)
{
    if (contract->state != CONTRACT_ENDED)
        return 0;
    return error_set(err, ERROR_CONFLICT, "it has ended: propose a new one under another name");
}

/* The same faults make a proposal invalid, and an acceptance too late. */
static int check_period(const struct contract *contract, const struct contract_terms *terms,
                        int64_t now, enum error_code code, struct error *err)
{
    int64_t from = negotiation_period_start(contract, terms, now);
    char time[TIMESTAMP_SIZE];
    if (terms->until <= MAX(now, from)) {
        timestamp_format(terms->until, time);
        return error_set(err, code, "period: it ends at %s, which is %s: propose a later \"until\"",
                         time, terms->until <= now ? "past" : "not after its start");
    }
    if (contract->has_started && from > MAX(now, contract->starts))
        return error_set(err, code,
                         "period: it has begun, so \"from\" cannot lie ahead: suspend it instead");
    return 0;
}

int negotiation_propose(struct contract *contract, struct contract_revision *revision, int64_t now,
                        struct error *err)
{
    if (check_not_ended(contract, err) < 0 ||
        check_period(contract, &revision->terms, now, ERROR_INVALID, err) < 0)
        return -1;
    contract->revisions = revision->number;
    contract->pending = revision;
    contract->declined = NULL;
    if (!contract->agreed)
        contract->state = CONTRACT_PROPOSED;
    return EVENT_PROPOSED;
}

static int check_pending(const struct contract *contract, int64_t number, struct error *err)
{
    if (check_not_ended(contract, err) < 0)
        return -1;
    if (!contract->pending)
        return error_set(err, ERROR_CONFLICT, "no revision awaits an answer: it is %s",
                         contract_state_names[contract->state]);
    if (number && number != contract->pending->number)
        return error_set(err, ERROR_CONFLICT,
                         "revision %" PRId64 " is stale or unknown: the one that awaits an answer "
                         "is %" PRId64 ", so read that first",
                         number, contract->pending->number);
    return 0;
}

int negotiation_accept(struct contract *contract, unsigned sides, int64_t number, int64_t now,
                       struct error *err)
{
    bool is_repeated =
        contract_is_live(contract, now) && !contract->pending && number == contract->agreed->number;
    if (is_repeated)
        return 0;
    if (check_pending(contract, number, err) < 0)
        return -1;
    if (!(sides & negotiation_awaited(contract)))
        return 0;
    const struct contract_terms *terms = &contract->pending->terms;
    if (check_period(contract, terms, now, ERROR_CONFLICT, err) < 0)
        return -1;
    contract->from = negotiation_period_start(contract, terms, now);
    if (!contract->has_started)
        contract->starts = MAX(now, contract->from);
    contract->ends = terms->until;
    contract->agreed = contract->pending;
    contract->pending = NULL;
    contract->state = contract->suspenders ? CONTRACT_SUSPENDED : CONTRACT_ACTIVE;
    return EVENT_ACCEPTED | negotiation_advance(contract, now);
}

int negotiation_reject(struct contract *contract, int64_t number, struct error *err)
{
    if (contract->declined && (!number || number == contract->declined->number))
        return 0;
    if (check_pending(contract, number, err) < 0)
        return -1;
    if (!contract->agreed) {
        contract->state = CONTRACT_REJECTED;
        contract->declined = contract->pending;
    }
    contract->pending = NULL;
    return EVENT_REJECTED;
}

static int check_agreed(const struct contract *contract, struct error *err)
{
    if (contract->agreed)
        return check_not_ended(contract, err);
    return error_set(err, ERROR_CONFLICT, "it has not been agreed%s",
                     contract->pending ? ": to drop the proposal, reject it" : "");
}

int negotiation_suspend(struct contract *contract, enum side side, struct error *err)
{
    if (check_agreed(contract, err) < 0)
        return -1;
    if (contract->suspenders & side)
        return 0;
    contract->suspenders |= side;
    contract->state = CONTRACT_SUSPENDED;
    return EVENT_SUSPENDED;
}

int negotiation_resume(struct contract *contract, enum side side, struct error *err)
{
    if (check_agreed(contract, err) < 0)
        return -1;
    if (!contract->suspenders)
        return 0;
    if (!(contract->suspenders & side))
        return error_set(err, ERROR_FORBIDDEN, "\"%s\" suspended it, and only that side may resume",
                         contract_party_name(contract, contract->suspenders));
    contract->suspenders &= ~side;
    if (!contract->suspenders)
        contract->state = CONTRACT_ACTIVE;
    return EVENT_RESUMED;
}

int negotiation_terminate(struct contract *contract, enum side side, int64_t now, struct error *err)
{
    if (contract->state == CONTRACT_ENDED)
        return 0;
    if (check_agreed(contract, err) < 0)
        return -1;
    contract->terminator = side;
    contract->starts = MIN(contract->starts, now);
    contract->ends = now;
    return end(contract);
}
