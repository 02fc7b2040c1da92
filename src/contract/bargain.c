#include "contract/bargain.h"

#include "access/purpose.h"
#include "base/memory.h"
#include "contract/coverage.h"
#include "contract/negotiation.h"
#include "contract/revision.h"

/* A proposal, and the terms that it is held against. */
struct bargain {
    const struct contract *contract;
    const struct contract_terms *asked, *offered;
    const struct covered_stream *covered;
    bool anonymises_devices; /* the purpose does */
    int64_t now;
};

static json_t *accept_of(const struct document *stream)
{
    const struct offer *offer = ((const struct stream_spec *)stream->spec)->offer;
    return offer ? offer->accept : NULL;
}

/* On failure too, the terms must be freed. */
static int read_offered(struct contract_terms *terms, const struct document *stream,
                        struct error *err)
{
    static const char *const settled[] = {"stream", "streams", "consumer", "owner"};
    const struct offer *offer = ((const struct stream_spec *)stream->spec)->offer;
    *terms = (struct contract_terms){0};
    for (size_t i = 0; i < COUNT_OF(settled); i++)
        if (json_object_get(offer->accept, settled[i]))
            return error_set(err, ERROR_INVALID,
                             "it is for this stream and any consumer: leave out \"%s\"",
                             settled[i]);
    json_t *given = json_pack("{ssss}", "stream", stream->name, "consumer", "");
    json_object_update(given, offer->accept);
    int result = terms_parse(terms, given, err);
    if (!keys_get(given, "price"))
        terms->price = offer->price;
    json_decref(given);
    return result;
}

int bargain_check_offer(const struct snapshot *snapshot, struct lake *lake,
                        const struct document *stream, struct error *err)
{
    if (!accept_of(stream))
        return 0;
    struct contract_terms terms;
    struct coverage coverage = {snapshot, lake, stream->name, "", &terms, .streams = {stream}};
    struct contract_revision *trial = read_offered(&terms, stream, err) < 0
                                          ? NULL
                                          : coverage_make_revision(&coverage, json_object(), err);
    int result = trial ? 0 : error_prefix(err, "offer: accept");
    revision_free(trial);
    terms_free(&terms);
    return result;
}

static bool is_same(const json_t *asked, const json_t *offered, const char *key)
{
    const json_t *one = keys_get(asked, key);
    const json_t *other = keys_get(offered, key);
    return one == other || json_equal(one, other);
}

/* NULL lists all there are. */
static bool lists_no_more(const json_t *asked, const json_t *offered)
{
    json_t *allowed = json_object();
    for (size_t i = 0; i < json_array_size(offered); i++)
        json_object_set_new(allowed, json_string_value(json_array_get(offered, i)), json_true());
    bool is_within = asked != NULL;
    for (size_t i = 0; is_within && i < json_array_size(asked); i++)
        is_within = json_object_get(allowed, json_string_value(json_array_get(asked, i))) != NULL;
    json_decref(allowed);
    return is_within || !offered;
}

/* Each of these returns what is wrong, or NULL. */

static const char *judge_price(const struct bargain *bargain)
{
    const struct price *asked = &bargain->asked->price;
    const struct price *offered = &bargain->offered->price;
    bool is_enough = asked->amount >= offered->amount && asked->per == offered->per &&
                     strcmp(asked->currency, offered->currency) == 0;
    return offered->amount == 0 || is_enough
               ? NULL
               : "\"price\" must be at least the offer's, with the same \"currency\" and \"per\"";
}

static const char *judge_devices(const struct bargain *bargain)
{
    const struct contract_terms *asked = bargain->asked;
    const struct contract_terms *offered = bargain->offered;
    if (offered->pseudonymises && !asked->pseudonymises)
        return "\"pseudonymise\" must be true";
    if (!lists_no_more(asked->devices, offered->devices))
        return "\"devices\" must list only those that the offer accepts";
    if ((offered->pseudonymises || bargain->anonymises_devices) &&
        !lists_no_more(offered->devices, asked->devices))
        return "\"devices\" must be as in the offer, for choosing some would undo the pseudonyms";
    return NULL;
}

