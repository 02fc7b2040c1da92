#include "refine/convert.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <math.h>

#define QUOTED_BYTES_MAX 60
#define TWO_TO_53 0x1p53
#define TWO_TO_63 0x1p63

/* Many devices put their numbers in quotes. */
static const struct token *as_number(const struct token *token, struct token *inner)
{
    if (token->kind == TOKEN_NUMBER)
        return token;
    if (token->kind != TOKEN_STRING)
        return NULL;
    struct scan scan = scan_begin((struct slice){token->raw.data + 1, token->raw.length - 2});
    return scan_value(&scan, inner) && inner->kind == TOKEN_NUMBER && scan_finish(&scan) ? inner
                                                                                         : NULL;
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

bool convert_time(struct converter *converter, const struct token *token, int64_t *time,
                  bool *is_absolute)
{
    if (token->kind == TOKEN_STRING &&
        timestamp_parse(slice_trim(scan_text(token, &converter->scratch)), time, is_absolute)) {
        if (!*is_absolute && converter->zone)
            *time = zone_to_utc(converter->zone, *time);
        return true;
    }
    struct token inner;
    const struct token *number = as_number(token, &inner);
    *is_absolute = true;
    return number && convert_epoch(number, time);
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

bool convert_infer_type(const struct token *token, enum column_type *type)
{
    switch (token->kind) {
    case TOKEN_NUMBER:
        *type = COLUMN_FLOAT;
        return true;
    case TOKEN_BOOL:
        *type = COLUMN_BOOL;
        return true;
    case TOKEN_STRING:
        *type = COLUMN_TEXT;
        return true;
    default:
        return false;
    }
}

bool convert_exactly(struct converter *converter, const struct token *token, enum column_type type,
                     struct scalar *value)
{
    bool is_absolute = false;
    switch (type) {
    case COLUMN_FLOAT:
        if (token->kind != TOKEN_NUMBER)
            return false;
        value->cell.real = token->real;
        return float_is_exact(token);
    case COLUMN_INT:
        return token->kind == TOKEN_NUMBER && convert_integer(token, &value->cell.integer);
    case COLUMN_BOOL:
        if (token->kind != TOKEN_BOOL)
            return false;
        value->cell.integer = token->integer;
        return true;
    case COLUMN_TIME:
        return convert_time(converter, token, &value->cell.integer, &is_absolute);
    default:
        if (token->kind != TOKEN_STRING)
            return false;
        value->text = scan_text(token, &converter->scratch);
        return true;
    }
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
    bool is_numeric = field->type == COLUMN_FLOAT || field->type == COLUMN_INT;
    if (is_numeric)
        token = as_number(token, &inner);
    if (!token)
        return VERDICT_WRONG_TYPE;
    bool is_exact = convert_exactly(converter, token, field->type, value);
    if (!is_exact && !(field->type == COLUMN_FLOAT && isfinite(token->real)))
        return VERDICT_WRONG_TYPE;
    if (is_numeric && token->real < field->minimum)
        return VERDICT_TOO_LOW;
    if (is_numeric && token->real > field->maximum)
        return VERDICT_TOO_HIGH;
    if (!is_allowed(field, value))
        return VERDICT_NOT_ALLOWED;
    return is_exact ? VERDICT_VALID : VERDICT_INEXACT;
}

void convert_quote(struct buffer *out, const struct token *token)
{
    buffer_append_slice(out, text_shorten(token->raw, QUOTED_BYTES_MAX));
    if (token->raw.length > QUOTED_BYTES_MAX)
        buffer_append_text(out, "...");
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
        buffer_printf(out, " is not %s", expected[field->type]);
    } else if (verdict == VERDICT_NOT_ALLOWED) {
        buffer_append_text(out, " is not one of the allowed values");
    } else {
        bool low = verdict == VERDICT_TOO_LOW;
        buffer_append_text(out, low ? " is below the minimum " : " is above the maximum ");
        text_append_number(out, low ? field->minimum : field->maximum);
    }
}
