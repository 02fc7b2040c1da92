#include "refine/schema/json_schema.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "refine/schema/reference.h"

#include <math.h>
#include <strings.h>

struct reading {
    struct shapes *shapes;
    json_t *root;
    const json_t *open[SHAPE_DEPTH_MAX]; /* the schemas that are being read, outermost first */
    size_t depth;
    size_t nesting; /* how many objects and lists of the message lie around this place */
    struct error *err;
};

/* The keywords that are used. Any other is allowed, and means nothing here. */
static const struct key keywords[] = {
    {"type", KEY_TEXT | KEY_LIST, false},
    {"properties", KEY_OBJECT, false},
    {"required", KEY_LIST | KEY_BOOL, false}, /* draft 3 has it on the property */
    {"items", KEY_OBJECT | KEY_LIST | KEY_BOOL, false},
    {"$ref", KEY_TEXT, false},
    {"allOf", KEY_LIST, false},
    {"anyOf", KEY_LIST, false},
    {"oneOf", KEY_LIST, false},
    {"enum", KEY_LIST, false},
    {"nullable", KEY_BOOL, false},
    {"format", KEY_TEXT, false},
    {"minimum", KEY_NUMBER, false},
    {"maximum", KEY_NUMBER, false},
    {"exclusiveMinimum", KEY_NUMBER | KEY_BOOL, false},
    {"exclusiveMaximum", KEY_NUMBER | KEY_BOOL, false},
    {0},
};

static const char *const unchecked_keywords[] = {
    "pattern", "minLength", "maxLength", "multipleOf", "not", "if", "dependentSchemas"};

bool json_schema_is_schema(const json_t *schema)
{
    static const char *const signs[] = {"$schema", "properties", "items", "$ref",
                                        "allOf",   "anyOf",      "oneOf", "type"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (keys_get(schema, signs[i]))
            return true;
    return false;
}

/* A keyword in another letter case would be passed over, and its check lost without a word. */
static int check_keywords(json_t *schema, struct error *err)
{
    json_t *used = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(schema, name, value)
        for (const struct key *keyword = keywords; keyword->name; keyword++)
            if (strcasecmp(name, keyword->name) == 0)
                json_object_set(used, name, value);
    int result = keys_check(used, keywords, err);
    json_decref(used);
    return result;
}

static struct shape *read_schema(struct reading *reading, json_t *schema);

static struct shape *read_inner(struct reading *reading, json_t *schema)
{
    reading->nesting++;
    struct shape *shape = read_schema(reading, schema);
    reading->nesting--;
    return shape;
}

static int read_members(struct reading *reading, const json_t *schema, struct shape *shape)
{
    const char *key = NULL;
    json_t *property = NULL;
    json_object_foreach(keys_get(schema, "properties"), key, property) {
        struct shape *member = read_inner(reading, property);
        if (!member)
            return error_prefix(reading->err, "%.30s", key);
        member->is_required = json_is_true(keys_get(property, "required"));
        shape_add_member(shape, slice_of(key), member);
    }
    const json_t *required = keys_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        key = json_string_value(json_array_get(required, i));
        if (!key)
            return error_set(reading->err, ERROR_INVALID, "\"required\" must list keys, in quotes");
        struct shape *member = shape_new(reading->shapes, SHAPE_ANY, NULL);
        member->is_required = true;
        shape_add_member(shape, slice_of(key), member);
    }
    json_t *items = keys_get(schema, "items");
    if (reading->nesting > 0 || !json_is_object(items))
        return 0;
    shape->item = read_inner(reading, items);
    return shape->item ? 0 : -1;
}

/* Draft 4's exclusive keyword is a switch; since then it is a bound of its own. A bound that is
 * excluded becomes the nearest number that is not. */
