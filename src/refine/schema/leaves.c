#include "refine/schema/leaves.h"

#include "base/memory.h"
#include "base/text.h"
#include "refine/stream.h"

#include <ctype.h>
#include <stdarg.h>

/* Without letter case or punctuation. */
static const char *const time_names[] = {"ts",       "timestamp", "time", "tst",
                                         "datetime", "epoch",     NULL};
/* Best first. A bare "id" is as often a message's as a device's. */
static const char *const device_names[] = {"device",   "deviceid",     "devid",      "deveui",
                                           "sensorid", "meterid",      "nodeid",     "stationid",
                                           "serial",   "serialnumber", "devicename", NULL};

void leaves_note(const struct leaves *leaves, const char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *words = json_vsprintf(format, arguments);
    va_end(arguments);
    struct slice shown = text_shorten(slice_of(path), STREAM_PATH_MAX);
    if (words)
        json_array_append_new(leaves->notes,
                              json_sprintf("%.*s%s%s", SLICE_ARGS(shown), *path ? ": " : "",
                                           json_string_value(words)));
    json_decref(words);
}

void leaves_omit(struct leaves *leaves, const char *path, const char *reason)
{
    leaves->are_complete = false;
    leaves_note(leaves, path, "not declared, because %s", reason);
}

/* Whether they are the same but for letter case and punctuation. `name` has neither. */
static bool spells(const char *text, const char *name)
{
    for (; *text; text++)
        if (!ispunct((uint8_t)*text) && tolower((uint8_t)*text) != *name++)
            return false;
    return !*name;
}

/* By its last key, as in meta.deviceId, or by all, as in device.id. */
static bool is_called(const struct leaf *leaf, const char *name)
{
    const char *path = map_key(leaf).data;
    const char *dot = strrchr(path, '.');
    return spells(path, name) || (dot && spells(dot + 1, name));
}

static bool is_object(const struct shape *shape)
{
    return (shape->kind == SHAPE_OBJECT || shape->kind == SHAPE_ANY) &&
           map_count(&shape->members) > 0;
}

static const char *obstacle(const struct leaves *leaves, const struct shape *shape,
                            struct slice path)
{
    if (shape->kind == SHAPE_UNFIT)
        return shape->remark;
    if (shape->kind == SHAPE_LIST)
        return "it is an array";
    if (shape->kind == SHAPE_OBJECT && !is_object(shape))
        return "its keys are not named";
    if (shape->kind == SHAPE_NONE)
        return "it never has a value";
    if (path.length > STREAM_PATH_MAX)
        return "its path is too long";
    return !is_object(shape) && map_find(&leaves->paths, path) ? "another value has its path"
                                                               : NULL;
}

static void add_leaf(struct leaves *leaves, struct slice path, struct leaf place)
{
    struct leaf *leaf = map_add(&leaves->paths, path, sizeof *leaf);
    *leaf = place;
    leaf->wrapped_path = shapes_keep_text(leaves->shapes, slice_of(place.wrapped_path));
    leaves->has_date |= is_called(leaf, "date");
}

static void gather(struct leaves *leaves, const char *path, struct leaf place);

static void gather_members(struct leaves *leaves, const char *path, struct leaf place)
{
    const char *dot = *path ? "." : "";
    for (struct shape **each = map_first(&place.shape->members); each; each = map_next(each)) {
        const struct shape *member = *each;
        const char *key = map_key(each).data;
        bool is_wrapped = member->is_wrapped && member->type_name;
        char *inner = memory_printf("%s%s%s", path, dot, key);
        char *wrapped = memory_printf("%s%s%s%s%s", place.wrapped_path, dot, key,
                                      is_wrapped ? "." : "", is_wrapped ? member->type_name : "");
        gather(
            leaves, inner,
            (struct leaf){member, wrapped, place.is_optional || !member->is_required, *path != 0});
        free(wrapped);
        free(inner);
    }
}

