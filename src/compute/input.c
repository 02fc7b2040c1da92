#include "compute/input.h"

#include "access/party.h"
#include "access/policy/judge.h"
#include "access/rights.h"
#include "access/share.h"
#include "contract/origin.h"
#include "contract/personal/footprint.h"

static int refuse_ended(const struct share *share, struct error *err)
{
    return error_set(err, ERROR_FORBIDDEN, "input: the contract \"%s\" has ended or is not agreed",
                     share->contract);
}

static int find_shared(const struct snapshot *snapshot, const struct document *document,
                       struct input *input, struct error *err)
{
    const struct share *share = document->spec;
    const struct document *stream =
        share->view ? snapshot_find(snapshot, &stream_kind, share->view->stream_name) : NULL;
    if (!stream || stream->id != share->view->stream)
        return refuse_ended(share, err);
    *input = (struct input){stream, document,
                            snapshot_find(snapshot, &contract_kind, share->contract), share->view};
    return 0;
}

int input_find(const struct snapshot *snapshot, uint64_t party, const char *name,
               struct input *input, struct error *err)
{
    *input = (struct input){0};
    const struct document *stream = snapshot_find(snapshot, &stream_kind, name);
    const struct document *share = snapshot_find(snapshot, &share_kind, name);
    if (stream && rights_may_see(party, stream)) {
        input->stream = stream;
        return 0;
    }
    if (share && ((const struct share *)share->spec)->consumer == party)
        return find_shared(snapshot, share, input, err);
    return error_set(err, ERROR_INVALID,
                     "input: its owner has no stream \"%.100s\": declare it, send it a reading, or "
                     "apply what writes it",
                     name);
}

static int check_contract(const struct input *input, uint64_t party, int64_t now, struct error *err)
{
    const struct share *share = input->share->spec;
    const struct contract *contract = input->contract->spec;
    const char *lack = NULL;
    if (now >= share->ends)
        return refuse_ended(share, err);
    if (!contract->agreed->terms.allows_derivation)
        lack = "does not allow derivation: ask its provider to amend \"rights\"";
    else if (input->view->resolution != TIER_RAW)
        lack = "shows no single readings: ask its provider to amend \"resolution\" to raw";
    else if (!share_view_for(input->share, party, now))
        lack = share->is_suspended ? "is suspended: nothing can be read until it is resumed"
                                   : "has not started: nothing can be read until then";
    return lack ? error_set(err, ERROR_FORBIDDEN, "input: the contract \"%s\" %s", share->contract,
                            lack)
                : 0;
}

/* As a query of the party's, from no known address. */
static int check_policies(const struct snapshot *snapshot, uint64_t party,
                          const struct input *input, int64_t now, struct error *err)
{
    if (!policy_watches(snapshot, ACTION_QUERY))
        return 0;
    const struct document *reader = snapshot_find_id(snapshot, &party_kind, party);
    const struct document *resource = input->contract ? input->contract : input->stream;
    struct access access = {
        .party = party,
        .who = reader ? reader->name : NULL,
        .action = ACTION_QUERY,
        .kind = resource->kind->name,
        .name = slice_of(resource->name),
        .stream = input->contract ? input->stream->name : NULL,
        .owner = resource->owner,
    };
    const struct document *denier = policy_judge(snapshot, &access, now).denier;
    if (!denier)
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "input: the policy \"%s\" denies \"query\" on %s/%s, and so computing on it",
                     denier->name, access.kind, resource->name);
}

int input_check(const struct snapshot *snapshot, uint64_t party, const struct input *input,
                int64_t now, struct error *err)
{
    if (input->share && check_contract(input, party, now, err) < 0)
        return -1;
    if (origin_check_deriving(snapshot, input->stream, err) < 0)
        return error_prefix(err, "input");
    return check_policies(snapshot, party, input, now, err);
}

int input_check_mixing(const struct snapshot *snapshot, const struct input *input,
                       struct error *err)
{
    if (!stream_is_personal(input->stream) && !footprint_is_inherited(snapshot, input->stream))
        return 0;
    return error_set(err, ERROR_CONFLICT,
                     "input: \"%s\" is personal, and computing across devices would put one "
                     "person's values into another's readings, beyond consent and erasure",
                     (input->share ? input->share : input->stream)->name);
}

struct input_shape input_shape(const struct input *input, struct lake *lake)
{
    if (input->view)
        return (struct input_shape){schema_retain(input->view->schema), false};
    const struct document *stream = input->stream;
    const struct stream_spec *spec = stream->spec;
    struct lake_snapshot table = {0};
    bool has_table = lake_snapshot_from(lake, stream->name, stream->id, UINT64_MAX, &table);
    struct input_shape shape = {has_table ? schema_retain(table.schema) : stream_spec_schema(spec),
                                spec->infers_fields};
    lake_snapshot_free(&table);
    return shape;
}
