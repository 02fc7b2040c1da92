#include "catalog/keys.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

#define NEAR_MISS 2

static unsigned type_of(const json_t *value)
{
    if (json_is_string(value))
        return KEY_TEXT;
    if (json_is_number(value))
        return KEY_NUMBER;
    if (json_is_boolean(value))
        return KEY_BOOL;
    return json_is_array(value) ? KEY_LIST : KEY_OBJECT;
}

/* Names the lowest of `types`. */
static const char *type_words(unsigned types)
{
    static const char *const words[] = {"text", "a number", "true or false", "a list",
                                        "a set of keys and values"};
    return words[__builtin_ctz(types)];
}

static int refuse_unknown(const char *name, const struct key *keys, struct error *err)
{
    struct buffer known = {0};
    const struct key *nearest = keys;
    for (const struct key *key = keys; key->name; key++) {
        buffer_printf(&known, "%s%s", key == keys ? "" : ", ", key->name);
        if (text_distance(key->name, name) < text_distance(nearest->name, name))
            nearest = key;
    }
    if (nearest->name && text_distance(nearest->name, name) <= NEAR_MISS)
        error_format(err, ERROR_INVALID,
                     "unknown key \"%s\" (did you mean \"%s\"?); known here: %s", name,
                     nearest->name, buffer_text(&known));
    else
        error_format(err, ERROR_INVALID, "unknown key \"%.100s\"; known here: %s", name,
                     known.length ? buffer_text(&known) : "none");
    buffer_free(&known);
    return -1;
}

static int check_member(const char *name, const json_t *value, const struct key *keys,
                        struct error *err)
{
    const struct key *key = keys;
    while (key->name && strcmp(key->name, name) != 0)
        key++;
    if (!key->name)
        return refuse_unknown(name, keys, err);
    if (json_is_null(value) || key->types & type_of(value))
        return 0;
    if (json_is_string(value) && key->types & KEY_NUMBER)
        return error_set(err, ERROR_INVALID,
                         "\"%s\" must be a number, not text: write \"%.*s\" like -1200.5, with no "
                         "quotes, comma or unit",
                         name, SLICE_ARGS(text_shorten(slice_of(json_string_value(value)), 40)));
    bool lacks_quotes = json_is_number(value) && key->types == KEY_TEXT;
    return error_set(err, ERROR_INVALID, "\"%s\" must be %s, not %s%s", name,
                     type_words(key->types), type_words(type_of(value)),
                     lacks_quotes ? ": put it in quotes, or give a duration its unit" : "");
}

int keys_check(json_t *object, const struct key *keys, struct error *err)
{
    if (!json_is_object(object))
        return error_set(err, ERROR_INVALID, "expected %s", type_words(KEY_OBJECT));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value)
        if (check_member(name, value, keys, err) < 0)
            return -1;
    for (const struct key *key = keys; key->name; key++)
        if (key->required && !keys_get(object, key->name))
            return error_set(err, ERROR_INVALID, "\"%s\" is missing", key->name);
    return 0;
}

json_t *keys_get(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

const char *keys_get_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

int keys_get_choice(const json_t *object, const char *name, const char *const *choices, int *choice,
                    struct error *err)
{
    const char *text = keys_get_text(object, name);
    if (!text)
        return 0;
    for (int i = 0; choices[i]; i++) {
        if (slice_is_any_case(slice_trim(slice_of(text)), choices[i])) {
            *choice = i;
            return 0;
        }
    }
    struct buffer list = {0};
    for (int i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", i == 0 ? "" : ", ", choices[i]);
    error_format(err, ERROR_INVALID, "\"%s\" is \"%.100s\", and must be one of: %s", name, text,
                 buffer_text(&list));
    buffer_free(&list);
    return -1;
}

int keys_get_time(const json_t *object, const char *name, int64_t *time, struct error *err)
{
    const char *text = keys_get_text(object, name);
    if (!text || timestamp_parse(slice_of(text), time, &(bool){false}))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "\"%s\" is \"%.100s\", and must be a time such as 2027-01-01T00:00:00Z", name,
                     text);
}

bool keys_list_has(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        if (item && strcmp(item, name) == 0)
            return true;
    }
    return false;
}

char *keys_to_text(const json_t *value)
{
    /* Jansson's default of 17 digits would turn 0.1 into 0.10000000000000001. */
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY;
    char *text = json_dumps(value, flags | JSON_REAL_PRECISION(15));
    json_t *again = json_loads(text ? text : "", JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!json_equal(value, again)) {
        free(text);
        text = json_dumps(value, flags);
    }
    json_decref(again);
    return text ? text : memory_copy_text("null");
}

json_t *keys_from_time(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    return json_stringn(text, timestamp_format(time, text));
}
