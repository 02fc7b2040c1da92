#include "contract/origin.h"

#include "access/rights.h"
#include "access/share.h"
#include "base/clock.h"
#include "contract/personal/lineage.h"

const char *origin_of(const struct document *stream)
{
    return stream ? ((const struct stream_spec *)stream->spec)->origin : NULL;
}

/* What the stream's owner last agreed to as the consumer of its origin; or NULL. */
static const struct contract_terms *find_terms(const struct snapshot *snapshot,
                                               const struct document *stream)
{
    const struct document *found = snapshot_find(snapshot, &contract_kind, origin_of(stream));
    const struct contract *contract = found ? found->spec : NULL;
    bool is_its = contract && contract->agreed && contract->consumer == stream->owner;
    return is_its ? &contract->agreed->terms : NULL;
}

/* What once came under a contract was not sealed then. */
static int check_unsealed(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err)
{
    if (!stream || !descent_is_computed(snapshot, stream->id))
        return 0;
    struct lineage lineage;
    lineage_trace(&lineage, snapshot, stream);
    for (const struct ancestor *each = lineage.each; each < lineage.each + lineage.count; each++) {
        const struct descent *descent = descent_find(snapshot, each->stream.id);
        if (descent && descent->is_sealed && each->contracts == 0)
            return error_set(err, ERROR_FORBIDDEN,
                             "\"%s\" cannot be offered or shared with the reports of the watch "
                             "\"%s\", which tell of content, a contract or a personal stream",
                             stream->name, each->stream.name);
    }
    return 0;
}

static bool is_passed_on(const struct snapshot *snapshot, const struct document *stream)
{
    return ((const struct stream_spec *)stream->spec)->offer ||
           contract_find_live(snapshot, stream->id, clock_now());
}

int origin_check_seals(const struct snapshot *snapshot, struct error *err)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (descent_is_computed(snapshot, stream->id) && is_passed_on(snapshot, stream) &&
            check_unsealed(snapshot, stream, err) < 0)
            return -1;
    }
    return 0;
}

int origin_check_sharing(const struct snapshot *snapshot, const struct document *stream,
                         struct error *err)
{
    /* One that is being applied has no id yet. */
    if (check_unsealed(snapshot, snapshot_find(snapshot, &stream_kind, stream->name), err) < 0)
        return -1;
    if (!origin_of(stream))
        return 0;
    const struct contract_terms *terms = find_terms(snapshot, stream);
    if (terms && terms->allows_reproduction)
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "\"%s\" cannot be offered or shared: the contract that is its \"origin\" does "
                     "not allow reproduction",
                     stream->name);
}

int origin_check_deriving(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err)
{
    if (!origin_of(stream))
        return 0;
    const struct contract_terms *terms = find_terms(snapshot, stream);
    if (terms && terms->allows_derivation)
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "the contract that is the \"origin\" of \"%s\" does not allow derivation",
                     stream->name);
}

int origin_check_stream(const struct snapshot *snapshot, const struct document *stream,
                        struct error *err)
{
    const char *origin = origin_of(stream);
    const struct document *was = snapshot_find(snapshot, &stream_kind, stream->name);
    const char *before = origin_of(was);
    const struct stream_spec *spec = stream->spec;
    /* A computed one is given it again. */
    if (before && !origin && descent_is_computed(snapshot, was->id))
        return spec->offer ? origin_check_sharing(snapshot, was, err) : 0;
    if (before && (!origin || strcmp(origin, before) != 0))
        return error_set(err, ERROR_CONFLICT,
                         "its readings came under \"%s\", so that must stay its \"origin\"",
                         before);
    if (origin && !before && !find_terms(snapshot, stream))
        return error_set(err, ERROR_INVALID,
                         "origin: the stream's owner is the consumer of no agreed contract "
                         "\"%.100s\"",
                         origin);
    return spec->offer ? origin_check_sharing(snapshot, stream, err) : 0;
}

int origin_check_not_table(const struct snapshot *snapshot, const char *name, uint64_t caller,
                           struct error *err)
{
    const struct document *found = snapshot_find(snapshot, &share_kind, name);
    const struct share *share = found ? found->spec : NULL;
    if (!share || (caller != share->consumer && !rights_is_admin(caller)))
        return 0;
    if (!share->allows_reproduction)
        return error_set(err, ERROR_FORBIDDEN,
                         "\"%s\" is a table of the contract \"%s\", which does not allow "
                         "reproduction: ask its provider to amend \"rights\"",
                         name, share->contract);
    return error_set(err, ERROR_FORBIDDEN,
                     "\"%s\" is a contract's table, not a stream: put its readings into a stream "
                     "with \"origin: %s\", and share that",
                     name, share->contract);
}

int origin_mark(struct change *change, const struct document *stream, const char *key,
                json_t *value, struct error *err)
{
    json_t *body = json_loads(stream->body, 0, NULL);
    json_object_set_new(body, key, value);
    struct document *marked = document_new(&stream_kind, stream->name, stream->owner, body, err);
    if (marked)
        marked->id = stream->id;
    int result = marked ? change_amend(change, marked, err) : -1;
    document_release(marked);
    json_decref(body);
    return result;
}

int origin_impose(struct change *change, const struct document *stream, const char *origin,
                  struct error *err)
{
    if (origin_of(stream) && strcmp(origin_of(stream), origin) != 0)
        return error_set(err, ERROR_CONFLICT,
                         "its readings would come under both \"%s\" and \"%s\", and a stream has "
                         "one \"origin\" for good",
                         origin_of(stream), origin);
    if (origin_of(stream))
        return 0;
    const struct snapshot *snapshot = change_snapshot(change);
    struct document *unmarked = document_retain(stream);
    bool is_shared = is_passed_on(snapshot, stream);
    int result = origin_mark(change, unmarked, "origin", json_string(origin), err);
    if (result == 0 && is_shared)
        result = origin_check_sharing(snapshot,
                                      snapshot_find(snapshot, &stream_kind, unmarked->name), err);
    document_release(unmarked);
    return result;
}
