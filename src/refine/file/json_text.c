#include "refine/file/json_text.h"

#include "base/text.h"
#include "base/time_parts.h"
#include "refine/file/inlet.h"

#include <ctype.h>

size_t json_text_gap(struct slice text)
{
    struct slice rest = text;
    while (rest.length > 0) {
        char byte = rest.data[0];
        if (isspace((uint8_t)byte) || byte == ',' || byte == '\0' || byte == '\x1e')
            rest = slice_after(rest, 1);
        else if (byte == '#' || slice_starts_with(rest, SLICE("//")) ||
                 slice_starts_with(rest, SLICE("```")))
            rest = slice_after(rest, source_first_line(rest).length);
        else if (byte != *TEXT_BYTE_ORDER_MARK || !time_take_text(&rest, TEXT_BYTE_ORDER_MARK))
            break;
    }
    return text.length - rest.length;
}

static bool starts_container(struct slice text)
{
    text = slice_after(text, json_text_gap(text));
    struct slice inside = text.length > 0 ? slice_trim(slice_after(text, 1)) : text;
    if (inside.length == 0 || !inside.data[0])
        return false;
    /* "[Header]" and "[2026-01-31 09:30]" start text files. */
    return text.data[0] == '{' ? strchr("\"'}", inside.data[0]) != NULL
                               : text.data[0] == '[' && strchr("{[]\"/", inside.data[0]);
}

bool json_text_starts(struct slice text)
{
    /* The first line of a log is often only the end of one. */
    struct slice first = slice_trim(source_first_line(text));
    bool is_tail = first.length > 0 && first.data[first.length - 1] == '}';
    return starts_container(text) ||
           (is_tail && starts_container(slice_after(text, source_first_line(text).length)));
}

size_t json_text_walk(struct json_walk *walk, struct slice text)
{
    size_t at = 0;
    for (; at < text.length && !walk->has_ended; at++) {
        char byte = text.data[at];
        if (walk->in_string) {
            walk->in_string = walk->after_backslash || byte != '"';
            walk->after_backslash = !walk->after_backslash && byte == '\\';
            walk->has_ended = !walk->in_string && walk->depth == 0;
        } else if (byte == '"') {
            walk->in_string = true;
        } else if (byte == '{' || byte == '[') {
            walk->depth++;
        } else if (walk->depth == 0 && byte && strchr(",]} \t\r\n", byte)) {
            walk->has_ended = true;
            return at;
        } else if (byte == '}' || byte == ']') {
            walk->has_ended = --walk->depth == 0;
        }
    }
    return at;
}

void json_text_repair(struct slice text, struct buffer *out)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    while (text.length > 0) {
        size_t length = text.data[0] == '"' ? json_text_walk(&(struct json_walk){0}, text) : 1;
        struct slice written = {text.data, length};
        struct slice after = text.data[0] == ',' ? slice_trim(slice_after(text, 1)) : SLICE("");
        if (slice_starts_with(after, SLICE("}")) || slice_starts_with(after, SLICE("]")))
            written.length = 0;
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if (slice_starts_with(text, slice_of(words[i]))) {
                length = strlen(words[i]);
                written = SLICE("null");
            }
        }
        buffer_append_slice(out, written);
        text = slice_after(text, length);
    }
}
