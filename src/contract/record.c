#include "contract/record.h"

#include "access/party.h"
#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/negotiation.h"
#include "contract/revision.h"
#include "contract/withdrawals.h"

#include <inttypes.h>

static json_t *share_body(const struct document *document, const struct contract_revision *revision,
                          const struct covered_stream *covered)
{
    const struct contract *contract = document->spec;
    json_t *body = json_pack(
        "{sssIsIsb}", "contract", document->name, "provider", (json_int_t)contract->provider,
        "consumer", (json_int_t)contract->consumer, "several", revision->terms.names_several);
    if (revision != contract->agreed)
        return body;
    json_object_update_new(
        body,
        json_pack("{sIsIsbsbsO*}", "starts", (json_int_t)contract->starts, "ends",
                  (json_int_t)contract->ends, "reproduction", revision->terms.allows_reproduction,
                  "suspended", contract->state == CONTRACT_SUSPENDED, "view",
                  contract->state == CONTRACT_ENDED ? NULL : covered->description));
    return body;
}

/* The bodies of a contract's shares, by name. What is only proposed just holds its names. */
static json_t *shares_of(const struct document *document)
{
    json_t *shares = json_object();
    const struct contract *contract = document ? document->spec : &(struct contract){0};
    const struct contract_revision *revisions[] = {contract->pending, contract->agreed};
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        for (size_t j = 0; revisions[i] && j < revisions[i]->terms.stream_count; j++)
            json_object_set_new(shares, revisions[i]->streams[j].table,
                                share_body(document, revisions[i], &revisions[i]->streams[j]));
    return shares;
}

/* A share that stays the same is left alone, and so are its readers. */
static int write_shares(struct change *change, const struct document *before,
                        const struct document *after, struct error *err)
{
    json_t *had = shares_of(before);
    json_t *has = shares_of(after);
    const char *name = NULL;
    json_t *body = NULL;
    int result = 0;
    json_object_foreach(had, name, body) {
        const struct document *share = snapshot_find(change_snapshot(change), &share_kind, name);
        if (result == 0 && share && !json_object_get(has, name))
            result = change_delete(change, share, err);
    }
    json_object_foreach(has, name, body)
        if (result == 0 && !json_equal(body, json_object_get(had, name)))
            result = change_write(change, &share_kind, name, after->id, json_incref(body), err);
    json_decref(had);
    json_decref(has);
    return result;
}

/* Takes `outcome`. */
static int write_revision(struct change *change, const struct document *contract,
                          const struct contract_revision *revision, json_t *outcome,
                          struct error *err)
{
    json_t *row = json_pack("{sIssssso}", "revision", (json_int_t)revision->number, "side",
                            contract_side_name(revision->side), "by", revision->proposer_name,
                            "proposed_at", keys_from_time(revision->proposed_at));
    json_object_update_new(row, outcome);
    json_object_set(row, "terms", revision->terms.given);
    char *text = keys_to_text(row);
    int result =
        database_run(change_database(change), err, "REPLACE INTO revisions VALUES (?, ?, ?)", "iit",
                     contract->id, revision->number, text);
    free(text);
    json_decref(row);
    return result;
}

static json_t *describe_decision(const struct deal *deal, const char *outcome, const char *party)
{
    return json_pack("{ssss*so}", "outcome", outcome, "decided_by", party, "decided_at",
                     keys_from_time(deal->now));
}

/* Of a revision that was pending before the deal, or that the deal proposed. */
static json_t *describe_outcome(const struct deal *deal, const struct contract_revision *revision)
{
    const struct contract *contract = &deal->contract;
    if (revision == contract->pending)
        return json_pack("{ss}", "outcome", "pending");
    if (deal->agreed && deal->agreed->number == revision->number) {
        bool is_automatic = deal->agreed->is_automatic;
        json_t *outcome = describe_decision(
            deal, "accepted", is_automatic ? contract->provider_name : deal->caller_name);
        json_object_update_new(outcome, json_pack("{sbso}", "automatic", is_automatic, "fields",
                                                  revision_field_names(deal->agreed)));
        return outcome;
    }
    if (deal->proposed)
        return describe_decision(deal,
                                 deal->proposed->side == revision->side ? "replaced" : "countered",
                                 deal->caller_name);
    if (!(deal->events & EVENT_REJECTED))
        return describe_decision(deal, "lapsed", NULL);
    bool is_own = deal->sides == revision->side || deal->move->caller == revision->proposer;
    json_t *outcome = describe_decision(deal, is_own ? "withdrawn" : "rejected", deal->caller_name);
    json_object_update_new(outcome, json_pack("{ss*}", "reason", deal->move->reason));
    return outcome;
}

