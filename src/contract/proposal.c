#include "contract/proposal.h"

#include "access/party.h"
#include "access/rights.h"
#include "access/share.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "contract/coverage.h"
#include "contract/negotiation.h"
#include "contract/origin.h"
#include "contract/revision.h"
#include "contract/withdrawals.h"

#include <inttypes.h>

/* These count against the party that opened them, so that no one can use up another's. */
#define OPENED_MAX 20000
#define UNANSWERED_MAX 1000
#define REVISIONS_MAX 1000
#define REVISION_BYTES_MAX (16 * MIB)

static bool may_know_of(uint64_t caller, const struct document *stream)
{
    return rights_may_see(caller, stream) || ((const struct stream_spec *)stream->spec)->offer;
}

/* A consumer also knows of the streams that its contract has or had on the table. */
static const struct document *find_stream(const struct deal *deal, const char *name,
                                          struct error *err)
{
    const struct contract *contract = &deal->contract;
    const struct document *stream = snapshot_find(deal->snapshot, &stream_kind, name);
    if (stream &&
        (may_know_of(deal->move->caller, stream) || revision_covers(contract->agreed, stream->id) ||
         revision_covers(contract->pending, stream->id)))
        return stream;
    if (origin_check_not_table(deal->snapshot, name, deal->move->caller, err) == 0)
        error_format(err, ERROR_NOT_FOUND, "there is no stream \"%.100s\" of yours, or on offer",
                     name);
    return NULL;
}

static int check_room(const struct deal *deal, struct error *err)
{
    const struct contract *opening = &deal->contract;
    uint64_t party = opening->opener == SIDE_PROVIDER ? opening->provider : opening->consumer;
    const struct shelf *shelf = snapshot_shelf(deal->snapshot, &contract_kind);
    size_t opened = 0;
    size_t unanswered = 0;
    for (size_t i = 0; shelf->count >= UNANSWERED_MAX && i < shelf->count; i++) {
        const struct contract *other = shelf->documents[i]->spec;
        if (!(contract_sides_of(other, party) & other->opener))
            continue;
        opened++;
        unanswered += other->opener == SIDE_CONSUMER && other->provider == opening->provider &&
                      !other->agreed;
    }
    if (opened >= OPENED_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "a party opens at most %d contracts: have some that are over deleted",
                         OPENED_MAX);
    if (opening->opener == SIDE_CONSUMER && unanswered >= UNANSWERED_MAX)
        return error_set(err, ERROR_TOO_LARGE,
                         "a consumer has at most %d proposals to one provider that are not agreed: "
                         "delete some, or wait for answers",
                         UNANSWERED_MAX);
    return 0;
}

static void make_key(char key[VIEW_KEY_SIZE + 1])
{
    uint8_t secret[VIEW_KEY_SIZE / 2];
    random_fill(secret, sizeof secret);
    text_write_hex(key, secret, sizeof secret);
}

int proposal_open(struct deal *deal, const struct contract_terms *terms, struct error *err)
{
    uint64_t caller = deal->move->caller;
    const struct document *stream = find_stream(deal, terms->streams[0], err);
    if (!stream || document_check_name(deal->move->name, err) < 0)
        return -1;
    const struct document *provider = snapshot_find_id(deal->snapshot, &party_kind, stream->owner);
    const struct document *consumer = snapshot_find(deal->snapshot, &party_kind, terms->consumer);
    bool is_consumer = consumer && consumer->id == caller && stream->owner != caller;
    if (!is_consumer && !rights_may_see(caller, stream))
        return error_set(err, ERROR_FORBIDDEN,
                         "only a stream's owner may name another party as \"consumer\": write "
                         "\"consumer: %s\"",
                         deal->caller_name);
    if (!consumer)
        return error_set(err, ERROR_INVALID, "the consumer \"%.100s\" is not a party",
                         terms->consumer);
    make_key(deal->key);
    deal->contract = (struct contract){
        .provider = provider->id,
        .consumer = consumer->id,
        .provider_name = provider->name,
        .consumer_name = consumer->name,
        .opener = is_consumer ? SIDE_CONSUMER : SIDE_PROVIDER,
        .key = deal->key,
    };
    if (deal->database && withdrawals_find(deal->database, deal->move->name, &deal->contract,
                                           &deal->contract.numbered_after, err) < 0)
        return -1;
    deal->contract.revisions = deal->contract.numbered_after;
    return check_room(deal, err);
}

