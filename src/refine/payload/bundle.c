#include "refine/payload/bundle.h"

#include "base/memory.h"

static bool is_array_of_objects(struct slice text)
{
    return slice_starts_with(text, SLICE("[")) &&
           slice_starts_with(slice_trim(slice_after(text, 1)), SLICE("{"));
}

/* Other lists hold times too, such as that of the gateways which heard a message. */
static bool names_readings(struct slice key)
{
    static const char *const words[] = {"readings", "measurements", "metrics",  "samples",
                                        "records",  "data",         "values",   "points",
                                        "batch",    "observations", "telemetry"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_any_case(key, words[i]))
            return true;
    return false;
}

/* The key that a text ends in, with its colon; else nothing. */
static struct slice last_key(struct slice text)
{
    text = slice_trim(text);
    if (text.length == 0 || text.data[--text.length] != ':')
        return SLICE("");
    text = slice_trim(text);
    if (text.length == 0 || text.data[--text.length] != '"')
        return SLICE("");
    const char *quote = memrchr(text.data, '"', text.length);
    return quote ? slice_between(quote + 1, text.data + text.length) : SLICE("");
}

bool bundle_may_be_within(struct slice text)
{
    const char *end = text.data + text.length;
    for (const char *at = text.data; (at = memchr(at, '[', (size_t)(end - at))); at++)
        if (is_array_of_objects(slice_between(at, end)) &&
            names_readings(last_key(slice_between(text.data, at))))
            return true;
    return false;
}

/* Whether an item is an object that the stream can read alone. */
static bool is_reading(struct slice item, struct paths *paths, bool needs_time)
{
    bool has_field = paths->stream->spec->infers_fields;
    struct scan scan = scan_begin(item);
    struct token key;
    struct token value;
    if (!scan_value(&scan, &value) || value.kind != TOKEN_OBJECT)
        return false;
    while ((needs_time || !has_field) && scan_whole_member(&scan, &key, &value)) {
        if (key.raw.length > STREAM_PATH_MAX)
            continue;
        const struct path_use *use = paths_look_up(paths, token_unquoted(&key));
        needs_time &= !use->is_time && !path_is_named_like_a_time(use->path);
        has_field |= use->field || use->leads_further;
    }
    return has_field && !needs_time;
}

static void enter(struct bundle *bundle, struct slice array)
{
    bundle->items = scan_begin(array);
    scan_value(&bundle->items, &(struct token){0});
}

bool bundle_next(struct bundle *bundle, struct slice *item)
{
    struct token token = {0};
    bool has_next = scan_whole_item(&bundle->items, &token);
    *item = token.raw;
    return has_next;
}

/* Without the comma that parted them from the array. */
static struct slice members_between(const char *start, const char *end)
{
    struct slice text = slice_trim(slice_between(start, end));
    if (text.length > 0 && text.data[text.length - 1] == ',')
        text.length--;
    return slice_after(text, slice_starts_with(text, SLICE(",")));
}

/* Beside other values, a list whose items have no times is a part of one reading. */
static bool holds_readings(struct bundle bundle, struct paths *paths)
{
    bool needs_time = bundle.before.length > 0 || bundle.after.length > 0;
    struct slice first;
    return bundle_next(&bundle, &first) && is_reading(first, paths, needs_time);
}

static bool open_envelope(struct bundle *bundle, struct slice json, struct paths *paths)
{
    struct scan scan = scan_begin(json);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value)) {
        if (!is_array_of_objects(value.raw) || !names_readings(token_unquoted(&key)) ||
            paths_look_up(paths, token_unquoted(&key))->leads_further)
            continue;
        bundle->before = members_between(json.data + 1, key.raw.data);
        bundle->after =
            members_between(value.raw.data + value.raw.length, json.data + json.length - 1);
        enter(bundle, value.raw);
        if (holds_readings(*bundle, paths))
            return true;
    }
    return false;
}

bool bundle_open(struct bundle *bundle, struct slice json, struct paths *paths)
{
    *bundle = (struct bundle){0};
    if (!is_array_of_objects(json))
        return json.data[0] == '{' && open_envelope(bundle, json, paths);
    enter(bundle, json);
    return true;
}

static void append_members(struct buffer *object, struct slice members)
{
    if (members.length == 0)
        return;
    if (object->length > 1)
        buffer_append_byte(object, ',');
    buffer_append_slice(object, members);
}

struct slice bundle_complete(const struct bundle *bundle, struct slice item, struct buffer *scratch)
{
    if (item.data[0] != '{' || bundle->before.length + bundle->after.length == 0)
        return item;
    scratch->length = 0;
    buffer_append_byte(scratch, '{');
    append_members(scratch, members_between(item.data + 1, item.data + item.length - 1));
    append_members(scratch, bundle->before);
    append_members(scratch, bundle->after);
    buffer_append_byte(scratch, '}');
    return buffer_slice(scratch);
}
