#include "refine/scan.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

#define EXACT_DIGITS 19 /* fit in 64 bits */

static const char escapes[] = "\"\\/bfnrt";
static const char escaped[] = "\"\\/\b\f\n\r\t";

static void stop(struct scan *scan, const char *problem)
{
    if (!scan->problem)
        scan->problem = scan->at == scan->end ? "it ends too soon" : problem;
    scan->end = scan->at;
}

static bool fail(struct scan *scan, const char *problem)
{
    stop(scan, problem);
    return false;
}

/* Skips white space, and returns the next byte, or 0 at the end. */
static inline char peek(struct scan *scan)
{
    for (; scan->at < scan->end; scan->at++) {
        char byte = *scan->at;
        if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t'))
            return byte;
    }
    return 0;
}

static inline bool take(struct scan *scan, char byte)
{
    if (scan->at == scan->end || *scan->at != byte)
        return false;
    scan->at++;
    return true;
}

/* The value of \uXXXX at `at`, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = (unsigned char)at[i];
        if (!isxdigit(digit))
            return -1;
        unit = unit << 4 | (digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return unit;
}

/* Decodes the escape at `at`. Returns its length, or 0 if it is not one. */
static size_t decode_escape(const char *at, const char *end, int32_t *code)
{
    const char *simple = end - at >= 2 && at[1] ? strchr(escapes, at[1]) : NULL;
    if (simple) {
        *code = (unsigned char)escaped[simple - escapes];
        return 2;
    }
    *code = code_unit(at, end);
    if (*code < 0xd800 || *code > 0xdfff)
        return *code < 0 ? 0 : 6;
    int32_t low = code_unit(at + 6, end);
    if (*code > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return 12;
}

/* Steps over an escape or a character outside ASCII. */
static bool take_special(struct scan *scan, struct token *token)
{
    int32_t code = 0;
    if (scan->at == scan->end || (uint8_t)*scan->at < ' ')
        return fail(scan, "a string holds a control character");
    bool is_escape = *scan->at == '\\';
    size_t length = is_escape ? decode_escape(scan->at, scan->end, &code)
                              : text_character_length(slice_between(scan->at, scan->end));
    if (length == 0)
        return fail(scan, is_escape ? "a string holds a bad escape" : "a string is not UTF-8");
    token->has_escapes |= is_escape;
    scan->at += length;
    return true;
}

static inline bool scan_string(struct scan *scan, struct token *token)
{
    const char *start = scan->at++;
    token->kind = TOKEN_STRING;
    token->has_escapes = false;
    do {
        const char *at = scan->at;
        while (at < scan->end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        scan->at = at;
        if (take(scan, '"')) {
            token->raw = slice_between(start, scan->at);
            return true;
        }
    } while (take_special(scan, token));
    return false;
}

/* Adds digits to *value, which wraps if there are too many. Returns how many there were. */
static inline size_t take_digits(struct scan *scan, uint64_t *value)
{
    const char *start = scan->at;
    const char *at = start;
    uint64_t sum = *value;
    for (; at < scan->end && (unsigned)(*at - '0') <= 9; at++)
        sum = sum * 10 + (unsigned)(*at - '0');
    *value = sum;
    scan->at = at;
    return (size_t)(at - start);
}

static double convert_slowly(struct slice number)
{
    char room[64];
    char *text = number.length < sizeof room ? room : memory_new(number.length + 1, 1);
    memcpy(text, number.data, number.length);
    text[number.length] = '\0';
    double real = strtod(text, NULL);
    if (text != room)
        free(text);
    return real;
}

static bool take_exponent(struct scan *scan)
{
    uint64_t ignored = 0;
    if (!take(scan, '-'))
        take(scan, '+');
    return take_digits(scan, &ignored) > 0;
}

/* The length of the nan or infinity that starts the text, with any sign, or 0. */
static size_t nan_length(struct slice text)
{
    static const char *const words[] = {"nan", "infinity", "inf"};
    size_t sign = text.length > 0 && (text.data[0] == '-' || text.data[0] == '+');
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct slice word = {text.data + sign, MIN(strlen(words[i]), text.length - sign)};
        if (slice_is_any_case(word, words[i]))
            return sign + word.length;
    }
    return 0;
}

/* What is left to try where no other value starts. */
static bool scan_nan(struct scan *scan, const char *start, struct token *token)
{
    size_t length = nan_length(slice_between(start, scan->end));
    if (length == 0)
        return fail(scan, "a value was expected");
    *token = (struct token){.kind = TOKEN_NULL, .raw = {start, length}};
    scan->at = start + length;
    scan->has_met_nan = true;
    return true;
}

static bool scan_number(struct scan *scan, struct token *token)
{
    static const double tens[EXACT_DIGITS] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                              1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                              1e14, 1e15, 1e16, 1e17, 1e18};
    const char *start = scan->at;
    bool negative = take(scan, '-');
    uint64_t digits = 0;
    size_t whole = take_digits(scan, &digits);
    if (whole == 0)
        return scan_nan(scan, start, token);
    if (whole > 1 && start[negative] == '0')
        return fail(scan, "a number starts with a needless 0");
    size_t decimals = 0;
    if (take(scan, '.') && (decimals = take_digits(scan, &digits)) == 0)
        return fail(scan, "a digit must follow the point");
    bool has_exponent = take(scan, 'e') || take(scan, 'E');
    if (has_exponent && !take_exponent(scan))
        return fail(scan, "an exponent has no digits");

    bool exact = !has_exponent && whole + decimals <= EXACT_DIGITS;
    token->kind = TOKEN_NUMBER;
    token->raw = slice_between(start, scan->at);
    token->is_integer = !has_exponent && decimals == 0;
    token->fits = token->is_integer && exact && digits <= (uint64_t)INT64_MAX + negative;
    token->integer = (int64_t)(negative ? -digits : digits);
    /* One division of two exact doubles is correctly rounded. */
    if (exact && digits <= UINT64_C(1) << 53)
        token->real = (double)token->integer / tens[decimals];
    else
        token->real = convert_slowly(token->raw);
    return true;
}