static int check_parties(const struct deal *deal, struct error *err)
{
    const struct contract *contract = &deal->contract;
    bool has_provider = snapshot_find_id(deal->snapshot, &party_kind, contract->provider);
    if (has_provider && snapshot_find_id(deal->snapshot, &party_kind, contract->consumer))
        return 0;
    return error_set(err, ERROR_CONFLICT, "the party \"%s\" has been deleted",
                     has_provider ? contract->consumer_name : contract->provider_name);
}

static int cover(struct coverage *coverage, const struct deal *deal,
                 const struct contract_terms *terms, struct error *err)
{
    const struct contract *contract = &deal->contract;
    *coverage = (struct coverage){.snapshot = deal->snapshot,
                                  .lake = deal->lake,
                                  .name = deal->move->name,
                                  .key = contract->key,
                                  .terms = terms,
                                  .from = negotiation_period_start(contract, terms, deal->now)};
    for (size_t i = 0; i < terms->stream_count; i++) {
        const struct document *stream = find_stream(deal, terms->streams[i], err);
        if (!stream)
            return -1;
        if (stream->owner != contract->provider)
            return error_set(err, ERROR_INVALID,
                             "the stream \"%s\" is not \"%s\"'s, and a contract has one provider",
                             stream->name, contract->provider_name);
        if (origin_check_sharing(deal->snapshot, stream, err) < 0)
            return -1;
        coverage->streams[i] = stream;
        coverage->is_hidden[i] = !may_know_of(deal->move->caller, stream);
    }
    return 0;
}

static int check_table(const struct deal *deal, const char *table, struct error *err)
{
    const struct document *share = snapshot_find(deal->snapshot, &share_kind, table);
    if (document_check_name(table, err) < 0 || stream_check_unreserved(table, err) < 0)
        return -1;
    if (snapshot_find(deal->snapshot, &stream_kind, table) ||
        (share && (!deal->before || share->owner != deal->before->id)))
        return error_set(err, ERROR_CONFLICT, "the name is taken: choose another");
    return 0;
}

static int check_tables(const struct deal *deal, const struct contract_terms *terms,
                        struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < terms->stream_count; i++) {
        char *table = terms_table(terms, deal->move->name, i);
        result = check_table(deal, table, err);
        if (result < 0 && terms->names_several)
            error_format_prefix(err, "its table \"%s\"", table);
        free(table);
    }
    return result;
}

struct contract_revision *proposal_make(const struct deal *deal, const struct contract_terms *terms,
                                        enum side side, struct error *err)
{
    const struct contract *contract = &deal->contract;
    struct coverage coverage;
    if (contract->revisions - contract->numbered_after >= REVISIONS_MAX ||
        contract->revision_bytes >= (int64_t)REVISION_BYTES_MAX) {
        error_format(err, ERROR_TOO_LARGE,
                     "a contract has at most %d revisions, of %zu MiB in all: propose a new one",
                     REVISIONS_MAX, REVISION_BYTES_MAX / MIB);
        return NULL;
    }
    if (check_parties(deal, err) < 0 || cover(&coverage, deal, terms, err) < 0 ||
        check_tables(deal, terms, err) < 0)
        return NULL;
    json_t *heading =
        json_pack("{sIsisIsssI}", "number", (json_int_t)contract->revisions + 1, "side", side,
                  "proposer", (json_int_t)deal->move->caller, "proposer_name", deal->caller_name,
                  "proposed_at", (json_int_t)deal->now);
    return coverage_make_revision(&coverage, heading, err);
}

static int refuse_as_outdated(const struct contract_revision *proposed, struct error *err)
{
    struct error cause = *err;
    return error_set(err, ERROR_CONFLICT,
                     "things have changed since revision %" PRId64 " was proposed (%.700s): apply "
                     "the terms again, so that both sides see what they agree to",
                     proposed->number, cause.message);
}

struct contract_revision *proposal_renew(const struct deal *deal,
                                         const struct contract_revision *proposed,
                                         bool is_automatic, struct error *err)
{
    struct coverage coverage;
    if (check_parties(deal, err) < 0)
        return NULL;
    if (cover(&coverage, deal, &proposed->terms, err) < 0) {
        if (err->code != ERROR_FORBIDDEN)
            refuse_as_outdated(proposed, err);
        return NULL;
    }
    json_t *added = json_array();
    json_t *heading = json_copy(proposed->stored);
    json_object_update_new(heading, json_pack("{sIsbso}", "agreed_at", (json_int_t)deal->now,
                                              "automatic", is_automatic, "added", added));
    struct contract_revision *renewed = coverage_make_revision(&coverage, heading, err);
    if (renewed && coverage_compare(proposed, renewed, renewed->added, err) == 0)
        return renewed;
    revision_free(renewed);
    refuse_as_outdated(proposed, err);
    return NULL;
}
