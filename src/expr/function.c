#include "expr/function.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <math.h>

#define FUNCTION(name) static bool name(const struct expr_value *in, struct expr_value *out)

static bool give_integer(struct expr_value *out, int64_t integer)
{
    out->integer = integer;
    return true;
}

static bool give_real(struct expr_value *out, double real)
{
    out->real = real;
    return true;
}

static bool give_nearest_integer(struct expr_value *out, double real)
{
    return fabs(real) < 0x1p63 && give_integer(out, llround(real));
}

FUNCTION(same)
{
    *out = in[0];
    return true;
}

FUNCTION(add_integers)
{
    return !__builtin_add_overflow(in[0].integer, in[1].integer, &out->integer);
}

FUNCTION(subtract_integers)
{
    return !__builtin_sub_overflow(in[0].integer, in[1].integer, &out->integer);
}

FUNCTION(multiply_integers)
{
    return !__builtin_mul_overflow(in[0].integer, in[1].integer, &out->integer);
}

FUNCTION(remainder_of_integers)
{
    /* INT64_MIN % -1 traps. */
    return in[1].integer != 0 &&
           give_integer(out, in[1].integer == -1 ? 0 : in[0].integer % in[1].integer);
}

FUNCTION(negate_integer)
{
    return !__builtin_sub_overflow(0, in[0].integer, &out->integer);
}

FUNCTION(size_of_integer)
{
    return in[0].integer < 0 ? negate_integer(in, out) : same(in, out);
}

FUNCTION(add_reals)
{
    return give_real(out, in[0].real + in[1].real);
}

FUNCTION(subtract_reals)
{
    return give_real(out, in[0].real - in[1].real);
}

FUNCTION(multiply_reals)
{
    return give_real(out, in[0].real * in[1].real);
}

FUNCTION(divide_reals)
{
    return give_real(out, in[0].real / in[1].real);
}

FUNCTION(remainder_of_reals)
{
    return give_real(out, fmod(in[0].real, in[1].real));
}

FUNCTION(negate_real)
{
    return give_real(out, -in[0].real);
}

FUNCTION(size_of_real)
{
    return give_real(out, fabs(in[0].real));
}

FUNCTION(round_real)
{
    return give_real(out, round(in[0].real));
}

FUNCTION(round_to_decimals)
{
    bool is_fraction = in[1].integer >= 0;
    double scale = pow(10, fabs((double)in[1].integer));
    double rounded =
        is_fraction ? round(in[0].real * scale) / scale : round(in[0].real / scale) * scale;
    return give_real(out, isfinite(rounded) ? rounded : is_fraction ? in[0].real : 0);
}

FUNCTION(round_down)
{
    return give_real(out, floor(in[0].real));
}

FUNCTION(round_up)
{
    return give_real(out, ceil(in[0].real));
}

FUNCTION(square_root)
{
    return give_real(out, sqrt(in[0].real));
}

FUNCTION(power)
{
    return give_real(out, pow(in[0].real, in[1].real));
}

FUNCTION(multiply_duration)
{
    bool is_first = in[0].type == EXPR_DURATION;
    return give_nearest_integer(out, (double)in[!is_first].integer * in[is_first].real);
}

FUNCTION(divide_duration)
{
    return give_nearest_integer(out, (double)in[0].integer / in[1].real);
}

FUNCTION(ratio_of_durations)
{
    return give_real(out, (double)in[0].integer / (double)in[1].integer);
}

FUNCTION(seconds_of_duration)
{
    return give_real(out, (double)in[0].integer / (double)SECOND);
}

/* How far `time` is into a cycle of this length, counted from 1970. */
static int64_t phase(int64_t time, int64_t length)
{
    return (time % length + length) % length;
}

FUNCTION(minute_of_time)
{
    return give_integer(out, phase(in[0].integer, HOUR) / MINUTE);
}

FUNCTION(hour_of_time)
{
    return give_integer(out, phase(in[0].integer, DAY) / HOUR);
}

FUNCTION(weekday_of_time)
{
    const int64_t thursday = 4; /* the first day of 1970 */
    return give_integer(out, (phase(in[0].integer, 7 * DAY) / DAY + thursday) % 7);
}

FUNCTION(day_of_time)
{
    return give_integer(out, date_of_time(in[0].integer).day);
}

FUNCTION(month_of_time)
{
    return give_integer(out, date_of_time(in[0].integer).month);
}

FUNCTION(year_of_time)
{
    return give_integer(out, date_of_time(in[0].integer).year);
}

FUNCTION(length_of_text)
{
    return give_integer(out, (int64_t)text_count_characters(in[0].text));
}

FUNCTION(starts_with)
{
    return give_integer(out, slice_starts_with(in[0].text, in[1].text));
}

static size_t after_character(struct slice text, size_t at)
{
    return at + MAX(text_character_length(slice_after(text, at)), 1);
}

/* Only the latest % is ever tried again, for it can take whatever an earlier one could. So the
 * steps are at most the product of the two lengths. */
