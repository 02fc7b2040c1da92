#include "refine/file/cell.h"

#include "base/memory.h"
#include "base/time_parts.h"

#include <ctype.h>
#include <math.h>

#define MINUS_SIGN "\u2212"
#define UNIT_BYTES_MAX 16

static size_t blank_length(const char *at, size_t room, bool backwards)
{
    static const char *const wide[] = {"\u00a0", "\u202f", "\u3000", "\u200b",
                                       TEXT_BYTE_ORDER_MARK};
    uint8_t byte = room > 0 ? (uint8_t)at[backwards ? -1 : 0] : 'x';
    /* 1A ended a file in DOS, and old loggers still write it. */
    if (byte < 0x80)
        return isspace(byte) || byte == '\0' || byte == 0x1a;
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        size_t length = strlen(wide[i]);
        if (length <= room && memcmp(backwards ? at - length : at, wide[i], length) == 0)
            return length;
    }
    return 0;
}

struct slice cell_trim(struct slice text)
{
    for (size_t length; (length = blank_length(text.data, text.length, false)) > 0;)
        text = slice_after(text, length);
    for (size_t length; (length = blank_length(text.data + text.length, text.length, true)) > 0;)
        text.length -= length;
    return text;
}

bool cell_starts_with_digit(struct slice text)
{
    return text.length > 0 && isdigit((uint8_t)text.data[0]);
}

