#include "refine/field.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "reading/name.h"

#include <math.h>

#define VALUES_MAX 1024

static const struct key field_keys[] = {
    {"type", KEY_TEXT, false},     {"from", KEY_TEXT | KEY_LIST, false},
    {"min", KEY_NUMBER, false},    {"max", KEY_NUMBER, false},
    {"values", KEY_LIST, false},   {"unit", KEY_TEXT, false},
    {"convert", KEY_TEXT, false},  {"kind", KEY_TEXT, false},
    {"optional", KEY_BOOL, false}, {0},
};

static int parse_type(struct field *field, const json_t *body, struct error *err)
{
    static const char *const types[] = {"float", "int", "bool", "text", "time", NULL};
    static const char *const kinds[] = {"gauge", "counter", NULL};
    bool lists_text = json_is_string(json_array_get(keys_get(body, "values"), 0));
    int type = lists_text ? COLUMN_TEXT : COLUMN_FLOAT;
    int kind = 0;
    if (keys_get_choice(body, "type", types, &type, err) < 0 ||
        keys_get_choice(body, "kind", kinds, &kind, err) < 0)
        return -1;
    field->type = type;
    field->is_counter = kind == 1;
    field->is_optional = json_is_true(keys_get(body, "optional"));
    if (field->is_counter && !column_type_is_number(type))
        return error_set(err, ERROR_INVALID, "\"kind: counter\" is for float and int fields");
    return 0;
}

static int parse_conversion(struct field *field, const json_t *body, struct error *err)
{
    const char *from = keys_get_text(body, "unit");
    const char *to = keys_get_text(body, "convert");
    field->converts = to != NULL;
    if (!to)
        return 0;
    if (!from)
        return error_set(err, ERROR_INVALID, "\"convert\" needs \"unit\", the unit that is sent");
    if (!column_type_is_number(field->type))
        return error_set(err, ERROR_INVALID, "\"convert\" is for float and int fields");
    field->is_sent_whole = field->type == COLUMN_INT;
    field->type = COLUMN_FLOAT;
    return unit_conversion_find(slice_of(from), slice_of(to), &field->conversion, err);
}

static void note_stored_unit(struct field *field, const json_t *body)
{
    const char *name = field->converts ? field->conversion.symbol : keys_get_text(body, "unit");
    struct unit unit;
    if (name && unit_find(slice_of(name), &unit, &(struct error){0}) == 0)
        name = unit.symbol;
    field->stored_unit = name ? memory_copy_text(name) : NULL;
}

static int parse_range(struct field *field, const json_t *body, struct error *err)
{
    const json_t *minimum = keys_get(body, "min");
    const json_t *maximum = keys_get(body, "max");
    field->minimum = minimum ? json_number_value(minimum) : -HUGE_VAL;
    field->maximum = maximum ? json_number_value(maximum) : HUGE_VAL;
    if ((minimum || maximum) && !column_type_is_number(field->type))
        return error_set(err, ERROR_INVALID, "\"min\" and \"max\" are for float and int fields");
    if (field->minimum > field->maximum)
        return error_set(err, ERROR_INVALID, "\"min\" is greater than \"max\"");
    return 0;
}

static bool parse_value(enum column_type type, const json_t *value, struct scalar *scalar)
{
    if (type == COLUMN_TEXT && json_is_string(value))
        scalar->text = slice_of(memory_copy_text(json_string_value(value)));
    else if (type == COLUMN_FLOAT && json_is_number(value))
        scalar->cell.real = json_number_value(value);
    else if (type == COLUMN_INT && json_is_integer(value))
        scalar->cell.integer = json_integer_value(value);
    else if (type == COLUMN_BOOL && json_is_boolean(value))
        scalar->cell.integer = json_is_true(value);
    else
        return false;
    return true;
}

static int parse_values(struct field *field, const json_t *values, struct error *err)
{
    size_t count = json_array_size(values);
    if (values && (count == 0 || count > VALUES_MAX))
        return error_set(err, ERROR_INVALID, "\"values\" must list 1 to %d values", VALUES_MAX);
    field->values = memory_new(count, sizeof *field->values);
    for (size_t i = 0; i < count; i++, field->value_count++)
        if (!parse_value(field->type, json_array_get(values, i), &field->values[i]))
            return error_set(err, ERROR_INVALID, "item %zu of \"values\" is not %s%s", i + 1,
                             column_type_names[field->type],
                             field->type == COLUMN_TEXT ? ": put it in quotes" : "");
    return 0;
}

static int parse_name(struct field *field, const char *key, struct error *err)
{
    field->name = name_from_data(slice_of(key));
    if (!*field->name || strlen(key) > STREAM_PATH_MAX)
        return error_set(err, ERROR_INVALID, "a name needs a letter or digit, and at most %d bytes",
                         STREAM_PATH_MAX);
    if (strcmp(field->name, "ts") == 0 || strcmp(field->name, "device") == 0)
        return error_set(
            err, ERROR_INVALID,
            "every table has that column; the stream's \"%s\" says where it comes from",
            *field->name == 't' ? "time" : "device");
    return 0;
}

static int parse_keys(struct field *field, const char *key, json_t *body, struct error *err)
{
    if (parse_name(field, key, err) < 0 || keys_check(body, field_keys, err) < 0 ||
        sources_parse(body, "from", &field->from, err) < 0)
        return -1;
    field->from_given = field->from != NULL;
    if (!field->from)
        field->from = sources_of_one(key);
    if (parse_type(field, body, err) < 0 || parse_range(field, body, err) < 0 ||
        parse_conversion(field, body, err) < 0)
        return -1;
    note_stored_unit(field, body);
    return parse_values(field, keys_get(body, "values"), err);
}

int field_parse(struct field *field, const char *key, json_t *body, struct error *err)
{
    /* `temp: float` is short for `temp: {type: float}`. */
    bool is_short = json_is_string(body) || json_is_null(body);
    json_t *keys = is_short ? json_pack("{sO}", "type", body) : json_incref(body);
    int result = parse_keys(field, key, keys, err);
    json_decref(keys);
    return result < 0 ? error_prefix(err, "field \"%.100s\"", key) : 0;
}

void field_free(struct field *field)
{
    for (size_t i = 0; i < field->value_count; i++)
        free((char *)field->values[i].text.data);
    free(field->values);
    free(field->name);
    free(field->stored_unit);
    sources_free(field->from);
}