static const char *judge_rows(const struct bargain *bargain)
{
    const struct contract_terms *asked = bargain->asked;
    const struct contract_terms *offered = bargain->offered;
    json_t *fields = revision_field_names(bargain->contract->pending);
    /* With no list it would share what the stream has at the agreement, which may be more. */
    bool has_no_more_fields = lists_no_more(asked->fields ? fields : NULL, offered->fields);
    json_decref(fields);
    if (!has_no_more_fields)
        return "\"fields\" must list only those that the offer accepts";
    /* Buckets with and without some rows would give those rows away. */
    if (!is_same(asked->given, offered->given, "where"))
        return "\"where\" must be as in the offer";
    if (asked->resolution < offered->resolution)
        return "\"resolution\" is finer than the offer accepts";
    /* A zone's days may begin in mid-hour, and their sums less whole hours would split that. */
    if (asked->resolution == TIER_DAY && offered->resolution == TIER_HOUR &&
        bargain->covered->spec->zone)
        return "\"resolution\" must be hour, as the stream's days need not be whole hours";
    return NULL;
}

static const char *judge_times(const struct bargain *bargain)
{
    const struct contract *contract = bargain->contract;
    const struct contract_terms *asked = bargain->asked;
    const struct contract_terms *offered = bargain->offered;
    int64_t from = negotiation_period_start(contract, asked, bargain->now);
    int64_t opens = offered->from;
    if (!opens)
        opens = contract->has_started ? contract->starts : MAX(from, bargain->now);
    if (from < MIN(opens, offered->history) || MAX(from, bargain->now) < offered->from)
        return "\"period\" starts earlier than the offer accepts";
    if (asked->history < MIN(opens, offered->history))
        return "\"history\" goes further back than the offer accepts";
    return asked->until > offered->until ? "\"period\" ends later than the offer accepts" : NULL;
}

static const char *judge_recorded(const struct bargain *bargain)
{
    const json_t *asked = bargain->asked->given;
    const json_t *offered = bargain->offered->given;
    const char *right = NULL;
    json_t *is_claimed = NULL;
    json_object_foreach(keys_get(asked, "rights"), right, is_claimed)
        if (json_is_true(is_claimed) && !json_is_true(keys_get(keys_get(offered, "rights"), right)))
            return "\"rights\" has one that the offer does not give";
    if (!is_same(asked, offered, "purpose"))
        return "\"purpose\" must be as in the offer";
    if (!is_same(asked, offered, "purchasing"))
        return "\"purchasing\" must be as in the offer";
    return is_same(asked, offered, "legal") ? NULL : "\"legal\" must be as in the offer";
}

static bool promises_as_much(const struct quality_terms *offered, enum quality_measure measure,
                             double level)
{
    bool is_a_most = measure == QUALITY_AGE || measure == QUALITY_CURRENCY;
    return offered->is_promised[measure] &&
           (is_a_most ? offered->levels[measure] <= level : offered->levels[measure] >= level);
}

static const char *judge_quality(const struct bargain *bargain)
{
    const struct quality_terms *asked = &bargain->asked->quality;
    const struct quality_terms *offered = &bargain->offered->quality;
    const json_t *given = keys_get(bargain->asked->given, "quality");
    const json_t *metrics = keys_get(keys_get(bargain->offered->given, "quality"), "metrics");
    for (enum quality_measure measure = 0; measure < QUALITY_MEASURES; measure++)
        if (asked->is_promised[measure] &&
            !promises_as_much(offered, measure, asked->levels[measure]))
            return "\"quality\" asks for more than the offer promises";
    for (size_t i = 0; i < asked->metric_count; i++)
        if (!is_same(keys_get(given, "metrics"), metrics, asked->metrics[i].name))
            return "\"quality\" has a metric that is not as in the offer";
    bool measures_alike =
        asked->window == offered->window && asked->uses_own_times == offered->uses_own_times &&
        asked->sample_for == offered->sample_for && asked->sample_every == offered->sample_every;
    return !given || measures_alike
               ? NULL
               : "\"quality\" must have the offer's \"window\", \"clock\" and \"sample\"";
}

