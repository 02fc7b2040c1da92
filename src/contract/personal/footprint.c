#include "contract/personal/footprint.h"

#include "access/consent.h"
#include "base/memory.h"
#include "contract/contract.h"

#define GENERATIONS_MAX 8
#define ANCESTORS_MAX 256

/* A stream from which readings come, or the stream itself. */
struct ancestor {
    const struct document *stream;
    size_t child;    /* the index of the one that they come into */
    const char *key; /* of the pseudonyms that devices may have got on the way; or NULL */
    int generation;
    bool inherits; /* one of its own parents is personal */
};

struct lineage {
    struct ancestor each[ANCESTORS_MAX];
    size_t count;
    bool is_cut; /* by those bounds */
};

static void add_ancestor(struct lineage *lineage, struct ancestor ancestor)
{
    if (lineage->count < ANCESTORS_MAX && ancestor.generation <= GENERATIONS_MAX)
        lineage->each[lineage->count++] = ancestor;
    else
        lineage->is_cut = true;
}

/* The one place that knows how a stream can be derived. */
static void add_parents(struct lineage *lineage, const struct snapshot *snapshot, size_t index)
{
    const struct ancestor child = lineage->each[index];
    const char *origin = ((const struct stream_spec *)child.stream->spec)->origin;
    const struct document *found = origin ? snapshot_find(snapshot, &contract_kind, origin) : NULL;
    const struct contract *contract = found ? found->spec : NULL;
    if (!contract || !contract->agreed || contract->consumer != child.stream->owner)
        return;
    for (size_t i = 0; i < contract->agreed->terms.stream_count; i++) {
        const struct view *view = contract->agreed->streams[i].view;
        const struct document *parent = snapshot_find(snapshot, &stream_kind, view->stream_name);
        if (!parent || parent->id != view->stream)
            continue;
        lineage->each[index].inherits |= parent != child.stream && stream_is_personal(parent);
        add_ancestor(lineage, (struct ancestor){parent, index, contract->key,
                                                .generation = child.generation + 1});
    }
}

static void trace(struct lineage *lineage, const struct snapshot *snapshot,
                  const struct document *stream)
{
    lineage->count = 0;
    lineage->is_cut = false;
    add_ancestor(lineage, (struct ancestor){.stream = stream});
    for (size_t i = 0; i < lineage->count; i++)
        add_parents(lineage, snapshot, i);
}

bool footprint_is_inherited(const struct snapshot *snapshot, const struct document *stream)
{
    struct lineage lineage;
    trace(&lineage, snapshot, stream);
    for (size_t i = 1; i < lineage.count; i++)
        if (lineage.each[i].stream != stream && stream_is_personal(lineage.each[i].stream))
            return true;
    return false;
}

int footprint_check_unneeded(const struct snapshot *snapshot, const struct document *contract,
                             struct error *err)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const char *origin = ((const struct stream_spec *)streams->documents[i]->spec)->origin;
        if (origin && strcmp(origin, contract->name) == 0 &&
            footprint_is_inherited(snapshot, streams->documents[i]))
            return error_set(
                err, ERROR_CONFLICT,
                "it is the \"origin\" of a personal stream, which erasures could then not "
                "reach: its consumer must delete that stream first");
    }
    return 0;
}

int footprint_check_reach(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err)
{
    struct lineage lineage;
    trace(&lineage, snapshot, stream);
    if (!lineage.is_cut || !footprint_is_inherited(snapshot, stream))
        return 0;
    return error_set(
        err, ERROR_TOO_LARGE,
        "consent and erasure follow personal readings through at most %d derived streams "
        "in a row, from %d in all",
        GENERATIONS_MAX, ANCESTORS_MAX);
}

/* Terms and purposes change, so a device may have come by its name at one time, and by its
 * pseudonym at another. */
static void hand_down(const struct lineage *lineage, size_t index, struct slice device,
                      struct grant grant, struct grants_draft *draft)
{
    const struct ancestor *ancestor = &lineage->each[index];
    if (index == 0) {
        grants_draft_add(draft, device, grant);
        return;
    }
    char room[VIEW_PSEUDONYM_SIZE];
    hand_down(lineage, ancestor->child, device, grant, draft);
    if (ancestor->key)
        hand_down(lineage, ancestor->child, view_make_pseudonym(ancestor->key, device, room), grant,
                  draft);
}

/* With `agreed`, they are for a consent. Whoever derives a stream cannot give one for the people in
 * it, by making subjects of its own. */
static void add_tenancies(const struct lineage *lineage, const struct document *subject,
                          const uint64_t *agreed, struct grants_draft *draft)
{
    const struct subject_spec *spec = subject_spec(subject);
    for (const struct tenancy *each = spec->tenancies; each < spec->tenancies + spec->count; each++)
        for (size_t i = 0; i < lineage->count; i++)
            if (lineage->each[i].stream->owner == subject->owner &&
                strcmp(lineage->each[i].stream->name, each->stream) == 0 &&
                !(agreed && lineage->each[i].inherits))
                hand_down(lineage, i, slice_of(each->device),
                          (struct grant){each->from, each->until, agreed ? *agreed : 0}, draft);
}

struct grants *footprint_of_consents(const struct snapshot *snapshot, const struct document *stream,
                                     const struct document *purpose)
{
    struct lineage lineage;
    trace(&lineage, snapshot, stream);
    struct grants_draft draft = {0};
    const struct shelf *subjects = snapshot_shelf(snapshot, &subject_kind);
    for (size_t i = 0; i < subjects->count; i++) {
        const struct document *subject = subjects->documents[i];
        uint64_t agreed = 0;
        if (consent_stands(consent_find(snapshot, subject->name, purpose->name), purpose, &agreed))
            add_tenancies(&lineage, subject, &agreed, &draft);
    }
    return grants_make(&draft);
}

struct footprint footprint_of_subject(const struct snapshot *snapshot,
                                      const struct document *subject)
{
    struct footprint footprint = {0};
    size_t capacity = 0;
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        struct lineage lineage;
        struct grants_draft draft = {0};
        trace(&lineage, snapshot, streams->documents[i]);
        add_tenancies(&lineage, subject, NULL, &draft);
        if (draft.count > 0)
            ARRAY_PUSH(footprint.parts, footprint.count, capacity,
                       ((struct footprint_part){document_retain(streams->documents[i]),
                                                grants_make(&draft)}));
    }
    return footprint;
}

void footprint_free(struct footprint *footprint)
{
    for (size_t i = 0; i < footprint->count; i++) {
        document_release(footprint->parts[i].stream);
        grants_release(footprint->parts[i].readings);
    }
    free(footprint->parts);
    *footprint = (struct footprint){0};
}
