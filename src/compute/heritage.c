/* What a computed stream takes over from its inputs, in the same change as whatever brings them
 * together: its descent, which makes it personal if they are, and its `origin`. */
#include "access/party.h"
#include "access/share.h"
#include "compute/computation.h"
#include "compute/input.h"
#include "contract/origin.h"
#include "contract/personal/lineage.h"

struct passage {
    struct change *change;
    const struct snapshot *before, *after;
    bool has_grown;  /* a descent has */
    bool has_marked; /* a stream has got an `origin` */
};

typedef int input_step(struct passage *passage, const struct document *document,
                       const struct input *input, struct error *err);

static bool is_being_applied(const struct passage *passage, const struct document *document)
{
    return snapshot_find(passage->before, document->kind, document->name) != document;
}

/* Of the computations that write a stream. An input that is gone gives nothing. */
static int each_input(struct passage *passage, input_step *step, struct error *err)
{
    struct computation_walk walk = {0};
    for (const struct document *document; (document = computation_next(passage->after, &walk));) {
        const struct computation *computation = computation_of(document);
        for (size_t i = 0; computation->type && i < computation->input_count; i++) {
            struct input input;
            if (input_find(passage->after, document->owner, computation->inputs[i], &input,
                           &(struct error){0}) < 0 ||
                step(passage, document, &input, err) == 0)
                continue;
            return is_being_applied(passage, document)
                       ? -1
                       : error_prefix(err, "the %s \"%s\"", document->kind->name, document->name);
        }
    }
    return 0;
}

/* An amendment can put another stream behind a contract's table. */
static int check_no_cycle(const struct passage *passage, const struct document *output,
                          const struct input *input, struct error *err)
{
    struct lineage lineage;
    lineage_trace(&lineage, passage->after, input->stream);
    if (!lineage_has(&lineage, output->id))
        return 0;
    return error_set(err, ERROR_CONFLICT,
                     "that would be a cycle, in which it is computed from its own readings");
}

static int note_parent(struct passage *passage, const struct document *document,
                       const struct input *input, struct error *err)
{
    const struct document *output = computation_output(passage->after, document);
    const struct contract *contract = input->contract ? input->contract->spec : NULL;
    struct parent parent = {input->stream->id, input->stream->name, input->stream->owner,
                            contract ? contract->key : NULL};
    int added = descent_add(passage->change, output->id, &parent, err);
    if (added <= 0)
        return added;
    passage->has_grown = true;
    return is_being_applied(passage, document) ? 0 : check_no_cycle(passage, output, input, err);
}

static int pass_origin(struct passage *passage, const struct document *document,
                       const struct input *input, struct error *err)
{
    const char *origin = input->contract ? input->contract->name : origin_of(input->stream);
    const struct document *output = computation_output(passage->after, document);
    if (!origin)
        return 0;
    passage->has_marked |= !origin_of(output);
    return origin_impose(passage->change, output, origin, err);
}

static int pass_origins(struct passage *passage, struct error *err)
{
    do {
        passage->has_marked = false;
        if (each_input(passage, pass_origin, err) < 0)
            return -1;
    } while (passage->has_marked);
    return 0;
}

/* No party may keep another from making a stream personal: its computation stands still instead. */
static int check_mixing(struct passage *passage, const struct document *document,
                        const struct input *input, struct error *err)
{
    bool is_own =
        !input->share && input->stream->owner == document->owner && !origin_of(input->stream);
    if (!computation_of(document)->mixes_devices ||
        !(is_own || is_being_applied(passage, document)))
        return 0;
    return input_check_mixing(passage->after, input, err);
}

/* Consent and erasure find an output by the device and time of its cause. */
static int check_identity(const struct document *stream, struct error *err)
{
    const struct stream_spec *spec = stream->spec;
    if (!spec->device_from && !spec->time_from)
        return 0;
    return error_set(err, ERROR_CONFLICT,
                     "the stream \"%s\" is computed, so its readings keep the device and time of "
                     "their causes: leave out \"device\" and \"time.from\"",
                     stream->name);
}

static bool is_cut(const struct snapshot *snapshot, const struct document *stream)
{
    struct lineage lineage;
    lineage_trace(&lineage, snapshot, stream);
    return lineage.is_cut;
}

/* Also if it is not personal, for it can become so at any time. */
static int check_reach(const struct passage *passage, const struct document *stream,
                       const struct document *was, struct error *err)
{
    if (!is_cut(passage->after, stream) || (was && is_cut(passage->before, was)))
        return 0;
    return error_set(err, ERROR_TOO_LARGE,
                     "a computed stream comes from fewer than %d others, present and past, and "
                     "through at most %d contracts in a row",
                     LINEAGE_ANCESTORS_MAX, LINEAGE_CONTRACTS_MAX);
}

/* One that is applied again without the `origin` that the hub gave it gets that back. */
static int keep_computed(struct passage *passage, const struct document *stream, struct error *err)
{
    const struct document *was = snapshot_find(passage->before, &stream_kind, stream->name);
    if (check_identity(stream, err) < 0 ||
        (passage->has_grown && check_reach(passage, stream, was, err) < 0))
        return -1;
    return origin_of(was) ? origin_impose(passage->change, stream, origin_of(was), err) : 0;
}

static int keep_all_computed(struct passage *passage, struct error *err)
{
    const struct shelf *streams = snapshot_shelf(passage->after, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        if (descent_is_computed(passage->after, streams->documents[i]->id) &&
            keep_computed(passage, streams->documents[i], err) < 0)
            return -1;
    return 0;
}

static bool bears_on_heritage(const struct snapshot *before, const struct snapshot *after)
{
    bool differs = snapshot_differs(before, after, &stream_kind) ||
                   snapshot_differs(before, after, &share_kind);
    for (const struct kind *const *kind = computation_kinds; *kind; kind++)
        differs |= snapshot_differs(before, after, *kind);
    return differs;
}

int heritage_follow(struct change *change, const struct snapshot *before, struct error *err)
{
    struct passage passage = {change, before, .after = change_snapshot(change)};
    bool is_start = snapshot_shelf(before, &party_kind)->count == 0;
    if (is_start || !bears_on_heritage(before, passage.after))
        return 0;
    if (lineage_follow(change, before, err) < 0 || each_input(&passage, note_parent, err) < 0 ||
        keep_all_computed(&passage, err) < 0 || pass_origins(&passage, err) < 0 ||
        (passage.has_grown && origin_check_seals(passage.after, err) < 0))
        return -1;
    return each_input(&passage, check_mixing, err);
}