static int judge_terms(const struct bargain *bargain, struct error *err)
{
    static const char *(*const judges[])(const struct bargain *) = {
        judge_price, judge_devices, judge_rows, judge_times, judge_recorded, judge_quality};
    struct buffer faults = {0};
    for (size_t i = 0; i < COUNT_OF(judges); i++) {
        const char *fault = judges[i](bargain);
        if (fault)
            buffer_printf(&faults, "%s%s", faults.length ? "; " : "", fault);
    }
    int result = faults.length ? error_set(err, ERROR_INVALID, "%s", buffer_text(&faults)) : 1;
    buffer_free(&faults);
    return result;
}

/* Else the consumer could undo that with an amendment, or a new contract. */
static bool provider_has_stopped(const struct snapshot *snapshot, uint64_t consumer,
                                 uint64_t stream)
{
    const struct shelf *shelf = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < shelf->count; i++) {
        const struct contract *other = shelf->documents[i]->spec;
        unsigned stoppers = (other->suspenders | other->terminator) & ~other->deleters;
        if (stoppers & SIDE_PROVIDER && other->consumer == consumer &&
            revision_covers(other->agreed, stream))
            return true;
    }
    return false;
}

/* An amendment shares its readings from the start of the period, but their usage is not counted
 * again, nor their time paid for again. */
static bool may_get_the_past_for_less(const struct contract *contract)
{
    const struct price *price = &contract->agreed->terms.price;
    bool is_by_usage = price->per == PRICE_PER_MESSAGE || price->per == PRICE_PER_MEGABYTE;
    return contract->has_started &&
           (is_by_usage || !price_equal(price, &contract->pending->terms.price));
}

static const char *judge_standing(const struct snapshot *snapshot, const struct contract *contract,
                                  const struct document *stream)
{
    if (contract->pending->terms.stream_count > 1)
        return "an offer accepts only contracts for its stream alone";
    if (contract->agreed &&
        (!contract->agreed->is_automatic || !revision_covers(contract->agreed, stream->id)))
        return "only the provider can amend terms that this offer did not accept";
    if (provider_has_stopped(snapshot, contract->consumer, stream->id))
        return "the provider has suspended or terminated a contract with you on this stream";
    if (contract->agreed && may_get_the_past_for_less(contract))
        return "once it has started, only the provider can amend its price, or a contract that is "
               "priced by usage: propose a new one";
    return NULL;
}

static bool anonymises_devices(const struct snapshot *snapshot, const struct document *stream,
                               const struct contract_terms *terms)
{
    const struct document *purpose = purpose_find(snapshot, terms->purpose, stream->owner);
    return purpose && stream_is_personal(stream) &&
           keys_list_has(((const struct purpose *)purpose->spec)->anonymised, "device");
}

int bargain_judge(const struct snapshot *snapshot, const struct contract *contract, int64_t now,
                  struct error *err)
{
    const struct contract_terms *asked = &contract->pending->terms;
    const struct document *stream = NULL;
    for (size_t i = 0; i < asked->stream_count && !(stream && accept_of(stream)); i++)
        stream = snapshot_find(snapshot, &stream_kind, asked->streams[i]);
    if (!stream || !accept_of(stream))
        return 0;
    const char *fault = judge_standing(snapshot, contract, stream);
    if (fault)
        return error_set(err, ERROR_INVALID, "%s", fault);
    struct contract_terms offered;
    struct bargain bargain = {contract,
                              asked,
                              &offered,
                              contract->pending->streams,
                              anonymises_devices(snapshot, stream, asked),
                              now};
    int verdict = read_offered(&offered, stream, err) < 0 ? -1 : judge_terms(&bargain, err);
    terms_free(&offered);
    return verdict;
}
