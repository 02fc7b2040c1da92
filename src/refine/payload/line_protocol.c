#include "refine/payload/line_protocol.h"

#include "base/text.h"
#include "refine/convert.h"

#include <math.h>

#define ESCAPED ", =" /* in names, after a backslash; any other backslash is itself */

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool take(struct slice *text, char byte)
{
    if (text->length == 0 || text->data[0] != byte)
        return false;
    *text = slice_after(*text, 1);
    return true;
}

static struct slice take_first(struct slice *text, size_t count)
{
    struct slice first = {text->data, count};
    *text = slice_after(*text, count);
    return first;
}

static void skip(struct slice *text, const char *bytes)
{
    while (text->length > 0 && is_one_of(text->data[0], bytes))
        *text = slice_after(*text, 1);
}

static bool has_escape_at(struct slice text, size_t at, const char *escaped)
{
    return text.data[at] == '\\' && at + 1 < text.length && is_one_of(text.data[at + 1], escaped);
}

static struct slice take_until(struct slice *text, const char *ends)
{
    size_t length = 0;
    while (length < text->length && !is_one_of(text->data[length], ends))
        length += has_escape_at(*text, length, ESCAPED) ? 2 : 1;
    return take_first(text, length);
}

/* A string keeps its quotes, and may span lines. One that never ends is empty. */
static struct slice take_field_value(struct slice *text)
{
    if (!slice_starts_with(*text, SLICE("\"")))
        return take_until(text, ", \r\n");
    size_t length = 1;
    while (length < text->length && text->data[length] != '"')
        length += has_escape_at(*text, length, "\"\\") ? 2 : 1;
    return take_first(text, length < text->length ? length + 1 : 0);
}

static bool take_key(struct slice *text, struct slice *key)
{
    *key = take_until(text, "=, \r\n");
    return key->length > 0 && take(text, '=');
}

bool line_protocol_next_tag(struct slice *tags, struct slice *key, struct slice *value)
{
    if (!take(tags, ',') || !take_key(tags, key))
        return false;
    *value = take_until(tags, ", \r\n");
    return value->length > 0;
}

static struct slice unescape(struct slice text, const char *escaped, struct buffer *scratch)
{
    if (!slice_contains(text, '\\'))
        return text;
    scratch->length = 0;
    for (size_t at = 0; at < text.length; at++) {
        at += has_escape_at(text, at, escaped);
        buffer_append_byte(scratch, text.data[at]);
    }
    return buffer_slice(scratch);
}

struct slice line_protocol_name(struct slice written, struct buffer *scratch)
{
    return unescape(written, ESCAPED, scratch);
}

/* NULL unless it is a boolean. */
static const char *as_boolean(struct slice value)
{
    if (slice_is_any_case(value, "t") || slice_is_any_case(value, "true"))
        return "true";
    return slice_is_any_case(value, "f") || slice_is_any_case(value, "false") ? "false" : NULL;
}

static bool has_integer_mark(struct slice value)
{
    return is_one_of(value.data[value.length - 1], "iu");
}

/* It may be a nan. */
static bool read_number(struct slice value, struct token *number)
{
    bool is_marked = has_integer_mark(value);
    value.length -= is_marked;
    if (scan_scalar(value, number) && (number->kind == TOKEN_NUMBER || token_is_nan(number)))
        return !is_marked || number->is_integer;
    return !is_marked && convert_written_number(value, number) && isfinite(number->real);
}

static const char *read_fields(struct slice *text, struct point *point)
{
    const char *start = text->data;
    do {
        struct slice key;
        if (!take_key(text, &key))
            return "a field such as value=1 was expected";
        struct slice value = take_field_value(text);
        if (value.length == 0)
            return "a field has no value, or its string no end";
        if (value.data[0] != '"' && !as_boolean(value) && !read_number(value, &(struct token){0}))
            return "a field is no number, boolean or string in double quotes";
    } while (take(text, ','));
    point->fields = slice_between(start, text->data);
    return NULL;
}

