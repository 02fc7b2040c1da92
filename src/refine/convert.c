#include "refine/convert.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/time_format.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <math.h>

#define QUOTED_BYTES_MAX 60
#define LISTED_VALUES_MAX 8
#define WRITTEN_NUMBER_MAX 64
#define EXACT_DIGITS 15 /* a double holds any number of so many */
#define TWO_TO_53 0x1p53
#define TWO_TO_63 0x1p63

static bool is_among(struct slice word, const char *const *words)
{
    while (*words && !slice_is_any_case(word, *words))
        words++;
    return *words != NULL;
}

static bool is_digit_at(struct slice text, size_t index)
{
    return index < text.length && isdigit((unsigned char)text.data[index]);
}

/* Returns the length of the number as JSON would have it. */
static size_t respell_number(struct slice text, char json[WRITTEN_NUMBER_MAX + 1])
{
    size_t length = 0;
    if (text.data[0] == '-')
        json[length++] = '-';
    size_t at = text.data[0] == '-' || text.data[0] == '+';
    if (!is_digit_at(text, at)) {
        if (!is_digit_at(text, at + 1) || text.data[at] != '.')
            return 0;
        json[length++] = '0';
    }
    while (text.data[at] == '0' && is_digit_at(text, at + 1))
        at++;
    memcpy(json + length, text.data + at, text.length - at);
    length += text.length - at;
    return length - (json[length - 1] == '.' && !memchr(json, '.', length - 1));
}

bool convert_written_number(struct slice text, struct token *number)
{
    char json[WRITTEN_NUMBER_MAX + 1];
    text = slice_trim(text);
    if (text.length == 0 || text.length > WRITTEN_NUMBER_MAX)
        return false;
    bool is_number = scan_scalar((struct slice){json, respell_number(text, json)}, number);
    number->raw = text;
    return is_number;
}

/* Many devices put their numbers in quotes. */
static inline const struct token *as_number(struct converter *converter, const struct token *token,
                                            struct token *inner)
{
    if (token->kind == TOKEN_STRING &&
        convert_written_number(scan_text(token, &converter->scratch), inner))
        return inner;
    return token->kind == TOKEN_NUMBER ? token : NULL;
}

/* Where nobody has said that a string is a number, it must not be something else that looks like
 * one: 0042, +4512345678, the hex 12E4, or more digits than a double holds. */
static bool is_quantity(const struct token *string, struct token *number)
{
    if (string->kind != TOKEN_STRING || !convert_written_number(token_unquoted(string), number))
        return false;
    struct slice text = slice_after(number->raw, number->raw.data[0] == '-');
    if (slice_contains(text, '.'))
        return text.data[text.length - 1] != '.' && isfinite(number->real);
    if (!number->is_integer)
        return (slice_contains(text, '-') || slice_contains(text, '+')) && isfinite(number->real);
    return text.data[0] != '+' && (text.data[0] != '0' || text.length == 1) &&
           text.length <= EXACT_DIGITS;
}

/* In capitals, it is more often the level of a log line. */
static bool spells_nan(struct slice text)
{
    struct token token;
    return scan_scalar(text, &token) && token_is_nan(&token) && !slice_is(text, "INF");
}

bool convert_is_missing(const struct token *token, enum column_type type)
{
    if (token->kind != TOKEN_STRING || type == COLUMN_TEXT)
        return false;
    struct slice text = slice_trim(token_unquoted(token));
    return text.length == 0 || spells_nan(text);
}

/* 20270131, 202701310930 and 20270131093000 would pass for epochs of 1970, 1976 and 2612. */
static bool looks_like_date(const struct token *number)
{
    size_t digits = number->raw.length;
    if (!number->fits || (digits != 8 && digits != 12 && digits != 14))
        return false;
    int64_t date = number->integer / (digits == 8 ? 1 : digits == 12 ? 10000 : 1000000);
    int64_t month = date / 100 % 100;
    int64_t day = date % 100;
    return date >= 19700101 && date < 21000101 && month >= 1 && month <= 12 && day >= 1 &&
           day <= 31;
}

/* 10^11 is the year 5138 in seconds, and 1973 in milliseconds. */
static bool convert_epoch(const struct token *number, int64_t *time)
{
    double size = fabs(number->real);
    if (size >= TWO_TO_63 || looks_like_date(number))
        return false;
    int64_t unit = size < 1e11 ? SECOND : size < 1e14 ? MILLISECOND : 1;
    if (size >= 1e17)
        *time = (number->fits ? number->integer : (int64_t)number->real) / 1000;
    else
        *time = number->fits ? number->integer * unit : llround(number->real * (double)unit);
    return *time >= TIMESTAMP_MIN && *time <= TIMESTAMP_MAX;
}