FUNCTION(like)
{
    struct slice text = in[0].text;
    struct slice pattern = in[1].text;
    size_t at = 0;
    size_t next = 0;
    size_t retry_at = 0;
    size_t retry_next = 0; /* zero until there has been a % */
    while (at < text.length) {
        bool has_next = next < pattern.length;
        if (has_next && pattern.data[next] == '%') {
            retry_next = ++next;
            retry_at = at;
        } else if (has_next && (pattern.data[next] == '_' || pattern.data[next] == text.data[at])) {
            at = pattern.data[next++] == '_' ? after_character(text, at) : at + 1;
        } else if (retry_next == 0 || retry_next == pattern.length) {
            return give_integer(out, retry_next > 0);
        } else {
            at = retry_at = after_character(text, retry_at);
            next = retry_next;
        }
    }
    while (next < pattern.length && pattern.data[next] == '%')
        next++;
    return give_integer(out, next == pattern.length);
}

const struct function expr_functions[] = {
    {"+", {EXPR_INT, EXPR_INT}, EXPR_INT, add_integers},
    {"+", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, add_reals},
    {"+", {EXPR_DURATION, EXPR_DURATION}, EXPR_DURATION, add_integers},
    {"+", {EXPR_TIME, EXPR_DURATION}, EXPR_TIME, add_integers},
    {"+", {EXPR_DURATION, EXPR_TIME}, EXPR_TIME, add_integers},
    {"+", {EXPR_INT}, EXPR_INT, same},
    {"+", {EXPR_FLOAT}, EXPR_FLOAT, same},
    {"+", {EXPR_DURATION}, EXPR_DURATION, same},
    {"-", {EXPR_INT, EXPR_INT}, EXPR_INT, subtract_integers},
    {"-", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, subtract_reals},
    {"-", {EXPR_DURATION, EXPR_DURATION}, EXPR_DURATION, subtract_integers},
    {"-", {EXPR_TIME, EXPR_TIME}, EXPR_DURATION, subtract_integers},
    {"-", {EXPR_TIME, EXPR_DURATION}, EXPR_TIME, subtract_integers},
    {"-", {EXPR_INT}, EXPR_INT, negate_integer},
    {"-", {EXPR_FLOAT}, EXPR_FLOAT, negate_real},
    {"-", {EXPR_DURATION}, EXPR_DURATION, negate_integer},
    {"*", {EXPR_INT, EXPR_INT}, EXPR_INT, multiply_integers},
    {"*", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, multiply_reals},
    {"*", {EXPR_DURATION, EXPR_FLOAT}, EXPR_DURATION, multiply_duration},
    {"*", {EXPR_FLOAT, EXPR_DURATION}, EXPR_DURATION, multiply_duration},
    {"/", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, divide_reals},
    {"/", {EXPR_DURATION, EXPR_FLOAT}, EXPR_DURATION, divide_duration},
    {"/", {EXPR_DURATION, EXPR_DURATION}, EXPR_FLOAT, ratio_of_durations},
    {"%", {EXPR_INT, EXPR_INT}, EXPR_INT, remainder_of_integers},
    {"%", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, remainder_of_reals},
    {"like", {EXPR_TEXT, EXPR_TEXT}, EXPR_BOOL, like},
    {"abs", {EXPR_INT}, EXPR_INT, size_of_integer},
    {"abs", {EXPR_FLOAT}, EXPR_FLOAT, size_of_real},
    {"abs", {EXPR_DURATION}, EXPR_DURATION, size_of_integer},
    {"round", {EXPR_INT}, EXPR_INT, same},
    {"round", {EXPR_FLOAT}, EXPR_FLOAT, round_real},
    {"round", {EXPR_FLOAT, EXPR_INT}, EXPR_FLOAT, round_to_decimals},
    {"floor", {EXPR_FLOAT}, EXPR_FLOAT, round_down},
    {"ceil", {EXPR_FLOAT}, EXPR_FLOAT, round_up},
    {"sqrt", {EXPR_FLOAT}, EXPR_FLOAT, square_root},
    {"power", {EXPR_FLOAT, EXPR_FLOAT}, EXPR_FLOAT, power},
    {"length", {EXPR_TEXT}, EXPR_INT, length_of_text},
    {"starts_with", {EXPR_TEXT, EXPR_TEXT}, EXPR_BOOL, starts_with},
    {"minute", {EXPR_TIME}, EXPR_INT, minute_of_time},
    {"hour", {EXPR_TIME}, EXPR_INT, hour_of_time},
    {"weekday", {EXPR_TIME}, EXPR_INT, weekday_of_time},
    {"day", {EXPR_TIME}, EXPR_INT, day_of_time},
    {"month", {EXPR_TIME}, EXPR_INT, month_of_time},
    {"year", {EXPR_TIME}, EXPR_INT, year_of_time},
    {"seconds", {EXPR_DURATION}, EXPR_FLOAT, seconds_of_duration},
    {0},
};