bool cell_is_one_of(struct slice text, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == text.length && strncasecmp(words, text.data, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static bool take_byte(struct slice *text, char byte)
{
    if (text->length == 0 || text->data[0] != byte)
        return false;
    *text = slice_after(*text, 1);
    return true;
}

static void put(struct cell_number *number, char byte)
{
    if (number->length < CELL_NUMBER_SIZE)
        number->json[number->length++] = byte;
}

static int copy_digits(struct slice *text, struct cell_number *number)
{
    int count = 0;
    for (; cell_starts_with_digit(*text); count++, *text = slice_after(*text, 1))
        put(number, text->data[0]);
    return count;
}

static bool take_group_mark(struct slice *text, char decimal)
{
    const char *marks[] = {decimal == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; text->length > 1 && text->data[0] != decimal && i < COUNT_OF(marks); i++) {
        struct slice rest = *text;
        if (*marks[i] == *rest.data && time_take_text(&rest, marks[i]) &&
            cell_starts_with_digit(rest)) {
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool copy_whole_part(struct slice *text, char decimal, struct cell_number *number)
{
    while (text->length > 1 && text->data[0] == '0' && isdigit((uint8_t)text->data[1])) {
        number->is_padded = true;
        *text = slice_after(*text, 1);
    }
    bool starts_with_zero = number->is_padded || slice_starts_with(*text, SLICE("0"));
    int digits = copy_digits(text, number);
    if (digits == 0) {
        put(number, '0');
        return text->length > 1 && text->data[0] == decimal && isdigit((uint8_t)text->data[1]);
    }
    while (take_group_mark(text, decimal))
        if (digits > 3 || starts_with_zero || copy_digits(text, number) != 3)
            return false;
    return true;
}

static bool copy_exponent(struct slice *text, struct cell_number *number)
{
    struct slice rest = *text;
    if (!take_byte(&rest, 'e') && !take_byte(&rest, 'E'))
        return false;
    bool is_negative = take_byte(&rest, '-');
    if (!is_negative)
        take_byte(&rest, '+');
    if (!cell_starts_with_digit(rest))
        return false;
    put(number, 'e');
    if (is_negative)
        put(number, '-');
    copy_digits(&rest, number);
    *text = rest;
    return true;
}

static bool take_minus(struct slice *text)
{
    if (text->length < 2)
        return false;
    char last = text->data[text->length - 1];
    if (last == '-' || (last == ')' && take_byte(text, '('))) {
        text->length--;
        return true;
    }
    if (cell_starts_with_digit(*text) || take_byte(text, '+'))
        return false;
    return take_byte(text, '-') || time_take_text(text, MINUS_SIGN);
}

static bool may_be_unit(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (!isalpha(byte) && byte != '%' && byte < 0x80 &&
            !(i > 0 && (isdigit(byte) || byte == '/')))
            return false;
    }
    return text.length <= UNIT_BYTES_MAX;
}

bool cell_read_number(struct slice text, char decimal, struct cell_number *number)
{
    number->length = 0;
    number->decimals = 0;
    number->is_padded = false;
    if (take_minus(&text))
        put(number, '-');
    if (!copy_whole_part(&text, decimal, number))
        return false;
    number->is_whole = !take_byte(&text, decimal);
    if (!number->is_whole && cell_starts_with_digit(text)) {
        put(number, '.');
        number->decimals = copy_digits(&text, number);
    }
    bool has_exponent = copy_exponent(&text, number);
    if (number->length == CELL_NUMBER_SIZE)
        return false;
    number->json[number->length] = '\0';
    number->is_whole &= !has_exponent;
    number->unit = cell_trim(text);
    return may_be_unit(number->unit) && (!has_exponent || isfinite(strtod(number->json, NULL)));
}

bool cell_read_any_number(struct slice text, struct cell_number *number)
{
    bool has_comma = slice_contains(text, ',');
    return cell_read_number(text, has_comma ? ',' : '.', number) ||
           cell_read_number(text, has_comma ? '.' : ',', number);
}

bool cell_read_time(struct slice text, enum date_order order, int64_t *time, bool *has_zone)
{
    const char *dash = memmem(text.data, text.length, " - ", 3);
    if (dash && slice_contains(slice_between(text.data, dash), ':'))
        text = slice_between(text.data, dash);
    for (enum date_order each = 0; each < DATE_ORDERS; each++)
        if ((order == each || order == DATE_ORDERS) &&
            time_recognise_in_order(text, each, time, has_zone))
            return true;
    return false;
}

struct slice cell_without_first_day(struct slice text)
{
    struct slice date = {text.data, strlen("1899-12-30")};
    bool has_one =
        text.length > date.length + 1 &&
        cell_is_one_of(date, "1899-12-30 1899-12-31 1900-01-01 30/12/1899 12/30/1899 30.12.1899");
    return has_one ? slice_after(text, date.length + 1) : text;
}

/* -999 also stands for -999.0. */
static bool is_same_value(struct slice text, struct slice word)
{
    struct cell_number a;
    struct cell_number b;
    return slice_equal(text, word) ||
           (cell_read_any_number(word, &b) && cell_read_any_number(text, &a) &&
            b.unit.length == 0 && strtod(a.json, NULL) == strtod(b.json, NULL));
}

static bool is_given(struct slice text, const char *given)
{
    struct slice rest = slice_of(given);
    struct cell_number number;
    /* -999,9 is one number, and does not make every 9 a missing value. */
    if (cell_read_number(rest, ',', &number) && number.decimals <= 2 && number.unit.length == 0)
        return is_same_value(text, rest);
    if (slice_equal(text, rest))
        return true;
    for (struct slice word; slice_split(&rest, ',', &word);)
        if (is_same_value(text, slice_trim(word)))
            return true;
    return false;
}

enum cell_absence cell_absence(struct slice text, const char *given)
{
    if (text.length == 0 || (given && is_given(text, given)))
        return CELL_MISSING;
    if (isdigit((uint8_t)text.data[text.length - 1]) || text.length > 16)
        return CELL_PRESENT;
    /* Na is sodium, and Nat and Nan are names. */
    if (slice_is(text, "NA") || slice_is(text, "NaT") ||
        (cell_is_one_of(text, "n/a nan -nan null \\N <NA> #N/A #NV (null)") &&
         !slice_is(text, "Nan")))
        return CELL_MISSING;
    size_t marks = 0;
    while (marks < text.length && text.data[marks] && strchr("-.?*/_=", text.data[marks]))
        marks++;
    bool is_word = cell_is_one_of(text, "inf -inf +inf infinity -infinity "
                                        "na n.a. n.a nd n/d none nil missing m mm nodata unknown "
                                        "unavailable undefined \u2013 \u2014") ||
                   slice_is_any_case(text, "no data");
    return marks == text.length || is_word ? CELL_MAY_BE_MISSING : CELL_PRESENT;
}