static void gather(struct leaves *leaves, const char *path, struct leaf place)
{
    const struct shape *shape = place.shape;
    const char *reason = obstacle(leaves, shape, slice_of(path));
    if (reason) {
        leaves_omit(leaves, path, reason);
        return;
    }
    if (shape->remark)
        leaves_note(leaves, path, "%s", shape->remark);
    if (shape->unchecked)
        leaves_note(leaves, path, "\"%s\" is not checked", shape->unchecked);
    place.is_optional |= shape->may_be_null && shape->kind != SHAPE_ANY;
    if (is_object(shape))
        gather_members(leaves, path, place);
    else if (*path)
        add_leaf(leaves, slice_of(path), place);
}

json_t *leaves_source(const struct leaf *leaf)
{
    const char *path = map_key(leaf).data;
    bool differs = strcmp(path, leaf->wrapped_path) != 0;
    return differs && strlen(leaf->wrapped_path) <= STREAM_PATH_MAX
               ? json_pack("[ss]", path, leaf->wrapped_path)
               : json_string(path);
}

void leaves_gather(struct leaves *leaves, const struct shape *message)
{
    /* The hub takes each item of an array for a reading, and a bare value for the field `value`. */
    if (message->item && is_object(message->item))
        message = message->item;
    bool is_bare = message->kind >= SHAPE_FLOAT && message->kind <= SHAPE_TIME;
    const char *path = is_bare ? "value" : "";
    leaves->are_complete = true;
    gather(leaves, path, (struct leaf){.shape = message, .wrapped_path = path});
}

static bool is_called_any(const struct leaf *leaf, const char *const *names)
{
    while (*names && !is_called(leaf, *names))
        names++;
    return *names != NULL;
}

/* How surely it is the reading's time; zero if it is not. A name counts for more than a type, which
 * the time of an installation or of a last service has too. */
static int time_rank(const struct leaves *leaves, const struct leaf *leaf)
{
    const struct shape *shape = leaf->shape;
    bool is_typed = shape->kind == SHAPE_TIME;
    if (shape->kind == SHAPE_BOOL || shape->values || shape->is_part_of_time ||
        (!is_typed && is_called(leaf, "time") && leaves->has_date))
        return 0;
    if (is_called_any(leaf, time_names) &&
        (!leaf->is_nested || (!leaf->is_optional && (is_typed || !is_called(leaf, "time")))))
        return 2 + 2 * !leaf->is_nested + is_typed;
    return is_typed && !leaf->is_optional;
}

static int device_rank(const struct leaves *leaves, const struct leaf *leaf)
{
    (void)leaves;
    enum shape_kind kind = leaf->shape->kind;
    if (kind == SHAPE_BOOL || kind == SHAPE_TIME || leaf->is_optional)
        return 0;
    for (size_t i = 0; device_names[i]; i++)
        if (is_called(leaf, device_names[i]))
            return (int)(COUNT_OF(device_names) * (1 + !leaf->is_nested) - i);
    return 0;
}

/* The one of the highest rank. */
static const struct leaf *choose(const struct leaves *leaves, const char *key, const char *fallback,
                                 int (*rank_of)(const struct leaves *, const struct leaf *))
{
    const struct leaf *best = NULL;
    const struct leaf *rival = NULL;
    int best_rank = 0;
    for (const struct leaf *leaf = map_first(&leaves->paths); leaf; leaf = map_next(leaf)) {
        int rank = rank_of(leaves, leaf);
        if (rank == 0 || rank < best_rank)
            continue;
        rival = rank == best_rank ? leaf : NULL;
        best = rival ? best : leaf;
        best_rank = rank;
    }
    if (best && !rival)
        return best;
    if (rival)
        leaves_note(leaves, "", "the %s could be %s or %s: add \"%s: PATH\" to choose", key,
                    map_key(best).data, map_key(rival).data, key);
    else
        leaves_note(leaves, "",
                    "no required key is plainly the %s, so %s: add \"%s: PATH\" to name one", key,
                    fallback, key);
    return NULL;
}

const struct leaf *leaves_choose_time(const struct leaves *leaves)
{
    const struct leaf *time = choose(leaves, "time", "it is the time of arrival", time_rank);
    if (time && (time->is_nested || !is_called_any(time, time_names)))
        leaves_note(leaves, map_key(time).data,
                    "it is taken for the reading's time: check that it is");
    return time;
}

const struct leaf *leaves_choose_device(const struct leaves *leaves)
{
    return choose(leaves, "device", "it comes from the topic", device_rank);
}