static double read_bound(const json_t *schema, const char *inclusive, const char *exclusive,
                         double loosest)
{
    const json_t *given = keys_get(schema, inclusive);
    const json_t *excluded = keys_get(schema, exclusive);
    double bound = given ? json_number_value(given) : loosest;
    if (json_is_true(excluded) && given)
        excluded = given;
    if (!json_is_number(excluded))
        return bound;
    double nearest = nextafter(json_number_value(excluded), -loosest);
    return loosest < 0 ? MAX(bound, nearest) : MIN(bound, nearest);
}

static bool has_format(const json_t *schema, const char *format)
{
    const char *given = keys_get_text(schema, "format");
    return given && strcasecmp(given, format) == 0;
}

static void read_limits(const json_t *schema, struct shape *shape)
{
    shape->minimum = read_bound(schema, "minimum", "exclusiveMinimum", -HUGE_VAL);
    shape->maximum = read_bound(schema, "maximum", "exclusiveMaximum", HUGE_VAL);
    shape->unit = keys_get_text(schema, "unit");
    shape->is_part_of_time = has_format(schema, "date") || has_format(schema, "time");
    if (has_format(schema, "date-time") && !keys_get(schema, "type"))
        shape->kind = SHAPE_TIME;
    for (size_t i = 0; !shape->unchecked && i < COUNT_OF(unchecked_keywords); i++)
        if (keys_get(schema, unchecked_keywords[i]))
            shape->unchecked = unchecked_keywords[i];
}

/* One of the things that a keyword of `schema` lets a value be. */
typedef struct shape *choice_reader(struct reading *reading, const json_t *schema, json_t *choice);

static struct shape *read_type(struct reading *reading, const json_t *schema, json_t *type)
{
    static const char *const names[] = {"null",   "number", "integer", "boolean",
                                        "string", "object", "array",   NULL};
    static const enum shape_kind kinds[] = {SHAPE_NONE, SHAPE_FLOAT,  SHAPE_INT, SHAPE_BOOL,
                                            SHAPE_TEXT, SHAPE_OBJECT, SHAPE_LIST};
    int index = 0; /* YAML's null needs no quotes */
    json_t *holder = json_pack("{sO}", "type", type);
    int result = keys_get_choice(holder, "type", names, &index, reading->err);
    json_decref(holder);
    if (result < 0)
        return NULL;
    bool is_time = kinds[index] == SHAPE_TEXT && has_format(schema, "date-time");
    struct shape *shape = shape_new(reading->shapes, is_time ? SHAPE_TIME : kinds[index], NULL);
    shape->may_be_null = shape->kind == SHAPE_NONE;
    return shape;
}

static struct shape *read_subschema(struct reading *reading, const json_t *schema, json_t *choice)
{
    (void)schema;
    return read_schema(reading, choice);
}

static struct shape *read_constant(struct reading *reading, const json_t *schema, json_t *value)
{
    (void)schema;
    enum shape_kind kind = json_is_null(value)      ? SHAPE_NONE
                           : json_is_string(value)  ? SHAPE_TEXT
                           : json_is_integer(value) ? SHAPE_INT
                           : json_is_real(value)    ? SHAPE_FLOAT
                           : json_is_boolean(value) ? SHAPE_BOOL
                                                    : SHAPE_MIXED;
    struct shape *shape = shape_new(reading->shapes, kind, NULL);
    shape->may_be_null = kind == SHAPE_NONE;
    shape->values = json_pack("[O]", value);
    return shape;
}

/* Each choice is joined to all that is known so far, so that one choice's limits bind no other. */
static int read_choices(struct reading *reading, const json_t *schema, const char *keyword,
                        choice_reader *read, struct shape **shape)
{
    json_t *choices = json_object_get(schema, keyword);
    bool is_list = json_is_array(choices) && strcmp(keyword, "const") != 0;
    size_t count = is_list ? json_array_size(choices) : choices != NULL;
    struct shape *all = NULL;
    for (size_t i = 0; i < count; i++) {
        struct shape *choice =
            read(reading, schema, is_list ? json_array_get(choices, i) : choices);
        if (!choice || shapes_check_count(reading->shapes, reading->err) < 0)
            return -1;
        struct shape *joined = i + 1 < count ? shape_copy(reading->shapes, *shape) : *shape;
        shape_narrow(joined, choice);
        if (all)
            shape_widen(all, joined);
        else
            all = joined;
    }
    *shape = all ? all : *shape;
    return 0;
}