static bool scan_word(struct scan *scan, struct token *token, enum token_kind kind,
                      struct slice word)
{
    if (!slice_starts_with(slice_between(scan->at, scan->end), word))
        return scan_nan(scan, scan->at, token);
    *token =
        (struct token){.kind = kind, .raw = {scan->at, word.length}, .integer = *word.data == 't'};
    scan->at += word.length;
    return true;
}

static bool enter(struct scan *scan, struct token *token, enum token_kind kind)
{
    if (scan->depth == SCAN_DEPTH_MAX)
        return fail(scan, "it is nested more than 32 deep");
    *token = (struct token){.kind = kind, .raw = {scan->at++, 1}};
    scan->depth++;
    scan->just_opened = true;
    return true;
}

bool scan_value(struct scan *scan, struct token *token)
{
    switch (peek(scan)) {
    case '"':
        return scan_string(scan, token);
    case '{':
        return enter(scan, token, TOKEN_OBJECT);
    case '[':
        return enter(scan, token, TOKEN_ARRAY);
    case 't':
        return scan_word(scan, token, TOKEN_BOOL, SLICE("true"));
    case 'f':
        return scan_word(scan, token, TOKEN_BOOL, SLICE("false"));
    case 'n':
        return scan_word(scan, token, TOKEN_NULL, SLICE("null"));
    default:
        return scan_number(scan, token);
    }
}

static inline bool has_next(struct scan *scan, char closer)
{
    bool is_first = scan->just_opened;
    scan->just_opened = false;
    if (peek(scan) == closer) {
        scan->at++;
        scan->depth--;
        return false;
    }
    return is_first || take(scan, ',') || fail(scan, "a comma or a closing bracket was expected");
}

bool scan_member(struct scan *scan, struct token *key)
{
    if (!has_next(scan, '}'))
        return false;
    if (peek(scan) != '"')
        return fail(scan, "a key in double quotes was expected");
    if (!scan_string(scan, key))
        return false;
    peek(scan);
    return take(scan, ':') || fail(scan, "a colon was expected");
}

bool scan_item(struct scan *scan)
{
    return has_next(scan, ']');
}

bool scan_skip(struct scan *scan, struct token *token)
{
    if (token->kind < TOKEN_ARRAY)
        return true;
    struct token inner;
    while (token->kind == TOKEN_OBJECT ? scan_member(scan, &inner) : scan_item(scan))
        if (!scan_value(scan, &inner) || !scan_skip(scan, &inner))
            break;
    token->raw = slice_between(token->raw.data, scan->at);
    return !scan->problem;
}

bool scan_whole_item(struct scan *scan, struct token *value)
{
    return scan_item(scan) && scan_value(scan, value) && scan_skip(scan, value);
}

bool scan_whole_member(struct scan *scan, struct token *key, struct token *value)
{
    return scan_member(scan, key) && scan_value(scan, value) && scan_skip(scan, value);
}

bool scan_finish(struct scan *scan)
{
    peek(scan);
    return scan->at == scan->end ? !scan->problem : fail(scan, "more follows the value");
}

bool scan_whole(struct scan *scan, struct token *token)
{
    return scan_value(scan, token) && scan_skip(scan, token) && scan_finish(scan);
}

bool scan_scalar(struct slice text, struct token *token)
{
    struct scan scan = scan_begin(text);
    return scan_value(&scan, token) && token->kind < TOKEN_ARRAY && scan_finish(&scan);
}

void scan_explain(const struct scan *scan, struct buffer *out)
{
    buffer_printf(out, "the payload is not JSON: %s at byte %td", scan->problem,
                  scan->at - scan->start);
}

void scan_append_strictly(struct buffer *out, struct slice json)
{
    struct scan scan = scan_begin(json);
    struct token token;
    while (scan.at < scan.end) {
        if (strchr("{}[]:, \t\r\n", *scan.at))
            buffer_append_byte(out, *scan.at++);
        else if (scan_value(&scan, &token))
            buffer_append_slice(out, token.kind == TOKEN_NULL ? SLICE("null") : token.raw);
    }
}

struct slice scan_unescape(struct slice text, struct buffer *scratch)
{
    scratch->length = 0;
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        if (*at != '\\') {
            buffer_append_byte(scratch, *at++);
            continue;
        }
        int32_t code = 0;
        at += decode_escape(at, end, &code);
        text_encode_character(scratch, code);
    }
    return buffer_slice(scratch);
}
