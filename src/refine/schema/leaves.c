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
    const char *dot = strrchr(leaf->name, '.');
    return spells(leaf->name, name) || (dot && spells(dot + 1, name));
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
    if (leaves->unions_are_wrapped && shape->is_wrapped && !shape->type_name)
        return "it may be of several types";
    if (path.length > STREAM_PATH_MAX)
        return "its path is too long";
    return !is_object(shape) && map_find(&leaves->paths, path) ? "another value has its path"
                                                               : NULL;
}

static void gather(struct leaves *leaves, struct buffer *path, struct leaf place)
{
    const struct shape *shape = place.shape;
    if (leaves->unions_are_wrapped && shape->is_wrapped && shape->type_name)
        buffer_printf(path, ".%s", shape->type_name);
    leaves->has_union |= shape->is_wrapped;
    const char *reason = obstacle(leaves, shape, buffer_slice(path));
    if (reason) {
        leaves_omit(leaves, buffer_text(path), reason);
        return;
    }
    if (shape->remark)
        leaves_note(leaves, buffer_text(path), "%s", shape->remark);
    if (shape->unchecked)
        leaves_note(leaves, buffer_text(path), "\"%s\" is not checked", shape->unchecked);
    place.is_optional |= shape->may_be_null && shape->kind != SHAPE_ANY;
    if (!is_object(shape) && path->length > 0) {
        leaves->has_date |= is_called(&place, "date");
        place.name = shapes_keep_text(leaves->shapes, slice_of(place.name));
        *(struct leaf *)map_add(&leaves->paths, buffer_slice(path), sizeof place) = place;
        return;
    }
    size_t length = path->length;
    for (struct shape **member = map_first(&shape->members); member; member = map_next(member)) {
        path->length = length;
        buffer_printf(path, "%s%s", length ? "." : "", map_key(member).data);
        char *name = memory_printf("%s%s%s", place.name, length ? "." : "", map_key(member).data);
        gather(leaves, path,
               (struct leaf){*member, name,
                             .is_optional = place.is_optional || !(*member)->is_required,
                             .is_nested = length > 0});
        free(name);
    }
}

void leaves_gather(struct leaves *leaves, const struct shape *message)
{
    /* The hub takes each item of an array for a reading, and a bare value for the field `value`. */
    if (message->item && is_object(message->item))
        message = message->item;
    const char *name = message->kind >= SHAPE_FLOAT && message->kind <= SHAPE_TIME ? "value" : "";
    struct buffer path = {0};
    buffer_append_text(&path, name);
    leaves->are_complete = true;
    gather(leaves, &path, (struct leaf){.shape = message, .name = name});
    buffer_free(&path);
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
        (is_typed || !leaf->is_nested || !is_called(leaf, "time")))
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
static const char *choose(const struct leaves *leaves, const char *key, const char *fallback,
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
        return map_key(best).data;
    if (rival)
        leaves_note(leaves, "", "the %s could be %s or %s: add \"%s: PATH\" to choose", key,
                    map_key(best).data, map_key(rival).data, key);
    else
        leaves_note(leaves, "",
                    "no required key is plainly the %s, so %s: add \"%s: PATH\" to name one", key,
                    fallback, key);
    return NULL;
}

const char *leaves_choose_time(const struct leaves *leaves)
{
    const char *path = choose(leaves, "time", "it is the time of arrival", time_rank);
    if (path && !is_called_any(map_find(&leaves->paths, slice_of(path)), time_names))
        leaves_note(leaves, path, "it is taken for the reading's time, as the only required one");
    return path;
}

const char *leaves_choose_device(const struct leaves *leaves)
{
    return choose(leaves, "device", "it comes from the topic", device_rank);
}