/* Digits alone are an epoch before they are a date. */
static bool read_time(struct converter *converter, const struct token *token, int64_t *time,
                      bool *has_zone)
{
    struct slice text = token->kind == TOKEN_STRING
                            ? slice_trim(scan_text(token, &converter->scratch))
                            : token->raw;
    if (converter->time_format && time_format_parse(converter->time_format, text, time, has_zone))
        return true;
    if (token->kind == TOKEN_STRING && timestamp_parse(text, time, has_zone))
        return true;
    struct token inner;
    const struct token *number = as_number(converter, token, &inner);
    *has_zone = true;
    if (number)
        return convert_epoch(number, time);
    /* A guess could read day and month against the format. */
    return !converter->time_format && time_recognise(text, time, has_zone);
}

bool convert_time(struct converter *converter, const struct token *token, int64_t *time,
                  bool *is_absolute)
{
    if ((token->kind != TOKEN_STRING && token->kind != TOKEN_NUMBER) ||
        !read_time(converter, token, time, is_absolute))
        return false;
    if (!*is_absolute && converter->zone)
        *time = zone_to_utc(converter->zone, *time);
    return true;
}

static bool float_is_exact(const struct token *number)
{
    if (!number->is_integer || fabs(number->real) < TWO_TO_53)
        return isfinite(number->real);
    return number->fits && number->real < TWO_TO_63 && (int64_t)number->real == number->integer;
}

/* 12.0 and 1e3 are whole numbers too. */
static bool convert_integer(const struct token *number, int64_t *integer)
{
    if (number->is_integer) {
        *integer = number->integer;
        return number->fits;
    }
    if (fabs(number->real) >= TWO_TO_53 || number->real != trunc(number->real))
        return false;
    *integer = (int64_t)number->real;
    return true;
}

/* The last word of device_id, deviceId or deviceID. */
static struct slice last_word(struct slice path)
{
    const char *end = path.data + path.length;
    const char *at = end;
    while (at > path.data && islower((unsigned char)at[-1]))
        at--;
    if (at < end && at > path.data && isupper((unsigned char)at[-1]))
        return slice_between(at - 1, end);
    while (at > path.data && isupper((unsigned char)at[-1]))
        at--;
    return slice_between(at, end);
}

/* Under these, "42" and "1.10" are names, whose next may be "A7" or "1.10.1". */
static bool names_a_label(struct slice path)
{
    static const char *const words[] = {"id",  "serial", "sn",   "version", "firmware", "fw",
                                        "eui", "mac",    "addr", "address", "imei",     NULL};
    return is_among(last_word(path), words);
}

/* What senders put in place of a value says nothing of the values to come. */
static bool is_placeholder(struct slice text)
{
    static const char *const words[] = {"",     "-",       "--",          "---",       "n/a",
                                        "null", "unknown", "unavailable", "undefined", NULL};
    return is_among(text, words);
}

bool convert_infer_type(const struct token *token, struct slice path, enum column_type *type)
{
    *type = token->kind == TOKEN_BOOL ? COLUMN_BOOL : COLUMN_FLOAT;
    if (token->kind != TOKEN_STRING)
        return token->kind < TOKEN_ARRAY;
    struct slice text = slice_trim(token_unquoted(token));
    if (names_a_label(path) || !(spells_nan(text) || is_quantity(token, &(struct token){0})))
        *type = COLUMN_TEXT;
    return !is_placeholder(text);
}

bool convert_may_be_quantity(const struct token *token, struct slice path)
{
    bool is_number = token->kind == TOKEN_NUMBER ||
                     (token->kind == TOKEN_STRING && !token->has_escapes &&
                      convert_written_number(token_unquoted(token), &(struct token){0}));
    return is_number && !names_a_label(path);
}

bool convert_padded_integer(const struct token *token, double *number)
{
    struct token inner;
    if (token->kind != TOKEN_STRING || !convert_written_number(token_unquoted(token), &inner))
        return false;
    *number = inner.real;
    return inner.is_integer && inner.raw.length <= EXACT_DIGITS;
}

