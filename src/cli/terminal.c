#include "cli/terminal.h"

#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"

#include <stdio.h>
#include <utf8proc.h>

static bool sets_direction(int32_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool is_unsafe(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || sets_direction(code);
}

size_t terminal_append_text(struct buffer *out, struct slice text)
{
    size_t width = 0;
    while (text.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(text, &code);
        size_t before = out->length;
        if (length > 0 && !is_unsafe(code)) {
            buffer_append(out, text.data, length);
            width += (size_t)utf8proc_charwidth(code);
        } else {
            const char *spelling = code == '\n' ? "\\n" : code > 0xff ? "\\u%04x" : "\\x%02x";
            buffer_printf(out, spelling, length > 0 ? code : (uint8_t)text.data[0]);
            width += out->length - before;
        }
        text = slice_after(text, MAX(length, 1));
    }
    return width;
}

void terminal_append_json(struct buffer *out, struct slice json)
{
    while (json.length > 0) {
        int32_t code = 0;
        size_t length = text_decode_character(json, &code);
        length = MAX(length, 1);
        if (code > '~' && is_unsafe(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_append(out, json.data, length);
        json = slice_after(json, length);
    }
}

void terminal_append_value(struct buffer *out, const json_t *value)
{
    char *text = keys_to_text(value);
    terminal_append_json(out, slice_of(text));
    buffer_append_byte(out, '\n');
    free(text);
}

void terminal_tell(const char *speaker, const char *words)
{
    struct buffer clean = {0};
    terminal_append_text(&clean, slice_of(words ? words : ""));
    fprintf(stderr, "%s: %s\n", speaker, buffer_text(&clean));
    buffer_free(&clean);
}

int terminal_clean_error(struct error *err)
{
    struct buffer clean = {0};
    terminal_append_text(&clean, slice_of(err->message));
    error_format(err, err->code, "%s", buffer_text(&clean));
    buffer_free(&clean);
    return -1;
}
