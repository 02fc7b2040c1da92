#include "contract/origin.h"

#include "access/rights.h"
#include "access/share.h"

static const char *origin_of(const struct document *stream)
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

int origin_check_sharing(const struct snapshot *snapshot, const struct document *stream,
                         struct error *err)
{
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

int origin_check_stream(const struct snapshot *snapshot, const struct document *stream,
                        struct error *err)
{
    const char *origin = origin_of(stream);
    const char *before = origin_of(snapshot_find(snapshot, &stream_kind, stream->name));
    if (before && (!origin || strcmp(origin, before) != 0))
        return error_set(err, ERROR_CONFLICT,
                         "its readings came under \"%s\", so that must stay its \"origin\"",
                         before);
    if (origin && !before && !find_terms(snapshot, stream))
        return error_set(err, ERROR_INVALID,
                         "origin: the stream's owner is the consumer of no agreed contract "
                         "\"%.100s\"",
                         origin);
    const struct stream_spec *spec = stream->spec;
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
