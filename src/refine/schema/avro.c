#include "refine/schema/avro.h"

#include "base/memory.h"
#include "catalog/keys.h"

#define IS_BYTES "it is raw bytes"
#define IS_LOCAL "it is a local time, and is read as if it were UTC"

/* A record, enum or fixed, by its full name. */
struct definition {
    const json_t *schema;
    bool is_open; /* it is being read, so a use of it now is within itself */
};

struct reading {
    struct shapes *shapes;
    struct map definitions;
    int depth;
    struct error *err;
};

static const struct {
    const char *name;
    enum shape_kind kind;
    const char *remark;
} simple_types[] = {
    {"null", SHAPE_NONE, NULL},   {"boolean", SHAPE_BOOL, NULL},    {"int", SHAPE_INT, NULL},
    {"long", SHAPE_INT, NULL},    {"float", SHAPE_FLOAT, NULL},     {"double", SHAPE_FLOAT, NULL},
    {"string", SHAPE_TEXT, NULL}, {"bytes", SHAPE_UNFIT, IS_BYTES},
};

/* Any other logical type is its underlying type, as the specification says. */
static const struct {
    const char *name;
    enum shape_kind kind;
    const char *remark;
} logical_integers[] = {
    {"timestamp-millis", SHAPE_TIME, NULL},
    {"timestamp-micros", SHAPE_TIME, NULL},
    {"timestamp-nanos", SHAPE_TIME, NULL},
    {"local-timestamp-millis", SHAPE_TIME, IS_LOCAL},
    {"local-timestamp-micros", SHAPE_TIME, IS_LOCAL},
    {"local-timestamp-nanos", SHAPE_TIME, IS_LOCAL},
    {"date", SHAPE_INT, "it stays a count of days since 1970"},
    {"time-millis", SHAPE_INT, "it stays a count of milliseconds since midnight"},
    {"time-micros", SHAPE_INT, "it stays a count of microseconds since midnight"},
};

static bool has_type(const json_t *schema, const char *type)
{
    const char *text = keys_get_text(schema, "type");
    return text && strcmp(text, type) == 0;
}

static bool is_record(const json_t *schema)
{
    return has_type(schema, "record") || has_type(schema, "error");
}

static bool is_named(const json_t *schema)
{
    return is_record(schema) || has_type(schema, "enum") || has_type(schema, "fixed");
}

bool avro_is_schema(const json_t *schema)
{
    for (size_t i = 0; i < json_array_size(schema); i++)
        if (is_record(json_array_get(schema, i)))
            return true;
    return is_record(schema) || json_is_array(keys_get(schema, "fields")) ||
           (has_type(schema, "array") && avro_is_schema(keys_get(schema, "items")));
}

/* These two are for free(). */

static char *qualify(const char *name, struct slice space)
{
    return strchr(name, '.') || space.length == 0
               ? memory_copy_text(name)
               : memory_printf("%.*s.%s", SLICE_ARGS(space), name);
}

static char *full_name(const json_t *schema, struct slice space)
{
    const char *name = keys_get_text(schema, "name");
    const char *own_space = keys_get_text(schema, "namespace");
    return qualify(name ? name : "", own_space ? slice_of(own_space) : space);
}

static struct slice space_of(const struct definition *definition)
{
    const char *name = map_key(definition).data;
    const char *dot = strrchr(name, '.');
    return slice_between(name, dot ? dot : name);
}

static struct definition *define(struct reading *reading, const json_t *schema, struct slice space)
{
    char *name = full_name(schema, space);
    struct definition *definition = map_find(&reading->definitions, slice_of(name));
    if (!definition)
        definition = map_add(&reading->definitions, slice_of(name), sizeof *definition);
    definition->schema = schema;
    free(name);
    return definition;
}

/* Types that are defined in an array or a map, which are not read, can be used outside it. */
static void define_all(struct reading *reading, const json_t *schema, struct slice space)
{
    static const char *const keys[] = {"type", "fields", "items", "values"};
    if (is_named(schema))
        space = space_of(define(reading, schema, space));
    for (size_t i = 0; i < json_array_size(schema); i++)
        define_all(reading, json_array_get(schema, i), space);
    for (size_t i = 0; json_is_object(schema) && i < COUNT_OF(keys); i++)
        define_all(reading, keys_get(schema, keys[i]), space);
}

static struct shape *refuse(struct reading *reading, const char *problem)
{
    error_format(reading->err, ERROR_INVALID, "%s", problem);
    return NULL;
}

static struct shape *read_type(struct reading *reading, const json_t *schema, struct slice space);

/* Logical types belong on the type, but are often written on the field. */
static void annotate(struct shape *shape, const json_t *schema)
{
    const char *logical = keys_get_text(schema, "logicalType");
    for (size_t i = 0; logical && shape->kind == SHAPE_INT && i < COUNT_OF(logical_integers); i++) {
        if (strcmp(logical, logical_integers[i].name) == 0) {
            shape->kind = logical_integers[i].kind;
            shape->remark = logical_integers[i].remark;
            shape->is_part_of_time = shape->kind != SHAPE_TIME;
        }
    }
    if (keys_get_text(schema, "unit"))
        shape->unit = keys_get_text(schema, "unit");
}