bool convert_exactly(struct converter *converter, const struct token *token, enum column_type type,
                     struct scalar *value)
{
    struct token inner;
    bool is_absolute = false;
    switch (type) {
    case COLUMN_FLOAT:
    case COLUMN_INT:
        if (token->kind != TOKEN_NUMBER && !is_quantity(token, &inner))
            return false;
        token = token->kind == TOKEN_NUMBER ? token : &inner;
        value->cell.real = token->real;
        return type == COLUMN_FLOAT ? float_is_exact(token)
                                    : convert_integer(token, &value->cell.integer);
    case COLUMN_BOOL:
        if (token->kind != TOKEN_BOOL)
            return false;
        value->cell.integer = token->integer;
        return true;
    case COLUMN_TIME:
        return convert_time(converter, token, &value->cell.integer, &is_absolute);
    default:
        value->text =
            token->kind == TOKEN_STRING ? scan_text(token, &converter->scratch) : token->raw;
        return token->kind < TOKEN_ARRAY;
    }
}

static bool convert_switch(struct converter *converter, const struct token *token, int64_t *state)
{
    static const char *const on[] = {"true", "on", "yes", "online", "high", "t", "y", NULL};
    static const char *const off[] = {"false", "off", "no", "offline", "low", "f", "n", NULL};
    struct token inner;
    const struct token *number = as_number(converter, token, &inner);
    if (number) {
        *state = number->real == 1;
        return *state || number->real == 0;
    }
    if (token->kind != TOKEN_STRING)
        return false;
    *state = is_among(slice_trim(token_unquoted(token)), on);
    return *state || is_among(slice_trim(token_unquoted(token)), off);
}

static bool is_allowed(const struct field *field, const struct scalar *value)
{
    for (size_t i = 0; i < field->value_count; i++)
        if (scalar_compare(field->type, value, &field->values[i]) == 0)
            return true;
    return field->value_count == 0;
}

enum verdict convert_and_check(struct converter *converter, const struct token *token,
                               const struct field *field, struct scalar *value)
{
    struct token inner;
    bool is_numeric = column_type_is_number(field->type);
    if (is_numeric)
        token = as_number(converter, token, &inner);
    if (!token)
        return VERDICT_WRONG_TYPE;
    bool is_exact =
        convert_exactly(converter, token, field->type, value) ||
        (field->type == COLUMN_BOOL && convert_switch(converter, token, &value->cell.integer));
    if (!is_exact && !(field->type == COLUMN_FLOAT && isfinite(token->real)))
        return VERDICT_WRONG_TYPE;
    if (field->is_sent_whole && !convert_integer(token, &(int64_t){0}))
        return VERDICT_WRONG_TYPE;
    if (is_numeric && token->real < field->minimum)
        return VERDICT_TOO_LOW;
    if (is_numeric && token->real > field->maximum)
        return VERDICT_TOO_HIGH;
    if (!is_allowed(field, value))
        return VERDICT_NOT_ALLOWED;
    if (field->converts) {
        value->cell.real = unit_convert(&field->conversion, value->cell.real);
        is_exact &= isfinite(value->cell.real) != 0;
    }
    return is_exact ? VERDICT_VALID : VERDICT_INEXACT;
}

void convert_quote(struct buffer *out, const struct token *token)
{
    buffer_append_slice(out, text_shorten(token->raw, QUOTED_BYTES_MAX));
    if (token->raw.length > QUOTED_BYTES_MAX)
        buffer_append_text(out, "...");
}

static void list_allowed(struct buffer *out, const struct field *field)
{
    for (size_t i = 0; field->type == COLUMN_TEXT && i < MIN(field->value_count, LISTED_VALUES_MAX);
         i++) {
        buffer_append_text(out, i == 0 ? ": " : ", ");
        buffer_append_slice(out, text_shorten(field->values[i].text, QUOTED_BYTES_MAX));
    }
    if (field->type == COLUMN_TEXT && field->value_count > LISTED_VALUES_MAX)
        buffer_append_text(out, ", ...");
}

void convert_explain(struct buffer *out, const struct token *token, const struct field *field,
                     enum verdict verdict)
{
    static const char *const expected[] = {
        [COLUMN_FLOAT] = "a number (type float)",    [COLUMN_INT] = "a whole number (type int)",
        [COLUMN_BOOL] = "true or false (type bool)", [COLUMN_TEXT] = "a string (type text)",
        [COLUMN_TIME] = "a time (type time)",
    };
    buffer_printf(out, "field \"%s\": ", field->name);
    convert_quote(out, token);
    if (verdict == VERDICT_WRONG_TYPE) {
        buffer_printf(out, " is not %s", expected[field->is_sent_whole ? COLUMN_INT : field->type]);
    } else if (verdict == VERDICT_NOT_ALLOWED) {
        buffer_append_text(out, " is not one of the allowed values");
        list_allowed(out, field);
    } else {
        bool low = verdict == VERDICT_TOO_LOW;
        buffer_append_text(out, low ? " is below the minimum " : " is above the maximum ");
        text_append_number(out, low ? field->minimum : field->maximum);
    }
}
