#include "contract/quality/charter.h"

#include "base/clock.h"

#include <xxhash.h>

/* An offer shows the last of these windows together with the open one. */
static const struct quality_terms offer_terms = {.window = 12 * HOUR};

static struct charter of_offer(const struct document *stream, int64_t now)
{
    return (struct charter){
        .document = stream,
        .revision = (int64_t)XXH3_64bits(stream->body, stream->body_length),
        .agreed_at = now,
        .starts = now,
        .ends = NEVER,
        .quality = &offer_terms,
        .stream_count = 1,
    };
}

static struct charter of_contract(const struct document *document)
{
    const struct contract *contract = document->spec;
    const struct contract_terms *terms = &contract->agreed->terms;
    return (struct charter){
        .document = document,
        .revision = contract->agreed->number,
        .agreed_at = contract->agreed->agreed_at,
        .switched_at = contract->switched_at,
        .starts = contract->starts,
        .ends = contract->ends,
        .is_suspended = contract->state == CONTRACT_SUSPENDED,
        .has_ended = contract->state == CONTRACT_ENDED,
        .quality = &terms->quality,
        .streams = contract->agreed->streams,
        .stream_count = terms->stream_count,
        .names_several = terms->names_several,
        .where = keys_get_text(terms->given, "where"),
        .counts_bytes = terms->price.per == PRICE_PER_MEGABYTE,
    };
}

bool charter_of(const struct document *document, int64_t now, struct charter *charter)
{
    bool is_stream = document->kind == &stream_kind;
    /* No one has consented to figures for all to see. */
    if (is_stream
            ? !((const struct stream_spec *)document->spec)->offer || stream_is_personal(document)
            : !((const struct contract *)document->spec)->agreed)
        return false;
    *charter = is_stream ? of_offer(document, now) : of_contract(document);
    return true;
}

struct charter charter_hold(const struct charter *charter)
{
    if (charter->document)
        document_retain(charter->document);
    rider_retain(charter->rider);
    return *charter;
}

void charter_release(const struct charter *charter)
{
    document_release((struct document *)charter->document);
    rider_release(charter->rider);
}

bool charter_measures_alike(const struct charter *one, const struct charter *other)
{
    return one->revision == other->revision && rider_equal(one->rider, other->rider);
}

struct subject charter_subject(const struct charter *charter, size_t index)
{
    const struct document *document = charter->document;
    if (!charter->streams)
        return (struct subject){document->id, document->id, NULL, document->spec};
    const struct covered_stream *covered = &charter->streams[index];
    const struct rider_clause *clause = charter->rider ? &charter->rider->clauses[index] : NULL;
    uint64_t stream = covered->view->stream;
    return clause && clause->view
               ? (struct subject){stream, clause->gauge, clause->view, covered->spec}
               : (struct subject){stream, stream, covered->view, covered->spec};
}

size_t charter_claim(const struct charter *charter, size_t index)
{
    const struct view *view = charter_subject(charter, index).view;
    return 1 + charter->quality->metric_count + (view && view_screens_devices(view));
}
