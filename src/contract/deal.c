#include "contract/deal.h"

#include "access/party.h"
#include "access/rights.h"
#include "base/memory.h"
#include "contract/bargain.h"
#include "contract/negotiation.h"
#include "contract/proposal.h"
#include "contract/revision.h"

/* Admin may answer for either side of a contract between others, and otherwise only for itself. */
static unsigned answerable_sides(const struct deal *deal)
{
    unsigned sides = contract_sides_of(&deal->contract, deal->move->caller);
    return !sides && rights_is_admin(deal->move->caller) ? SIDES_BOTH : sides;
}

static enum side acting_side(const struct deal *deal)
{
    return deal->sides & SIDE_PROVIDER ? SIDE_PROVIDER : SIDE_CONSUMER;
}

static int note(struct deal *deal, int events)
{
    if (events < 0)
        return -1;
    deal->events |= events;
    return 0;
}

/* Of a suspension or its lifting, which may leave the other side's in place. */
static int note_switch(struct deal *deal, int events)
{
    const struct contract *before = deal->before->spec;
    if (deal->contract.state != before->state && events > 0)
        deal->contract.switched_at = deal->now;
    return note(deal, events);
}

static int agree(struct deal *deal, unsigned sides, int64_t number, bool is_automatic,
                 struct error *err)
{
    struct contract after = deal->contract;
    int events = negotiation_accept(&after, sides, number, deal->now, err);
    if (events <= 0)
        return events;
    if (!(deal->agreed = proposal_renew(deal, after.agreed, is_automatic, err)))
        return -1;
    deal->contract = after;
    deal->contract.agreed = deal->agreed;
    return note(deal, events);
}

static int add_revision(struct deal *deal, const struct contract_terms *terms, struct error *err)
{
    size_t bytes = json_dumpb(terms->given, NULL, 0, JSON_COMPACT);
    if (bytes > TERMS_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "its terms are more than %zu KiB of JSON",
                         TERMS_BYTES_MAX / KIB);
    if (!(deal->proposed = proposal_make(deal, terms, acting_side(deal), err)))
        return -1;
    deal->contract.revision_bytes += (int64_t)bytes;
    deal->contract.not_automatic = NULL;
    return note(deal, negotiation_propose(&deal->contract, deal->proposed, deal->now, err));
}

static int ask_offer(struct deal *deal, struct error *err)
{
    int verdict = bargain_judge(deal->snapshot, &deal->contract, deal->now, &deal->not_automatic);
    deal->contract.not_automatic = verdict < 0 ? deal->not_automatic.message : NULL;
    return verdict > 0 ? agree(deal, SIDE_PROVIDER, deal->contract.pending->number, true, err) : 0;
}

static bool has_terms(const struct contract_revision *revision, const struct contract_terms *terms)
{
    return revision && json_equal(revision->terms.given, terms->given);
}

static bool can_be_agreed(const struct deal *deal, const struct contract_revision *revision)
{
    struct error ignored;
    struct contract_revision *renewed = proposal_renew(deal, revision, false, &ignored);
    revision_free(renewed);
    return renewed != NULL;
}

/* Terms that are already on the table make no new revision: the caller only stands by them. */
static int propose(struct deal *deal, const struct contract_terms *terms, struct error *err)
{
    struct contract *contract = &deal->contract;
    const struct contract_revision *pending = contract->pending;
    enum side side = acting_side(deal);
    bool is_pending = has_terms(pending, terms) && can_be_agreed(deal, pending);
    if (is_pending && pending->side != side)
        return agree(deal, side, pending->number, false, err);
    if (has_terms(contract->agreed, terms))
        return pending && pending->side == side ? note(deal, negotiation_reject(contract, 0, err))
                                                : 0;
    if (!is_pending && add_revision(deal, terms, err) < 0)
        return -1;
    return side == SIDE_CONSUMER ? ask_offer(deal, err) : 0;
}

static int check_sides(const struct deal *deal, const struct contract_terms *terms,
                       struct error *err)
{
    const struct contract *contract = &deal->contract;
    const json_t *owner = keys_get(deal->move->document, "owner");
    if (strcmp(terms->consumer, contract->consumer_name) != 0)
        return error_set(err, ERROR_CONFLICT,
                         "its consumer is \"%s\", and cannot change: use a new name",
                         contract->consumer_name);
    if (owner &&
        (!json_is_string(owner) || strcmp(json_string_value(owner), contract->provider_name) != 0))
        return error_set(err, ERROR_INVALID,
                         "its \"owner\" is the stream's, which is \"%s\": leave that out",
                         contract->provider_name);
    return 0;
}

typedef int terms_use(struct deal *deal, const struct contract_terms *terms, struct error *err);

static int read_terms(struct deal *deal, terms_use *use, struct error *err)
{
    json_t *given = json_deep_copy(deal->move->document);
    json_object_del(given, "owner");
    struct contract_terms terms;
    bool is_read = terms_parse(&terms, given, err) == 0 &&
                   (deal->before || proposal_open(deal, &terms, err) == 0) &&
                   check_sides(deal, &terms, err) == 0;
    deal->sides = answerable_sides(deal);
    int result = is_read ? use(deal, &terms, err) : -1;
    terms_free(&terms);
    json_decref(given);
    return result;
}