static const char *read_point(struct slice *text, struct point *point)
{
    point->measurement = take_until(text, ", \r\n");
    if (point->measurement.length == 0)
        return "the measurement is missing";
    const char *tags = text->data;
    for (struct slice key, value; slice_starts_with(*text, SLICE(","));)
        if (!line_protocol_next_tag(text, &key, &value))
            return "a tag such as room=hall was expected";
    point->tags = slice_between(tags, text->data);
    skip(text, " ");
    const char *problem = read_fields(text, point);
    if (problem)
        return problem;
    if (text->length > 0 && !is_one_of(text->data[0], " \r\n"))
        return "more follows a string";
    point->time = slice_trim(take_until(text, "\n"));
    struct token time;
    if (point->time.length > 0 &&
        !(scan_scalar(point->time, &time) && time.kind == TOKEN_NUMBER && time.fits))
        return "what follows the fields is not a time in whole units";
    return NULL;
}

bool line_protocol_next(struct slice *rest, struct point *point)
{
    for (skip(rest, " \t\r\n"); slice_starts_with(*rest, SLICE("#")); skip(rest, " \t\r\n"))
        take_until(rest, "\n");
    if (rest->length == 0)
        return false;
    struct slice start = *rest;
    *point = (struct point){0};
    point->problem = read_point(rest, point);
    /* A stray quote must not take the following lines with it. */
    if (point->problem) {
        *rest = start;
        take_until(rest, "\n");
    }
    point->line = slice_trim(slice_between(start.data, rest->data));
    if (!point->problem && !text_is_utf8(point->line))
        point->problem = "it is not UTF-8";
    return true;
}

static void append_number(struct buffer *json, struct slice value)
{
    struct token number;
    read_number(value, &number);
    if (number.kind == TOKEN_NUMBER && !scan_scalar(number.raw, &(struct token){0})) {
        text_append_number(json, number.real);
        return;
    }
    buffer_append_slice(json, number.raw);
    /* However many digits a float has, it is not an integer that has to stay exact. */
    if (number.is_integer && !has_integer_mark(value) && fabs(number.real) >= 0x1p53)
        buffer_append_text(json, ".0");
}

static void append_field_value(struct buffer *json, struct slice value, struct buffer *scratch)
{
    if (value.data[0] == '"')
        translation_append_text(
            json, unescape((struct slice){value.data + 1, value.length - 2}, "\"\\", scratch));
    else if (as_boolean(value))
        buffer_append_text(json, as_boolean(value));
    else
        append_number(json, value);
}

void line_protocol_append_values(const struct point *point, struct buffer *json,
                                 struct buffer *scratch)
{
    struct slice key;
    struct slice value;
    for (struct slice tags = point->tags; line_protocol_next_tag(&tags, &key, &value);) {
        translation_append_key(json, line_protocol_name(key, scratch));
        translation_append_text(json, line_protocol_name(value, scratch));
    }
    for (struct slice fields = point->fields; take_key(&fields, &key); take(&fields, ',')) {
        translation_append_key(json, line_protocol_name(key, scratch));
        append_field_value(json, take_field_value(&fields), scratch);
    }
}

struct slice line_protocol_time_key(const struct point *point, const struct sources *time_from)
{
    struct slice key;
    for (struct slice fields = point->fields; time_from && take_key(&fields, &key);
         take(&fields, ',')) {
        if (sources_find(time_from, key) >= 0)
            return SLICE("point_time");
        take_field_value(&fields);
    }
    return translation_time_key(time_from);
}

/* `t=21 h=40` would pass for the measurement "t=21". */
bool line_protocol_is_likely(struct slice text)
{
    struct point point;
    for (int tries = 0; tries < 2 && line_protocol_next(&text, &point); tries++)
        if (!point.problem)
            return !slice_contains(point.measurement, '=');
    return false;
}

void line_protocol_translate(struct translation *translation, struct slice text,
                             const struct sources *time_from)
{
    struct buffer *json = &translation->json;
    struct point point;
    while (translation_may_go_on(translation) && line_protocol_next(&text, &point)) {
        if (point.problem) {
            buffer_printf(json, "the line is not line protocol: %s", point.problem);
            translation_end_reject(translation, point.line);
            continue;
        }
        buffer_append_byte(json, '{');
        if (point.time.length > 0) {
            translation_append_key(json, line_protocol_time_key(&point, time_from));
            buffer_append_slice(json, point.time);
        }
        translation_append_key(json, SLICE("measurement"));
        translation_append_text(json, line_protocol_name(point.measurement, &translation->scratch));
        line_protocol_append_values(&point, json, &translation->scratch);
        buffer_append_byte(json, '}');
        translation_end_reading(translation, point.line);
    }
}