static struct shape *read_record(struct reading *reading, const json_t *fields, struct slice space)
{
    if (!json_is_array(fields))
        return refuse(reading, "a record needs \"fields\", a list");
    struct shape *record = shape_new(reading->shapes, SHAPE_OBJECT, NULL);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const char *name = keys_get_text(field, "name");
        if (!name)
            return refuse(reading, "each of a record's \"fields\" needs a \"name\"");
        struct shape *member = shape_member(record, name)
                                   ? refuse(reading, "the record has two fields of this name")
                                   : read_type(reading, keys_get(field, "type"), space);
        if (!member) {
            error_format_prefix(reading->err, "%.30s", name);
            return NULL;
        }
        annotate(member, field);
        member->is_required = true;
        shape_add_member(record, slice_of(name), member);
    }
    return record;
}

static struct shape *read_enum(struct reading *reading, json_t *symbols)
{
    if (!json_is_array(symbols))
        return refuse(reading, "an enum needs \"symbols\", a list");
    struct shape *shape = shape_new(reading->shapes, SHAPE_TEXT, NULL);
    shape->values = json_copy(symbols);
    return shape;
}

static struct shape *read_definition(struct reading *reading, struct definition *definition)
{
    const json_t *schema = definition->schema;
    if (definition->is_open)
        return shape_new(reading->shapes, SHAPE_UNFIT, "its type contains itself");
    definition->is_open = true;
    struct shape *shape =
        is_record(schema) ? read_record(reading, keys_get(schema, "fields"), space_of(definition))
        : has_type(schema, "enum") ? read_enum(reading, keys_get(schema, "symbols"))
                                   : shape_new(reading->shapes, SHAPE_UNFIT, IS_BYTES);
    definition->is_open = false;
    if (shape)
        shape->type_name = shapes_keep_text(reading->shapes, map_key(definition));
    return shape;
}

static struct shape *read_name(struct reading *reading, const char *name, struct slice space)
{
    for (size_t i = 0; i < COUNT_OF(simple_types); i++) {
        if (strcmp(name, simple_types[i].name) != 0)
            continue;
        struct shape *shape =
            shape_new(reading->shapes, simple_types[i].kind, simple_types[i].remark);
        shape->may_be_null = shape->kind == SHAPE_NONE;
        shape->type_name = simple_types[i].name;
        return shape;
    }
    char *qualified = qualify(name, space);
    struct definition *definition = map_find(&reading->definitions, slice_of(qualified));
    free(qualified);
    if (!definition)
        definition = map_find(&reading->definitions, slice_of(name));
    if (definition)
        return read_definition(reading, definition);
    error_format(reading->err, ERROR_INVALID,
                 "the type \"%.100s\" is not defined in this file, and is none of Avro's: null, "
                 "boolean, int, long, float, double, bytes, string",
                 name);
    return NULL;
}

static struct shape *read_union(struct reading *reading, const json_t *branches, struct slice space)
{
    struct shape *shape = shape_new(reading->shapes, SHAPE_NONE, NULL);
    size_t valued = 0;
    for (size_t i = 0; i < json_array_size(branches); i++) {
        struct shape *branch = read_type(reading, json_array_get(branches, i), space);
        if (!branch)
            return NULL;
        valued += branch->kind != SHAPE_NONE;
        shape_widen(shape, branch);
    }
    shape->is_wrapped = true;
    shape->type_name = valued == 1 ? shape->type_name : NULL;
    if (valued > 1 && !shape->remark)
        shape->remark = "it has several types, and is read only where it is not wrapped in one";
    return shape;
}

static struct shape *read_object(struct reading *reading, const json_t *schema, struct slice space)
{
    if (is_named(schema))
        return read_definition(reading, define(reading, schema, space));
    if (has_type(schema, "map"))
        return shape_new(reading->shapes, SHAPE_OBJECT, NULL);
    if (has_type(schema, "array"))
        return shape_new(reading->shapes, SHAPE_LIST, NULL);
    struct shape *shape = read_type(reading, keys_get(schema, "type"), space);
    if (shape)
        annotate(shape, schema);
    return shape;
}

static struct shape *read_type(struct reading *reading, const json_t *schema, struct slice space)
{
    if (shapes_check_count(reading->shapes, reading->err) < 0)
        return NULL;
    if (reading->depth == SHAPE_DEPTH_MAX)
        return shape_new(reading->shapes, SHAPE_UNFIT, "it is nested too deeply");
    reading->depth++;
    struct shape *shape =
        json_is_string(schema)   ? read_name(reading, json_string_value(schema), space)
        : json_is_array(schema)  ? read_union(reading, schema, space)
        : json_is_object(schema) ? read_object(reading, schema, space)
                                 : refuse(reading, "it needs a \"type\" (write null in quotes)");
    reading->depth--;
    return shape;
}

/* A file of several types must define each before its use, so the message is the last record. */
const json_t *avro_message(const json_t *schema)
{
    for (size_t i = json_array_size(schema); i-- > 0;)
        if (is_record(json_array_get(schema, i)))
            return json_array_get(schema, i);
    return has_type(schema, "array") ? avro_message(keys_get(schema, "items")) : schema;
}

struct shape *avro_read(struct shapes *shapes, const json_t *schema, struct error *err)
{
    struct reading reading = {.shapes = shapes, .err = err};
    const json_t *message = avro_message(schema);
    define_all(&reading, schema, SLICE(""));
    struct shape *shape =
        is_record(message)
            ? read_type(&reading, message, SLICE(""))
            : refuse(&reading, "an Avro schema needs \"type\": \"record\", exactly so");
    if (shape && json_array_size(schema) > 1)
        shape->remark = "of the file's types, the last record is taken for the message";
    map_clear(&reading.definitions);
    return shape;
}
