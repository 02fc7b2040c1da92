#include "refine/schema/translate.h"

#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "reading/name.h"
#include "refine/field.h"
#include "refine/schema/avro.h"
#include "refine/schema/json_schema.h"
#include "refine/schema/leaves.h"

#include <math.h>

#define EXACT_INTEGER_MAX 0x1p53

struct draft {
    struct leaves leaves;
    const struct leaf *time, *device; /* or NULL */
    json_t *fields;
};

static json_t *number_of(double value)
{
    bool is_whole = fabs(value) < EXACT_INTEGER_MAX && value == trunc(value);
    return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *values_of(const struct shape *shape)
{
    json_t *values = json_array();
    for (size_t i = 0; i < json_array_size(shape->values); i++) {
        json_t *value = json_array_get(shape->values, i);
        if (!json_is_null(value))
            json_array_append_new(values, json_is_real(value) ? number_of(json_real_value(value))
                                                              : json_incref(value));
    }
    return values;
}

/* Leaves out a key that the hub would refuse, such as a unit that it does not know. Takes `value`.
 */
static void offer(const struct draft *draft, const struct leaf *leaf, json_t *field,
                  const char *key, json_t *value)
{
    static const char name[] = "f";
    struct field parsed = {0};
    struct error err;
    json_object_set_new(field, key, value);
    if (field_parse(&parsed, name, field, &err) < 0) {
        json_object_del(field, key);
        leaves_note(&draft->leaves, map_key(leaf).data, "\"%s\" is left out: %s", key,
                    strstr(err.message, ": ") + 2);
    }
    field_free(&parsed);
}

static json_t *make_field(const struct draft *draft, const struct leaf *leaf)
{
    static const char *const types[] = {[SHAPE_FLOAT] = "float",
                                        [SHAPE_INT] = "int",
                                        [SHAPE_BOOL] = "bool",
                                        [SHAPE_TEXT] = "text",
                                        [SHAPE_TIME] = "time"};
    const struct shape *shape = leaf->shape;
    bool is_int = shape->kind == SHAPE_INT;
    bool is_number = is_int || shape->kind == SHAPE_FLOAT;
    json_t *field = json_pack("{ssso}", "type", types[shape->kind], "from", leaves_source(leaf));
    if (shape->unit)
        offer(draft, leaf, field, "unit", json_string(shape->unit));
    if (is_number && isfinite(shape->minimum))
        offer(draft, leaf, field, "min", number_of(is_int ? ceil(shape->minimum) : shape->minimum));
    if (is_number && isfinite(shape->maximum))
        offer(draft, leaf, field, "max",
              number_of(is_int ? floor(shape->maximum) : shape->maximum));
    if (shape->values)
        offer(draft, leaf, field, "values", values_of(shape));
    if (leaf->is_optional)
        json_object_set_new(field, "optional", json_true());
    return field;
}

static bool has_field(const void *fields, const char *name)
{
    return json_object_get(fields, name) != NULL;
}

static bool is_field(const struct draft *draft, const struct leaf *leaf)
{
    return leaf != draft->time && leaf != draft->device;
}

/* Some meters send every number as a string, and their schemas say so. As text, none could be
 * summed. */
static bool may_hide_numbers(const struct draft *draft)
{
    for (const struct leaf *leaf = map_first(&draft->leaves.paths); leaf; leaf = map_next(leaf)) {
        enum shape_kind kind = leaf->shape->kind;
        if (is_field(draft, leaf) && (kind == SHAPE_FLOAT || kind == SHAPE_INT))
            return false;
    }
    return true;
}

static const char *obstacle(const struct draft *draft, const struct shape *shape, bool doubts_text)
{
    if (shape->kind == SHAPE_ANY)
        return "it has no type";
    if (shape->kind == SHAPE_MIXED)
        return "it may be of several types";
    if (doubts_text && shape->kind == SHAPE_TEXT && !shape->values && !shape->is_part_of_time)
        return "the schema has no numbers, so this string may hold one";
    return json_object_size(draft->fields) == STREAM_FIELDS_MAX
               ? "a stream has no room for more fields"
               : NULL;
}

static void add_fields(struct draft *draft)
{
    bool doubts_text = may_hide_numbers(draft);
    for (const struct leaf *leaf = map_first(&draft->leaves.paths); leaf; leaf = map_next(leaf)) {
        if (!is_field(draft, leaf))
            continue;
        const char *reason = obstacle(draft, leaf->shape, doubts_text);
        char *name = reason ? NULL : name_for_field(map_key(leaf), has_field, draft->fields);
        if (reason)
            leaves_omit(&draft->leaves, map_key(leaf).data, reason);
        else
            json_object_set_new(draft->fields, name, make_field(draft, leaf));
        free(name);
    }
}

static json_t *make_body(struct draft *draft, const char *topic)
{
    struct leaves *leaves = &draft->leaves;
    draft->time = leaves_choose_time(leaves);
    draft->device = topic && strstr(topic, "{device}") ? NULL : leaves_choose_device(leaves);
    draft->fields = json_object();
    add_fields(draft);
    if (!leaves->are_complete)
        leaves_note(leaves, "",
                    "with \"infer: true\", what is not declared gets its column from "
                    "its first value, or is kept in _extra");
    if (!topic)
        leaves_note(leaves, "",
                    "with no --topic, the stream takes only what is posted or imported");
    return json_pack("{ss*so*so*so*so}", "topic", topic, "device",
                     draft->device ? leaves_source(draft->device) : NULL, "time",
                     draft->time ? json_pack("{so}", "from", leaves_source(draft->time)) : NULL,
                     "infer", leaves->are_complete ? NULL : json_true(), "fields", draft->fields);
}

/* The first of the schema's name and the file's that can be a stream's. For free(). */
static char *choose_name(const json_t *schema, const char *file_name, struct error *err)
{
    const char *own = avro_is_schema(schema) ? keys_get_text(avro_message(schema), "name")
                                             : keys_get_text(schema, "title");
    if (avro_is_schema(schema) && own && strrchr(own, '.'))
        own = strrchr(own, '.') + 1;
    struct slice candidates[] = {slice_of(own ? own : ""),
                                 {file_name, file_name ? strcspn(file_name, ".") : 0}};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        char *name = name_from_data(candidates[i]);
        if (document_check_name(name, err) == 0 && !stream_name_is_reserved(name))
            return name;
        free(name);
    }
    error_format(err, ERROR_INVALID, "it has no name that a stream can have: give --name");
    return NULL;
}

