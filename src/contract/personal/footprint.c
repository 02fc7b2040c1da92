#include "contract/personal/footprint.h"

#include "access/consent.h"
#include "base/memory.h"
#include "contract/contract.h"
#include "contract/personal/lineage.h"

bool footprint_is_inherited(const struct snapshot *snapshot, const struct document *stream)
{
    struct lineage lineage;
    lineage_trace(&lineage, snapshot, stream);
    for (size_t i = 1; i < lineage.count; i++)
        if (lineage.each[i].stream.id != stream->id && lineage.each[i].is_personal)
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
    lineage_trace(&lineage, snapshot, stream);
    if (!lineage.is_cut || !footprint_is_inherited(snapshot, stream))
        return 0;
    return error_set(
        err, ERROR_TOO_LARGE,
        "consent and erasure follow personal readings through at most %d derived streams "
        "in a row, from %d in all",
        LINEAGE_CONTRACTS_MAX, LINEAGE_ANCESTORS_MAX);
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
    hand_down(lineage, ancestor->heir, device, grant, draft);
    if (ancestor->stream.key)
        hand_down(lineage, ancestor->heir, view_make_pseudonym(ancestor->stream.key, device, room),
                  grant, draft);
}

/* With `agreed`, they are for a consent. Whoever derives a stream cannot give one for the people in
 * it, by making subjects of its own. */
static void add_tenancies(const struct lineage *lineage, const struct document *subject,
                          const uint64_t *agreed, struct grants_draft *draft)
{
    const struct subject_spec *spec = subject_spec(subject);
    for (const struct tenancy *each = spec->tenancies; each < spec->tenancies + spec->count; each++)
        for (size_t i = 0; i < lineage->count; i++)
            if (lineage->each[i].stream.owner == subject->owner &&
                strcmp(lineage->each[i].stream.name, each->stream) == 0 &&
                !(agreed && lineage->each[i].inherits))
                hand_down(lineage, i, slice_of(each->device),
                          (struct grant){each->from, each->until, agreed ? *agreed : 0}, draft);
}

struct grants *footprint_of_consents(const struct snapshot *snapshot, const struct document *stream,
                                     const struct document *purpose)
{
    struct lineage lineage;
    lineage_trace(&lineage, snapshot, stream);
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
        lineage_trace(&lineage, snapshot, streams->documents[i]);
        add_tenancies(&lineage, subject, NULL, &draft);
        if (draft.count > 0)
            ARRAY_PUSH(footprint.parts, footprint.count, capacity,
                       ((struct footprint_part){document_retain(streams->documents[i]),
                                                grants_make(&draft)}));
    }
    return footprint;
}

static void add_grants(const struct lineage *lineage, size_t index, const struct grants *readings,
                       struct grants_draft *draft)
{
    for (size_t i = 0; i < grants_device_count(readings); i++) {
        struct grant_list list = grants_device_list(readings, i);
        for (size_t j = 0; j < list.count; j++)
            hand_down(lineage, index, grants_device_name(readings, i), list.each[j], draft);
    }
}

/* The lineage is that of the part's stream, which the footprint may have already. */
static void add_part(struct footprint *footprint, const struct lineage *lineage,
                     struct grants_draft *draft)
{
    const struct document *stream = lineage->each[0].document;
    size_t index = 0;
    while (index < footprint->count && footprint->parts[index].stream->id != stream->id)
        index++;
    if (index == footprint->count) {
        footprint->parts =
            memory_resize(footprint->parts, ++footprint->count, sizeof *footprint->parts);
        footprint->parts[index] = (struct footprint_part){.stream = document_retain(stream)};
    }
    struct grants *known = footprint->parts[index].readings;
    if (known)
        add_grants(lineage, 0, known, draft);
    footprint->parts[index].readings = grants_make(draft);
    grants_release(known);
}

void footprint_add(struct footprint *footprint, const struct snapshot *snapshot,
                   const struct document *stream, const struct grants *readings)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        struct lineage lineage;
        struct grants_draft draft = {0};
        lineage_trace(&lineage, snapshot, streams->documents[i]);
        for (size_t j = 0; j < lineage.count; j++)
            if (lineage.each[j].stream.id == stream->id)
                add_grants(&lineage, j, readings, &draft);
        if (draft.count > 0)
            add_part(footprint, &lineage, &draft);
    }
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