static struct shape *read_reference(struct reading *reading, const char *reference)
{
    json_t *target = reference_find(reading->root, reference);
    if (target)
        return read_schema(reading, target);
    if (reference[0] != '#')
        return shape_new(reading->shapes, SHAPE_UNFIT, "it is described in another file");
    error_format(reading->err, ERROR_INVALID, "the \"$ref\" %.200s leads to nothing", reference);
    return NULL;
}

static int read_parts(struct reading *reading, const json_t *schema, struct shape *shape)
{
    const json_t *parts = keys_get(schema, "allOf");
    const char *reference = keys_get_text(schema, "$ref");
    struct shape *unread = NULL;
    for (size_t i = 0; i < json_array_size(parts) + (reference != NULL); i++) {
        struct shape *part = reference && i == json_array_size(parts)
                                 ? read_reference(reading, reference)
                                 : read_schema(reading, json_array_get(parts, i));
        if (!part)
            return -1;
        if (part->kind == SHAPE_UNFIT)
            unread = part;
        else
            shape_narrow(shape, part);
    }
    /* An object keeps the keys that its other parts name. */
    if (unread && map_count(&shape->members) > 0)
        shape->remark = "a part of it is described in another file, or contains itself";
    else if (unread)
        shape_narrow(shape, unread);
    return 0;
}

static struct shape *read_keywords(struct reading *reading, json_t *schema)
{
    struct shape *shape = shape_new(reading->shapes, SHAPE_ANY, NULL);
    read_limits(schema, shape);
    if (check_keywords(schema, reading->err) < 0 || read_members(reading, schema, shape) < 0 ||
        read_parts(reading, schema, shape) < 0 ||
        read_choices(reading, schema, "type", read_type, &shape) < 0 ||
        read_choices(reading, schema, "enum", read_constant, &shape) < 0 ||
        read_choices(reading, schema, "const", read_constant, &shape) < 0 ||
        read_choices(reading, schema, "anyOf", read_subschema, &shape) < 0 ||
        read_choices(reading, schema, "oneOf", read_subschema, &shape) < 0)
        return NULL;
    shape->may_be_null |= json_is_true(keys_get(schema, "nullable"));
    return shape;
}

static struct shape *read_schema(struct reading *reading, json_t *schema)
{
    if (shapes_check_count(reading->shapes, reading->err) < 0)
        return NULL;
    if (json_is_boolean(schema))
        return shape_new(reading->shapes, json_is_true(schema) ? SHAPE_ANY : SHAPE_NONE, NULL);
    if (!json_is_object(schema)) {
        error_format(reading->err, ERROR_INVALID,
                     "expected a schema, such as {\"type\": \"number\"}");
        return NULL;
    }
    for (size_t i = 0; i < reading->depth; i++)
        if (reading->open[i] == schema)
            return shape_new(reading->shapes, SHAPE_UNFIT, "its type contains itself");
    if (reading->depth == SHAPE_DEPTH_MAX)
        return shape_new(reading->shapes, SHAPE_UNFIT, "it is nested too deeply");
    reading->open[reading->depth++] = schema;
    struct shape *shape = read_keywords(reading, schema);
    reading->depth--;
    return shape;
}

struct shape *json_schema_read(struct shapes *shapes, json_t *schema, struct error *err)
{
    struct reading reading = {.shapes = shapes, .root = schema, .err = err};
    return read_schema(&reading, schema);
}
