#include "contract/personal/lineage.h"

#include "contract/contract.h"

/* NULL if it has been deleted. */
static const struct document *find_stream(const struct snapshot *snapshot, const char *name,
                                          uint64_t id)
{
    const struct document *stream = snapshot_find(snapshot, &stream_kind, name);
    return stream && stream->id == id ? stream : NULL;
}

/* The streams of its `origin`. One that has been deleted counts only if it was computed. */
static size_t list_origins(const struct snapshot *snapshot, const struct document *stream,
                           struct parent origins[TERMS_STREAMS_MAX])
{
    const char *origin = ((const struct stream_spec *)stream->spec)->origin;
    const struct document *found = origin ? snapshot_find(snapshot, &contract_kind, origin) : NULL;
    const struct contract *contract = found ? found->spec : NULL;
    if (!contract || !contract->agreed || contract->consumer != stream->owner)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < contract->agreed->terms.stream_count; i++) {
        const struct view *view = contract->agreed->streams[i].view;
        if (find_stream(snapshot, view->stream_name, view->stream) ||
            descent_is_computed(snapshot, view->stream))
            origins[count++] =
                (struct parent){view->stream, view->stream_name, contract->provider, contract->key};
    }
    return count;
}

/* Computations can meet again, and those of different times can make a ring. */
static void add_ancestor(struct lineage *lineage, const struct ancestor *ancestor)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->each[i].heir == ancestor->heir &&
            parent_equals(&lineage->each[i].stream, &ancestor->stream))
            return;
    if (lineage->count < LINEAGE_ANCESTORS_MAX && ancestor->contracts <= LINEAGE_CONTRACTS_MAX)
        lineage->each[lineage->count++] = *ancestor;
    else
        lineage->is_cut = true;
}

static void add_parent(struct lineage *lineage, const struct snapshot *snapshot,
                       struct ancestor *child, const struct parent *parent)
{
    const struct document *document = find_stream(snapshot, parent->name, parent->id);
    const struct descent *remains = document ? NULL : descent_find(snapshot, parent->id);
    struct ancestor ancestor = {
        .stream = *parent,
        .document = document,
        .heir = parent->key ? child->branch : child->heir,
        .branch = parent->key ? lineage->count : child->branch,
        .contracts = child->contracts + (parent->key != NULL),
        .is_personal = document ? stream_is_personal(document) : remains && remains->was_personal,
    };
    if (!parent->key)
        ancestor.stream.key = child->stream.key;
    child->inherits |= ancestor.is_personal && parent->id != child->stream.id;
    add_ancestor(lineage, &ancestor);
}

/* The one place that knows how a stream can be derived. */
static void add_parents(struct lineage *lineage, const struct snapshot *snapshot,
                        struct ancestor *child)
{
    struct parent origins[TERMS_STREAMS_MAX];
    size_t count = child->document ? list_origins(snapshot, child->document, origins) : 0;
    for (size_t i = 0; i < count; i++)
        add_parent(lineage, snapshot, child, &origins[i]);
    const struct descent *descent = descent_find(snapshot, child->stream.id);
    for (size_t i = 0; descent && i < descent->count; i++)
        add_parent(lineage, snapshot, child, &descent->parents[i]);
}

void lineage_trace(struct lineage *lineage, const struct snapshot *snapshot,
                   const struct document *stream)
{
    lineage->each[0] = (struct ancestor){{stream->id, stream->name, stream->owner, NULL},
                                         stream,
                                         .is_personal = stream_is_personal(stream)};
    lineage->count = 1;
    lineage->is_cut = false;
    for (size_t i = 0; i < lineage->count; i++)
        add_parents(lineage, snapshot, &lineage->each[i]);
}

bool lineage_has(const struct lineage *lineage, uint64_t stream)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->each[i].stream.id == stream)
            return true;
    return false;
}

static int remember_deleted(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct shelf *streams = snapshot_shelf(before, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        struct parent origins[TERMS_STREAMS_MAX];
        if (!find_stream(change_snapshot(change), stream->name, stream->id) &&
            descent_remember(change, stream, origins, list_origins(before, stream, origins), err) <
                0)
            return -1;
    }
    return 0;
}

static int forget_unneeded(struct change *change, struct error *err)
{
    const struct snapshot *snapshot = change_snapshot(change);
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    struct map wanted = {0};
    for (size_t i = 0; i < streams->count; i++) {
        struct lineage lineage;
        lineage_trace(&lineage, snapshot, streams->documents[i]);
        for (size_t j = 0; j < lineage.count; j++)
            if (!map_find(&wanted, MAP_KEY(lineage.each[j].stream.id)))
                map_add(&wanted, MAP_KEY(lineage.each[j].stream.id), 1);
    }
    int result = descent_sweep(change, &wanted, err);
    map_clear(&wanted);
    return result;
}

int lineage_follow(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    if (!snapshot_differs(before, after, &stream_kind) ||
        snapshot_shelf(after, &descent_kind)->count == 0)
        return 0;
    if (remember_deleted(change, before, err) < 0)
        return -1;
    return snapshot_differs(before, after, &descent_kind) ? forget_unneeded(change, err) : 0;
}
