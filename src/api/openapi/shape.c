#include "api/openapi/shape.h"

#include "base/memory.h"
#include "base/slice.h"

#include <ctype.h>

#define REFERENCE_PREFIX "#/components/schemas/"

struct reading {
    struct shapes *shapes;
    const char *at;
};

static const struct {
    const char *word, *type, *format;
} simple_shapes[] = {
    {"text", "string", NULL},        {"time", "string", "date-time"},
    {"integer", "integer", "int64"}, {"number", "number", NULL},
    {"bool", "boolean", NULL},       {"null", "null", NULL},
    {"object", "object", NULL},      {"any", NULL, NULL},
};

static json_t *read_union(struct reading *reading);

static void refuse(struct reading *reading)
{
    if (!reading->shapes->has_fault)
        error_format(reading->shapes->err, ERROR_IO, "a shape cannot be read at \"%.60s\"",
                     reading->at);
    reading->shapes->has_fault = true;
}

static bool skip(struct reading *reading, const char *mark)
{
    reading->at += strspn(reading->at, " ");
    bool is_there = strncmp(reading->at, mark, strlen(mark)) == 0;
    reading->at += is_there ? strlen(mark) : 0;
    return is_there;
}

static void expect(struct reading *reading, const char *mark)
{
    if (!skip(reading, mark))
        refuse(reading);
}

static struct slice read_word(struct reading *reading)
{
    const char *start = reading->at += strspn(reading->at, " ");
    reading->at += strcspn(start, " ,:?|'(){}[]");
    if (reading->at == start)
        refuse(reading);
    return slice_between(start, reading->at);
}

static void require(json_t *schema, struct slice key)
{
    if (!keys_get(schema, "required"))
        json_object_set_new(schema, "required", json_array());
    json_array_append_new(keys_get(schema, "required"), json_stringn(key.data, key.length));
}

static void read_copied_keys(struct reading *reading, json_t *schema)
{
    struct slice name = read_word(reading);
    const json_t *other = json_object_getn(reading->shapes->named, name.data, name.length);
    if (!other)
        refuse(reading);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(keys_get(other, "properties"), key, value) {
        json_object_set_new(keys_get(schema, "properties"), key, json_deep_copy(value));
        if (shape_requires(other, key))
            require(schema, slice_of(key));
    }
}

static void read_key(struct reading *reading, json_t *schema)
{
    struct slice key = read_word(reading);
    if (!skip(reading, "?"))
        require(schema, key);
    expect(reading, ":");
    json_object_setn_new(keys_get(schema, "properties"), key.data, key.length, read_union(reading));
}

static json_t *read_object(struct reading *reading)
{
    json_t *schema = json_pack("{sss{}}", "type", "object", "properties");
    if (skip(reading, "}"))
        return schema;
    do
        (skip(reading, "...") ? read_copied_keys : read_key)(reading, schema);
    while (skip(reading, ","));
    expect(reading, "}");
    return schema;
}

static json_t *read_name(struct reading *reading)
{
    struct slice word = read_word(reading);
    for (size_t i = 0; i < COUNT_OF(simple_shapes); i++)
        if (slice_is(word, simple_shapes[i].word))
            return json_pack("{ss*ss*}", "type", simple_shapes[i].type, "format",
                             simple_shapes[i].format);
    if (!isupper((unsigned char)word.data[0]))
        refuse(reading);
    return json_pack("{ss+%}", "$ref", REFERENCE_PREFIX, word.data, word.length);
}

static json_t *read_single(struct reading *reading)
{
    if (skip(reading, "{"))
        return read_object(reading);
    if (skip(reading, "'")) {
        struct slice word = read_word(reading);
        expect(reading, "'");
        return json_pack("{sss[s%]}", "type", "string", "enum", word.data, word.length);
    }
    if (!skip(reading, "("))
        return read_name(reading);
    json_t *schema = read_union(reading);
    expect(reading, ")");
    return schema;
}

static json_t *read_collection(struct reading *reading)
{
    for (json_t *schema = read_single(reading);;) {
        if (skip(reading, "[]"))
            schema = json_pack("{ssso}", "type", "array", "items", schema);
        else if (skip(reading, "{}"))
            schema = json_pack("{ssso}", "type", "object", "additionalProperties", schema);
        else
            return schema;
    }
}

/* Takes both. */
static json_t *either(json_t *one, json_t *other)
{
    if (keys_get(one, "enum") && keys_get(other, "enum")) {
        json_array_extend(keys_get(one, "enum"), keys_get(other, "enum"));
        json_decref(other);
        return one;
    }
    json_t *both = keys_get(one, "anyOf") ? one : json_pack("{s[o]}", "anyOf", one);
    json_array_append_new(keys_get(both, "anyOf"), other);
    return both;
}

static json_t *read_union(struct reading *reading)
{
    json_t *schema = read_collection(reading);
    while (skip(reading, "|"))
        schema = either(schema, read_collection(reading));
    return schema;
}

json_t *shape_schema(struct shapes *shapes, const char *shape)
{
    struct reading reading = {shapes, shape};
    json_t *schema = read_union(&reading);
    if (*reading.at)
        refuse(&reading);
    return schema;
}

json_t *shape_resolve(const struct shapes *shapes, json_t *schema)
{
    const char *reference = keys_get_text(schema, "$ref");
    return reference ? keys_get(shapes->named, reference + strlen(REFERENCE_PREFIX)) : schema;
}

bool shape_requires(const json_t *schema, const char *key)
{
    return keys_list_has(keys_get(schema, "required"), key);
}

static json_t *list_types(unsigned allowed)
{
    static const char *const types[] = {"string", "number", "boolean", "array", "object"};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (allowed >> i & 1)
            json_array_append_new(names, json_string(types[i]));
    return names;
}

/* Each key has a `type`, whatever else it has, for forms go by that. Takes `detail`. */
static json_t *describe_keys(const struct key *keys, json_t *detail)
{
    json_t *schema = json_pack("{sss{}}", "type", "object", "properties");
    for (const struct key *key = keys; key->name; key++) {
        json_t *said = keys_get(keys_get(detail, "properties"), key->name);
        json_t *property = json_pack("{so}", "type", list_types(key->types));
        json_object_update(property, said);
        json_object_set_new(keys_get(schema, "properties"), key->name, property);
        if (said ? shape_requires(detail, key->name) : key->required)
            require(schema, slice_of(key->name));
    }
    json_decref(detail);
    return schema;
}

static void allow_null(json_t *property)
{
    json_t *type = keys_get(property, "type");
    if (json_is_string(type))
        json_object_set_new(property, "type", type = json_pack("[O]", type));
    if (keys_list_has(type, "null"))
        return;
    json_array_append_new(type, json_string("null"));
    json_array_append_new(keys_get(property, "enum"), json_null());
    if (keys_get(property, "$ref")) {
        json_object_set_new(property, "anyOf",
                            json_pack("[{sO}]", "$ref", keys_get(property, "$ref")));
        json_object_del(property, "$ref");
    }
    json_array_append_new(keys_get(property, "anyOf"), json_pack("{ss}", "type", "null"));
}

json_t *shape_written_schema(struct shapes *shapes, const struct key *keys, const char *shape)
{
    json_t *schema = shape ? shape_schema(shapes, shape) : NULL;
    if (keys)
        schema = describe_keys(keys, schema);
    const char *key = NULL;
    json_t *property = NULL;
    json_object_foreach(keys_get(schema, "properties"), key, property)
        if (!shape_requires(schema, key))
            allow_null(property);
    return schema;
}
