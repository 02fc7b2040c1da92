#include "compute/computation.h"

#include "base/map.h"
#include "base/memory.h"
#include "catalog/catalog.h"
#include "compute/input.h"
#include "compute/outlet.h"
#include "refine/stream.h"

const struct kind *const computation_kinds[] = {&model_kind, &process_kind, &rule_kind, NULL};

/* A list of the key's one text, or its list of them; NULL if it is absent. */
static int get_texts(const json_t *body, const char *key, json_t **list, struct error *err)
{
    json_t *value = keys_get(body, key);
    *list = json_is_string(value) ? json_pack("[O]", value) : json_incref(value);
    for (size_t i = 0; i < json_array_size(*list); i++)
        if (!json_is_string(json_array_get(*list, i)))
            return error_set(err, ERROR_INVALID, "\"%s\" must be text, or a list of texts", key);
    return 0;
}

static int add_inputs(struct computation *computation, const json_t *names, struct error *err)
{
    if (json_array_size(names) == 0 || json_array_size(names) > COMPUTATION_INPUTS_MAX)
        return error_set(err, ERROR_INVALID, "\"input\" must name 1 to %d streams",
                         COMPUTATION_INPUTS_MAX);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        for (size_t j = 0; j < i; j++)
            if (strcmp(computation->inputs[j], name) == 0)
                return error_set(err, ERROR_INVALID, "\"input\" has \"%.100s\" twice", name);
        computation->inputs[computation->input_count++] = memory_copy_text(name);
    }
    return 0;
}

int computation_parse(struct computation *computation, const json_t *body, struct error *err)
{
    json_t *names = NULL;
    bool is_parsed = get_texts(body, "input", &names, err) == 0 &&
                     (!names || add_inputs(computation, names, err) == 0) &&
                     get_texts(body, "notify", &computation->notify, err) == 0;
    json_decref(names);
    return is_parsed ? 0 : -1;
}

void computation_clear(struct computation *computation)
{
    for (size_t i = 0; i < computation->input_count; i++)
        free(computation->inputs[i]);
    json_decref(computation->notify);
    json_decref(computation->fields);
}

const struct document *computation_find(const struct snapshot *snapshot, const char *name)
{
    const struct document *found = NULL;
    for (const struct kind *const *kind = computation_kinds; !found && *kind; kind++)
        found = snapshot_find(snapshot, *kind, name);
    return found;
}

const struct document *computation_output(const struct snapshot *snapshot,
                                          const struct document *document)
{
    return computation_of(document)->type ? snapshot_find(snapshot, &stream_kind, document->name)
                                          : NULL;
}

const struct document *computation_next(const struct snapshot *snapshot,
                                        struct computation_walk *walk)
{
    for (; computation_kinds[walk->kind]; walk->kind++, walk->index = 0) {
        const struct shelf *shelf = snapshot_shelf(snapshot, computation_kinds[walk->kind]);
        if (walk->index < shelf->count)
            return shelf->documents[walk->index++];
    }
    return NULL;
}

static int check_count(const struct snapshot *snapshot, const struct document *document,
                       struct error *err)
{
    size_t all = 0;
    size_t owned = 0;
    struct computation_walk walk = {0};
    for (const struct document *other; (other = computation_next(snapshot, &walk));) {
        if (strcmp(other->name, document->name) == 0)
            return 0;
        all++;
        owned += other->owner == document->owner;
    }
    if (all < COMPUTATIONS_MAX && owned < COMPUTATIONS_PER_PARTY_MAX)
        return 0;
    return error_set(err, ERROR_TOO_LARGE,
                     "a party has at most %d processes, rules and models, and a hub %d",
                     COMPUTATIONS_PER_PARTY_MAX, COMPUTATIONS_MAX);
}

/* Whether what `reader` reads comes, at any remove, from the stream `name`. */
static bool is_fed_by(const struct snapshot *snapshot, const struct document *reader,
                      const char *name, struct map *seen)
{
    if (map_find(seen, slice_of(reader->name)))
        return false;
    map_add(seen, slice_of(reader->name), 1);
    const struct computation *computation = computation_of(reader);
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        const char *source = computation->inputs[i];
        if (input_find(snapshot, reader->owner, source, &input, &(struct error){0}) == 0)
            source = input.stream->name;
        const struct document *writer = computation_find(snapshot, source);
        if (strcmp(source, name) == 0 || (writer && is_fed_by(snapshot, writer, name, seen)))
            return true;
    }
    return false;
}

static int check_inputs(const struct snapshot *snapshot, const struct document *document,
                        struct error *err)
{
    const struct computation *computation = computation_of(document);
    for (size_t i = 0; i < computation->input_count; i++)
        if (input_find(snapshot, document->owner, computation->inputs[i], &(struct input){0}, err) <
            0)
            return -1;
    return 0;
}

int computation_admit(const struct snapshot *snapshot, const struct document *document,
                      struct error *err)
{
    struct map seen = {0};
    bool is_cycle = is_fed_by(snapshot, document, document->name, &seen);
    map_clear(&seen);
    if (outlet_check_name(snapshot, document, computation_output(snapshot, document), err) < 0 ||
        check_count(snapshot, document, err) < 0)
        return -1;
    if (is_cycle)
        return error_set(err, ERROR_INVALID,
                         "input: that would be a cycle, in which it reads what comes of its own "
                         "outputs");
    return check_inputs(snapshot, document, err);
}

static int keep_inputs(const struct snapshot *before, const struct snapshot *after,
                       const struct document *document, struct error *err)
{
    const struct computation *computation = computation_of(document);
    for (size_t i = 0; i < computation->input_count; i++) {
        const struct document *was = snapshot_find(before, &stream_kind, computation->inputs[i]);
        if (was && was->owner == document->owner && !snapshot_find(after, &stream_kind, was->name))
            return error_set(err, ERROR_CONFLICT,
                             "it is an input of the %s \"%s\": delete that first",
                             document->kind->name, document->name);
    }
    return 0;
}

int computation_follow(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    struct computation_walk walk = {0};
    for (const struct document *document; (document = computation_next(after, &walk));) {
        const struct computation *computation = computation_of(document);
        if (computation->type &&
            (outlet_keep(change, before, document, computation->fields, err) < 0 ||
             keep_inputs(before, after, document, err) < 0))
            return -1;
    }
    return 0;
}
