#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

size_t text_decode_character(struct slice text, int32_t *code)
{
    utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.length, code);
    return length > 0 ? (size_t)length : 0;
}

size_t text_character_length(struct slice text)
{
    return text_decode_character(text, &(int32_t){0});
}

void text_encode_character(struct buffer *out, int32_t code)
{
    uint8_t *room = (uint8_t *)buffer_reserve(out, 4);
    out->length += (size_t)utf8proc_encode_char(code, room);
}

bool text_is_utf8(struct slice text)
{
    for (size_t i = 0; i < text.length;) {
        size_t length =
            (uint8_t)text.data[i] < 0x80 ? 1 : text_character_length(slice_after(text, i));
        if (length == 0)
            return false;
        i += length;
    }
    return true;
}

size_t text_count_characters(struct slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += ((uint8_t)text.data[i] & 0xc0) != 0x80;
    return count;
}

bool text_is_letter_or_digit(int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

struct slice text_shorten(struct slice text, size_t limit)
{
    if (text.length <= limit)
        return text;
    while (limit > 0 && ((uint8_t)text.data[limit] & 0xc0) == 0x80)
        limit--;
    return (struct slice){text.data, limit};
}

struct slice text_without_byte_order_mark(struct slice text)
{
    struct slice mark = SLICE(TEXT_BYTE_ORDER_MARK);
    return slice_starts_with(text, mark) ? slice_after(text, mark.length) : text;
}

/* Returns how many bytes of `text` it dealt with. */
static size_t append_character(struct buffer *out, struct slice text)
{
    size_t length = text_character_length(text);
    buffer_append_slice(out, length ? (struct slice){text.data, length} : SLICE("\xef\xbf\xbd"));
    return MAX(length, 1);
}

static void append_ascii_escaped(struct buffer *out, uint8_t byte)
{
    if (byte == '"' || byte == '\\')
        buffer_append_byte(out, '\\');
    if (byte >= ' ')
        buffer_append_byte(out, byte);
    else if (byte == '\n')
        buffer_append_text(out, "\\n");
    else
        buffer_printf(out, "\\u%04x", byte);
}

void text_append_json_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.length;) {
        if ((uint8_t)text.data[i] < 0x80)
            append_ascii_escaped(out, (uint8_t)text.data[i++]);
        else
            i += append_character(out, slice_after(text, i));
    }
    buffer_append_byte(out, '"');
}

void text_append_decimal(struct buffer *out, int64_t value, int decimals)
{
    char digits[24];
    char *end = digits + sizeof digits;
    char *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--at = '-';
    buffer_append_slice(out, slice_between(at, end));
}

void text_append_integer(struct buffer *out, int64_t value)
{
    text_append_decimal(out, value, 0);
}

void text_append_number(struct buffer *out, double value)
{
    /* Sensors send few decimals, and those need no printf. */
    double scale = 1;
    for (int decimals = 0; decimals <= 6 && fabs(value * scale) < 1e15; decimals++) {
        int64_t scaled = llround(value * scale);
        if ((double)scaled / scale == value) {
            text_append_decimal(out, scaled, decimals);
            return;
        }
        scale *= 10;
    }
    char text[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(text, sizeof text, "%.*g", precision, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_append_text(out, text);
}

size_t text_distance(const char *a, const char *b)
{
    size_t row[64];
    size_t length = strlen(b);
    if (length >= COUNT_OF(row))
        return SIZE_MAX;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void text_write_hex(char *text, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 15];
    }
    *text = '\0';
}
