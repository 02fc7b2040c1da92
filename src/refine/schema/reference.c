#include "refine/schema/reference.h"

#include "base/buffer.h"
#include "catalog/keys.h"

#include <ctype.h>
#include <stdlib.h>

static bool has_text(const json_t *schema, const char *key, struct slice wanted)
{
    const char *text = keys_get_text(schema, key);
    struct slice given = slice_of(text ? text : "");
    given.length -= given.length > 0 && given.data[given.length - 1] == '#';
    return text && slice_equal(given, wanted);
}

static json_t *find_labelled(json_t *value, const char *key, struct slice label)
{
    json_t *found = has_text(value, key, label) ? value : NULL;
    for (size_t i = 0; !found && i < json_array_size(value); i++)
        found = find_labelled(json_array_get(value, i), key, label);
    for (void *member = json_object_iter(value); !found && member;
         member = json_object_iter_next(value, member))
        found = find_labelled(json_object_iter_value(member), key, label);
    return found;
}

/* Draft 4 spells the keyword without its $. */
static json_t *find_by_id(json_t *root, struct slice id)
{
    json_t *found = find_labelled(root, "$id", id);
    return found ? found : find_labelled(root, "id", id);
}

static void append_percent_decoded(struct buffer *out, const char *text)
{
    while (*text) {
        bool is_escape = *text == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);
        buffer_append_byte(out,
                           is_escape ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text);
        text += is_escape ? 3 : 1;
    }
}

/* RFC 6901: ~0 is ~ and ~1 is /. */
static json_t *step_into(json_t *value, struct slice step)
{
    struct buffer key = {0};
    for (size_t i = 0; i < step.length; i++) {
        bool is_escape = step.data[i] == '~' && i + 1 < step.length;
        buffer_append_byte(&key, !is_escape ? step.data[i] : step.data[++i] == '1' ? '/' : '~');
    }
    char *end = NULL;
    size_t index = strtoul(buffer_text(&key), &end, 10);
    value = json_is_array(value) && !*end ? json_array_get(value, index)
                                          : json_object_get(value, key.data);
    buffer_free(&key);
    return value;
}

static json_t *follow_pointer(json_t *value, const char *pointer)
{
    struct buffer decoded = {0};
    append_percent_decoded(&decoded, pointer);
    struct slice rest = buffer_slice(&decoded);
    for (struct slice step; slice_split(&rest, '/', &step);)
        value = step_into(value, step);
    buffer_free(&decoded);
    return value;
}

json_t *reference_find(json_t *root, const char *reference)
{
    const char *fragment = strchrnul(reference, '#');
    json_t *base =
        fragment == reference ? root : find_by_id(root, slice_between(reference, fragment));
    if (!*fragment || !fragment[1])
        return base;
    if (fragment[1] == '/')
        return follow_pointer(base, fragment + 2);
    json_t *anchored = find_labelled(base, "$anchor", slice_of(fragment + 1));
    return anchored ? anchored : find_by_id(base, slice_of(fragment));
}
