#include "contract/personal/descent.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/stream.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME_SIZE 24

static const struct key descent_keys[] = {
    {"computed", KEY_BOOL, false},
    {"personal", KEY_BOOL, false},
    {"sealed", KEY_BOOL, false},
    {"parents", KEY_LIST, true},
    {0},
};

static const struct key parent_keys[] = {
    {"id", KEY_NUMBER, true},
    {"name", KEY_TEXT, true},
    {"party", KEY_NUMBER, true},
    {"key", KEY_TEXT, false},
    {0},
};

static void free_descent(void *spec)
{
    struct descent *descent = spec;
    json_decref(descent->stored);
    free(descent->parents);
    free(descent);
}

static void *parse_descent(json_t *body, struct error *err)
{
    struct descent *descent = memory_new(1, sizeof *descent);
    descent->stored = json_deep_copy(body);
    descent->is_computed = json_is_true(keys_get(body, "computed"));
    descent->was_personal = json_is_true(keys_get(body, "personal"));
    descent->is_sealed = json_is_true(keys_get(body, "sealed"));
    const json_t *parents = keys_get(descent->stored, "parents");
    descent->count = json_array_size(parents);
    descent->parents = memory_new(descent->count, sizeof *descent->parents);
    for (size_t i = 0; i < descent->count; i++) {
        json_t *item = json_array_get(parents, i);
        if (keys_check(item, parent_keys, err) < 0) {
            free_descent(descent);
            return NULL;
        }
        descent->parents[i] = (struct parent){
            (uint64_t)json_integer_value(keys_get(item, "id")), keys_get_text(item, "name"),
            (uint64_t)json_integer_value(keys_get(item, "party")), keys_get_text(item, "key")};
    }
    return descent;
}

const struct kind descent_kind = {
    .name = "descent",
    .plural = "descents",
    .internal = true,
    .keys = descent_keys,
    .parse = parse_descent,
    .free = free_descent,
    .follow = heritage_follow,
};

static const char *make_name(char name[NAME_SIZE], uint64_t stream)
{
    snprintf(name, NAME_SIZE, "%" PRIu64, stream);
    return name;
}

const struct descent *descent_find(const struct snapshot *snapshot, uint64_t stream)
{
    char name[NAME_SIZE];
    const struct document *found = snapshot_find(snapshot, &descent_kind, make_name(name, stream));
    return found ? found->spec : NULL;
}

bool descent_is_computed(const struct snapshot *snapshot, uint64_t stream)
{
    const struct descent *descent = descent_find(snapshot, stream);
    return descent && descent->is_computed;
}

bool parent_equals(const struct parent *a, const struct parent *b)
{
    return a->id == b->id && strcmp(a->key ? a->key : "", b->key ? b->key : "") == 0;
}

static bool has_parent(const struct descent *descent, const struct parent *parent)
{
    for (size_t i = 0; descent && i < descent->count; i++)
        if (parent_equals(&descent->parents[i], parent))
            return true;
    return false;
}

/* Sets one flag, and adds those of the parents that it lacks. */
static int extend(struct change *change, uint64_t stream, const char *flag, bool value,
                  const struct parent *parents, size_t count, struct error *err)
{
    const struct descent *descent = descent_find(change_snapshot(change), stream);
    json_t *body = descent ? json_deep_copy(descent->stored) : json_pack("{s[]}", "parents");
    json_object_set_new(body, flag, json_boolean(value));
    for (const struct parent *each = parents; each < parents + count; each++)
        if (!has_parent(descent, each))
            json_array_append_new(keys_get(body, "parents"),
                                  json_pack("{sIsssIss*}", "id", (json_int_t)each->id, "name",
                                            each->name, "party", (json_int_t)each->owner, "key",
                                            each->key));
    char name[NAME_SIZE];
    return change_write(change, &descent_kind, make_name(name, stream), 0, body, err);
}

int descent_add(struct change *change, uint64_t stream, const struct parent *parent,
                struct error *err)
{
    if (has_parent(descent_find(change_snapshot(change), stream), parent))
        return 0;
    return extend(change, stream, "computed", true, parent, 1, err) < 0 ? -1 : 1;
}

int descent_begin(struct change *change, uint64_t stream, struct error *err)
{
    if (descent_is_computed(change_snapshot(change), stream))
        return 0;
    return extend(change, stream, "computed", true, &(struct parent){0}, 0, err);
}

int descent_seal(struct change *change, uint64_t stream, struct error *err)
{
    const struct descent *descent = descent_find(change_snapshot(change), stream);
    if (descent && descent->is_sealed)
        return 0;
    return extend(change, stream, "sealed", true, &(struct parent){0}, 0, err) < 0 ? -1 : 1;
}

int descent_remember(struct change *change, const struct document *stream,
                     const struct parent *origins, size_t count, struct error *err)
{
    return extend(change, stream->id, "personal", stream_is_personal(stream), origins, count, err);
}

int descent_sweep(struct change *change, const struct map *wanted, struct error *err)
{
    const struct shelf *descents = snapshot_shelf(change_snapshot(change), &descent_kind);
    for (size_t i = descents->count; i-- > 0;) {
        uint64_t stream = strtoull(descents->documents[i]->name, NULL, 10);
        if (!map_find(wanted, MAP_KEY(stream)) &&
            change_delete(change, descents->documents[i], err) < 0)
            return -1;
    }
    return 0;
}