static const struct contract_revision *pending_before(const struct deal *deal)
{
    return deal->before ? ((const struct contract *)deal->before->spec)->pending : NULL;
}

static int write_revisions(struct change *change, const struct deal *deal,
                           const struct document *contract, struct error *err)
{
    const struct contract_revision *old = pending_before(deal);
    if (old && old != deal->contract.pending &&
        write_revision(change, contract, old, describe_outcome(deal, old), err) < 0)
        return -1;
    const struct contract_revision *next = deal->proposed;
    return next ? write_revision(change, contract, next, describe_outcome(deal, next), err) : 0;
}

static json_t *describe_event(const struct deal *deal, enum contract_event event)
{
    static const char *const types[] = {"proposed",  "accepted", "rejected", "started",
                                        "suspended", "resumed",  "ended"};
    const struct contract *contract = &deal->contract;
    bool is_of_latest = event == EVENT_PROPOSED || event == EVENT_REJECTED;
    bool is_by_clock = event == EVENT_STARTED || (event == EVENT_ENDED && !contract->terminator);
    bool is_by_offer = event == EVENT_ACCEPTED && deal->agreed->is_automatic;
    const char *by = is_by_offer ? contract->provider_name : deal->caller_name;
    json_t *notice = json_pack(
        "{sssssIssss*ss*}", "type", types[__builtin_ctz(event)], "contract", deal->move->name,
        "revision", (json_int_t)(is_of_latest ? contract->revisions : contract->agreed->number),
        "state", contract_state_names[contract->state], "by", is_by_clock ? NULL : by, "reason",
        is_by_clock ? NULL : deal->move->reason);
    if (is_by_offer)
        json_object_set_new(notice, "automatic", json_true());
    if (event == EVENT_ACCEPTED && json_array_size(deal->agreed->added) > 0)
        json_object_set(notice, "added_fields", deal->agreed->added);
    return notice;
}

static int tell(struct change *change, struct courier *courier, uint64_t party,
                const json_t *notice, struct error *err)
{
    bool exists = snapshot_find_id(change_snapshot(change), &party_kind, party) != NULL;
    return exists ? courier_add(courier, party, notice, err) : 0;
}

static int tell_sides(struct change *change, struct courier *courier, const struct deal *deal,
                      struct error *err)
{
    const struct contract *contract = &deal->contract;
    int result = 0;
    for (int event = 1; result == 0 && event <= deal->events; event <<= 1) {
        if (!(deal->events & event))
            continue;
        json_t *notice = describe_event(deal, event);
        result = tell(change, courier, contract->provider, notice, err);
        if (result == 0 && contract->consumer != contract->provider)
            result = tell(change, courier, contract->consumer, notice, err);
        json_decref(notice);
    }
    return result;
}

/* Terms that are applied again are put to the offer again, whose answer may be another. */
static bool changes_nothing(const struct deal *deal)
{
    const struct contract *before = deal->before ? deal->before->spec : NULL;
    return before && !deal->events && deal->move->kind != MOVE_DELETE &&
           deal->contract.not_automatic == before->not_automatic;
}

int record_deal(struct change *change, struct courier *courier, const struct deal *deal,
                struct document **stored, struct error *err)
{
    *stored = NULL;
    if (tell_sides(change, courier, deal, err) < 0)
        return -1;
    if (deal->is_deleted && !deal->contract.agreed &&
        withdrawals_add(change_database(change), deal->before, deal->move->caller, err) < 0)
        return -1;
    if (deal->is_deleted)
        return change_delete(change, deal->before, err);
    if (changes_nothing(deal)) {
        *stored = document_retain(deal->before);
        return 0;
    }
    if (!(*stored = deal_document(deal, err)) || change_put(change, *stored, err) < 0 ||
        write_shares(change, deal->before, *stored, err) < 0)
        return -1;
    return write_revisions(change, deal, *stored, err);
}

static int take_revision(void *list, sqlite3_stmt *row, struct error *err)
{
    if (json_array_append_new(list, json_loads(database_text(row, 0), 0, NULL)) == 0)
        return 0;
    return error_set(err, ERROR_IO, "the catalogue holds a revision that is not JSON");
}

json_t *record_revisions(struct database *database, const struct document *contract,
                         struct error *err)
{
    json_t *list = json_array();
    char *sql = memory_printf(
        "SELECT body FROM revisions WHERE contract = %" PRIu64 " ORDER BY number", contract->id);
    int result = database_each(database, sql, take_revision, list, err);
    free(sql);
    if (result == 0)
        return list;
    json_decref(list);
    return NULL;
}
