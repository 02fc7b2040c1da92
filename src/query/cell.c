#include "query/cell.h"

#include "base/text.h"

#include <ctype.h>
#include <duckdb.h>
#include <float.h>
#include <math.h>

__extension__ typedef unsigned __int128 wide;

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

/* Steele and White's way: the fraction's digits, until no other double is as near to them. */
static void write_fixed(struct buffer *out, double value)
{
    int exponent = 0;
    wide halves = (uint64_t)ldexp(frexp(value, &exponent), DBL_MANT_DIG + 1);
    int point = DBL_MANT_DIG + 1 - exponent;
    wide one = (wide)1 << point;
    text_append_integer(out, (int64_t)(halves >> point));
    buffer_append_byte(out, '.');
    wide rest = halves & (one - 1);
    for (wide margin = 10;; margin *= 10) {
        rest *= 10;
        int digit = (int)(rest >> point);
        rest &= one - 1;
        bool may_end = rest < margin;
        bool may_end_above = rest + margin > one;
        bool is_nearer_above = 2 * rest + (wide)(digit % 2) > one;
        buffer_append_byte(out, '0' + digit + (may_end_above && (!may_end || is_nearer_above)));
        if (may_end || may_end_above)
            return;
    }
}

void cell_write_real(struct buffer *out, double value)
{
    if (value == 0 || (fabs(value) >= 1e-4 && fabs(value) < 1e15)) {
        buffer_append(out, "-", signbit(value) != 0);
        write_fixed(out, fabs(value));
        return;
    }
    /* Many times slower. */
    duckdb_value number = duckdb_create_double(value);
    char *text = duckdb_get_varchar(number);
    buffer_append_text(out, text);
    duckdb_free(text);
    duckdb_destroy_value(&number);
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