/* Takes the body. */
static json_t *make_document(const json_t *schema, const struct translation *translation,
                             json_t *body, struct error *err)
{
    char *name = translation->name ? memory_copy_text(translation->name)
                                   : choose_name(schema, translation->file_name, err);
    struct document *trial = name ? document_new(&stream_kind, name, 0, body, err) : NULL;
    json_t *document = trial ? json_pack("{ssss}", "kind", stream_kind.name, "name", name) : NULL;
    json_object_update_new(document, body);
    document_release(trial);
    free(name);
    return document;
}

static struct shape *read_message(struct shapes *shapes, json_t *schema, struct error *err)
{
    if (avro_is_schema(schema))
        return avro_read(shapes, schema, err);
    if (json_schema_is_schema(schema))
        return json_schema_read(shapes, schema, err);
    error_format(err, ERROR_INVALID,
                 "it is neither an Avro record, with \"type\" and \"fields\", nor a JSON Schema, "
                 "with \"properties\", in that letter case (if it is a message, publish it and run "
                 "\"weir get stream\")");
    return NULL;
}

static int check_not_empty(const struct leaves *leaves, struct error *err)
{
    if (map_count(&leaves->paths) > 0)
        return 0;
    const char *why = json_string_value(json_array_get(leaves->notes, 0));
    return error_set(err, ERROR_INVALID, "it names no value that could be a field (%s)",
                     why ? why : "it has no \"properties\"");
}

json_t *translate_schema(json_t *schema, const struct translation *translation, struct error *err)
{
    struct shapes shapes = {0};
    struct draft draft = {.leaves = {&shapes, .notes = translation->notes}};
    const struct shape *message = read_message(&shapes, schema, err);
    if (message)
        leaves_gather(&draft.leaves, message);
    json_t *document =
        message && check_not_empty(&draft.leaves, err) == 0
            ? make_document(schema, translation, make_body(&draft, translation->topic), err)
            : NULL;
    map_clear(&draft.leaves.paths);
    shapes_free(&shapes);
    return document;
}
