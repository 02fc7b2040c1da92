#include "contract/quality/rider.h"

#include "access/purpose.h"
#include "access/share.h"
#include "access/subject.h"
#include "base/memory.h"
#include "contract/personal/binding.h"
#include "contract/personal/footprint.h"

#include <inttypes.h>
#include <xxhash.h>

/* Each edition has a gauge of its own, for it needs fresh consent and numbers its fields anew. That
 * of no purpose, which is NULL, counts nothing. */
static uint64_t gauge_for(uint64_t stream, const struct document *purpose)
{
    char *text = memory_printf("%" PRIu64 " %" PRIu64 " %s", stream, purpose ? purpose->id : 0,
                               purpose ? ((const struct purpose *)purpose->spec)->edition : "");
    uint64_t hash = XXH3_64bits(text, strlen(text));
    free(text);
    return RIDER_GAUGE_MIN + hash % RIDER_GAUGE_MIN;
}

static const struct document *stream_of(const struct snapshot *snapshot, const struct view *view)
{
    const struct document *stream = snapshot_find(snapshot, &stream_kind, view->stream_name);
    return stream && stream->id == view->stream ? stream : NULL;
}

/* NULL if there is none, or no such stream. */
static const struct document *purpose_of(const struct snapshot *snapshot,
                                         const struct contract *contract, const struct view *view)
{
    const struct document *stream = stream_of(snapshot, view);
    return stream ? purpose_find(snapshot, contract->agreed->terms.purpose, stream->owner) : NULL;
}

/* It takes the view's description. */
static json_t *describe_clause(uint64_t gauge, json_t *view)
{
    return json_pack("{sIso}", "gauge", (json_int_t)gauge, "view", view);
}

/* It takes the list. */
static struct rider *from_clauses(json_t *clauses)
{
    size_t count = json_array_size(clauses);
    struct rider *rider = memory_new(1, sizeof *rider + count * sizeof *rider->clauses);
    rider->references = 1;
    rider->text = keys_to_text(clauses);
    rider->count = count;
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        const json_t *clause = json_array_get(clauses, i);
        if (json_is_null(clause))
            continue;
        struct view *view = view_parse(keys_get(clause, "view"), &(struct error){0});
        rider->clauses[i] =
            (struct rider_clause){view, (uint64_t)json_integer_value(keys_get(clause, "gauge"))};
        is_whole &= view != NULL;
        if (view) {
            grants_release(view->grants);
            view->grants = NULL;
        }
    }
    json_decref(clauses);
    if (is_whole)
        return rider;
    rider_release(rider);
    return NULL;
}

static bool has_clause_for(const struct rider *rider, uint64_t stream)
{
    for (size_t i = 0; rider && i < rider->count; i++)
        if (rider->clauses[i].view && rider->clauses[i].view->stream == stream)
            return true;
    return false;
}

static json_t *draw_clause(const struct snapshot *snapshot, const struct contract *contract,
                           size_t index, const struct rider *earlier)
{
    const struct covered_stream *covered = &contract->agreed->streams[index];
    uint64_t stream = covered->view->stream;
    struct error fault;
    struct view *shape = binding_shape(snapshot, contract->key, contract->agreed, index, &fault);
    if (shape) {
        const struct document *purpose = fault.code ? NULL : purpose_of(snapshot, contract, shape);
        json_t *view = json_loads(shape->description, JSON_ALLOW_NUL, NULL);
        view_free(shape);
        return describe_clause(gauge_for(stream, purpose), view);
    }
    if (!has_clause_for(earlier, stream))
        return json_null();
    json_t *view = json_deep_copy(covered->description);
    json_object_set_new(view, "consent", json_string(contract->key));
    return describe_clause(gauge_for(stream, NULL), view);
}

struct rider *rider_make(const struct snapshot *snapshot, const struct contract *contract,
                         const struct rider *earlier)
{
    json_t *clauses = json_array();
    bool is_needed = false;
    for (size_t i = 0; i < contract->agreed->terms.stream_count; i++) {
        json_t *clause = draw_clause(snapshot, contract, i, earlier);
        is_needed |= !json_is_null(clause);
        json_array_append_new(clauses, clause);
    }
    if (is_needed)
        return from_clauses(clauses);
    json_decref(clauses);
    return NULL;
}

struct rider *rider_of_view(json_t *description)
{
    return from_clauses(json_pack("[o]", describe_clause(RIDER_GAUGE_MIN, description)));
}

struct rider *rider_parse(struct slice text)
{
    json_t *clauses = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
    return clauses ? from_clauses(clauses) : NULL;
}

const struct rider *rider_retain(const struct rider *rider)
{
    if (rider)
        references_add(&((struct rider *)rider)->references);
    return rider;
}

void rider_release(const struct rider *rider)
{
    struct rider *own = (struct rider *)rider;
    if (!own || !references_drop(&own->references))
        return;
    for (size_t i = 0; i < own->count; i++)
        view_free(own->clauses[i].view);
    free(own->text);
    free(own);
}

bool rider_equal(const struct rider *one, const struct rider *other)
{
    return one && other ? strcmp(one->text, other->text) == 0 : one == other;
}

/* NULL if the contract has been amended since, or has ended. */
static const struct grants *grants_of_share(const struct snapshot *snapshot,
                                            const struct document *document, size_t index)
{
    const struct contract_revision *agreed = ((const struct contract *)document->spec)->agreed;
    const struct document *current = snapshot_find(snapshot, &contract_kind, document->name);
    if (!current || current->id != document->id ||
        ((const struct contract *)current->spec)->agreed->number != agreed->number)
        return NULL;
    const struct document *share =
        snapshot_find(snapshot, &share_kind, agreed->streams[index].table);
    const struct view *view = share ? ((const struct share *)share->spec)->view : NULL;
    return view ? view->grants : NULL;
}

struct grants *rider_find_grants(const struct snapshot *snapshot, const struct document *contract,
                                 const struct rider *rider, size_t index)
{
    const struct rider_clause *clause = &rider->clauses[index];
    const struct document *purpose = purpose_of(snapshot, contract->spec, clause->view);
    if (!purpose || gauge_for(clause->view->stream, purpose) != clause->gauge)
        return grants_make(&(struct grants_draft){0});
    const struct grants *known = grants_of_share(snapshot, contract, index);
    return known ? grants_retain(known)
                 : footprint_of_consents(snapshot, stream_of(snapshot, clause->view), purpose);
}

struct grants *rider_find_tenancies(const struct snapshot *snapshot,
                                    const struct rider_clause *clause)
{
    const struct document *stream = stream_of(snapshot, clause->view);
    const struct shelf *subjects = snapshot_shelf(snapshot, &subject_kind);
    struct grants_draft draft = {0};
    for (size_t i = 0; stream && i < subjects->count; i++) {
        const struct document *subject = subjects->documents[i];
        const struct subject_spec *spec = subject_spec(subject);
        for (size_t j = 0; subject->owner == stream->owner && j < spec->count; j++) {
            const struct tenancy *tenancy = &spec->tenancies[j];
            if (strcmp(tenancy->stream, stream->name) == 0)
                grants_draft_add(&draft, slice_of(tenancy->device),
                                 (struct grant){tenancy->from, tenancy->until, subject->id});
        }
    }
    return grants_make(&draft);
}