/* What was agreed is each side's evidence, so it goes only when neither is left to want it. */
static int discard(struct deal *deal, struct error *err)
{
    struct contract *contract = &deal->contract;
    if (contract_is_live(contract, deal->now))
        return error_set(err, ERROR_CONFLICT, "it is %s: terminate it first",
                         contract_state_names[contract->state]);
    unsigned keepers = SIDES_BOTH & ~deal->sides & ~contract->deleters;
    uint64_t keeper = keepers == SIDE_PROVIDER ? contract->provider : contract->consumer;
    deal->is_deleted =
        !contract->agreed || !keepers || !snapshot_find_id(deal->snapshot, &party_kind, keeper);
    if (!deal->is_deleted && rights_is_admin(deal->move->caller))
        return error_set(err, ERROR_CONFLICT,
                         "its statements and trail are also \"%s\"'s, who must delete it first",
                         contract_party_name(contract, keepers));
    contract->deleters |= deal->sides;
    return contract->pending ? note(deal, negotiation_reject(contract, 0, err)) : 0;
}

static int make_move(struct deal *deal, struct error *err)
{
    const struct move *move = deal->move;
    struct contract *contract = &deal->contract;
    switch (move->kind) {
    case MOVE_PROPOSE:
        return read_terms(deal, propose, err);
    case MOVE_ACCEPT:
        return agree(deal, deal->sides, move->revision, false, err);
    case MOVE_REJECT:
        return note(deal, negotiation_reject(contract, move->revision, err));
    case MOVE_SUSPEND:
        return note_switch(deal, negotiation_suspend(contract, acting_side(deal), err));
    case MOVE_RESUME:
        return note_switch(deal, negotiation_resume(contract, acting_side(deal), err));
    case MOVE_TERMINATE:
        return note(deal, negotiation_terminate(contract, acting_side(deal), deal->now, err));
    case MOVE_DELETE:
        return discard(deal, err);
    case MOVE_ADVANCE:
        break;
    }
    return 0;
}

static int take_up(struct deal *deal, const struct document *before, struct error *err)
{
    const struct move *move = deal->move;
    if (move->kind != MOVE_ADVANCE) {
        const struct document *caller = snapshot_find_id(deal->snapshot, &party_kind, move->caller);
        if (!caller)
            return error_set(err, ERROR_UNAUTHENTICATED, "the caller's party has been deleted");
        deal->caller_name = caller->name;
    }
    if (!before)
        return 0;
    deal->before = document_retain(before);
    deal->contract = *(const struct contract *)before->spec;
    deal->sides = answerable_sides(deal);
    deal->events = negotiation_advance(&deal->contract, deal->now);
    return 0;
}

/* A reason stands until something else happens that one could be given for, or that outdates it. */
static void keep_reason(struct deal *deal)
{
    struct contract *contract = &deal->contract;
    int events = deal->events;
    bool is_explained =
        events & (EVENT_SUSPENDED | EVENT_ENDED) || (events & EVENT_REJECTED && !contract->agreed);
    if (is_explained)
        contract->reason = deal->move->reason;
    else if (events && contract->state != CONTRACT_SUSPENDED)
        contract->reason = NULL;
    if (!contract->pending)
        contract->not_automatic = NULL;
}

int deal_make(struct deal *deal, struct error *err)
{
    const struct move *move = deal->move;
    const struct document *before = snapshot_find(deal->snapshot, &contract_kind, move->name);
    bool is_visible =
        before && (move->kind == MOVE_ADVANCE || rights_may_see(move->caller, before));
    if (!is_visible && move->kind != MOVE_PROPOSE)
        return error_set(err, ERROR_NOT_FOUND, "there is no contract \"%.100s\"", move->name);
    int result = before && !is_visible
                     ? error_set(err, ERROR_CONFLICT, "the name is taken: choose another")
                     : take_up(deal, before, err);
    if (result < 0 || make_move(deal, err) < 0)
        return error_prefix(err, "contract \"%.100s\"", move->name);
    keep_reason(deal);
    return 0;
}

void deal_free(struct deal *deal)
{
    revision_free(deal->proposed);
    revision_free(deal->agreed);
    document_release(deal->before);
}

struct document *deal_document(const struct deal *deal, struct error *err)
{
    json_t *body = contract_to_body(&deal->contract);
    struct document *document =
        document_new(&contract_kind, deal->move->name, deal->contract.provider, body, err);
    json_decref(body);
    return document;
}

static int agree_at_once(struct deal *deal, const struct contract_terms *terms, struct error *err)
{
    if (add_revision(deal, terms, err) < 0)
        return -1;
    return agree(deal, SIDES_BOTH, deal->proposed->number, false, err);
}

struct document *contract_draft(const struct snapshot *snapshot, struct lake *lake,
                                const char *name, uint64_t caller, json_t *terms, int64_t now,
                                struct error *err)
{
    struct move move = {MOVE_PROPOSE, name, caller, .document = terms};
    struct deal deal = {&move, snapshot, lake, .now = now};
    const struct document *before = snapshot_find(snapshot, &contract_kind, name);
    bool is_made =
        take_up(&deal, before && rights_may_see(caller, before) ? before : NULL, err) == 0 &&
        read_terms(&deal, agree_at_once, err) == 0;
    struct document *document = is_made ? deal_document(&deal, err) : NULL;
    deal_free(&deal);
    return document;
}
