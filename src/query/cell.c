#include "query/cell.h"

#include <ctype.h>

static size_t span(struct slice text, const char *bytes, bool wanted)
{
    size_t length = 0;
    while (length < text.length &&
           (text.data[length] && strchr(bytes, text.data[length])) == wanted)
        length++;
    return length;
}

static bool looks_like_formula(struct slice text)
{
    if (span(text, "=@\t\r", true) > 0)
        return true;
    if (span(text, "+-", true) == 0)
        return false;
    return span(slice_after(text, 1), "0123456789.", true) < text.length - 1;
}

void cell_write_csv(struct buffer *out, struct slice text, bool is_users)
{
    bool is_guarded = is_users && looks_like_formula(text);
    /* Spreadsheets in many countries split on semicolons. */
    if (!is_guarded && text.length > 0 && span(text, ",;\"\r\n\t", false) == text.length) {
        buffer_append_slice(out, text);
        return;
    }
    buffer_append_text(out, is_guarded ? "\"'" : "\"");
    buffer_append_doubling(out, text, '"');
    buffer_append_byte(out, '"');
}

static size_t string_length(struct slice text)
{
    size_t length = 1;
    while (length < text.length && text.data[length] != '"')
        length += text.data[length] == '\\' ? 2 : 1;
    return length < text.length ? length + 1 : text.length;
}

static void write_word(struct buffer *out, struct slice word)
{
    bool negative = word.data[0] == '-';
    struct slice rest = slice_after(word, negative);
    if (slice_is_any_case(rest, "nan") || slice_is_any_case(rest, "inf") ||
        slice_is_any_case(rest, "infinity")) {
        buffer_append_text(out, "null");
        return;
    }
    /* A DECIMAL with no whole digits is written .5 */
    if (slice_starts_with(rest, SLICE(".")))
        buffer_append_text(out, negative ? "-0" : "0");
    else
        rest = word;
    buffer_append_slice(out, rest);
}

void cell_write_json(struct buffer *out, struct slice text)
{
    while (text.length > 0) {
        char first = text.data[0];
        size_t word = span(text, "{}[],:\" \t\r\n", false);
        size_t length = first == '"' ? string_length(text) : word > 0 ? word : 1;
        bool closes = first == ']' || first == '}';
        /* DuckDB's JSON type allows a comma before a closing bracket. */
        if (closes && out->data[out->length - 1] == ',')
            out->length--;
        if (word > 0)
            write_word(out, (struct slice){text.data, word});
        else if (!isspace((unsigned char)first))
            buffer_append(out, text.data, length);
        text = slice_after(text, length);
    }
}
