#include "expr/lexer.h"

#include "base/memory.h"
#include "base/quantity.h"

#include <errno.h>
#include <math.h>

#define DIGITS "0123456789"

static size_t measure_word(const char *text)
{
    struct slice rest = slice_of(text);
    int32_t code = 0;
    for (size_t length; (length = text_decode_character(rest, &code)) > 0;) {
        if (code != '_' && !text_is_letter_or_digit(code))
            break;
        rest = slice_after(rest, length);
    }
    return (size_t)(rest.data - text);
}

/* Zero if the quote is never closed. Inside, it is written twice. */
static size_t measure_quoted(const char *text)
{
    for (const char *at = text + 1; (at = strchr(at, *text)); at += 2)
        if (at[1] != *text)
            return (size_t)(at + 1 - text);
    return 0;
}

static size_t measure_number(const char *text)
{
    const char *end = text + strspn(text, DIGITS);
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (strspn(exponent, DIGITS) > 0)
            end = exponent + strspn(exponent, DIGITS);
    }
    return (size_t)(end - text);
}

static int parse_number(const char *text, struct expr_value *amount, struct error *err)
{
    char *end = NULL;
    errno = 0;
    *amount = (struct expr_value){EXPR_INT, .integer = strtoll(text, &end, 10)};
    if (!*end && errno == 0)
        return 0;
    *amount = (struct expr_value){EXPR_FLOAT, .real = strtod(text, NULL)};
    return isfinite(amount->real) ? 0 : error_set(err, ERROR_INVALID, "the number is too large");
}

static int parse_duration(char *text, struct expr_value *amount, struct error *err)
{
    /* A setting cannot be 0s, but the difference of two times can. */
    bool is_zero = text[0] == '0' && strspn(text, DIGITS ".") == 1;
    *amount = (struct expr_value){.type = EXPR_DURATION};
    int result = quantity_parse_duration(text, &amount->integer, err);
    if (result < 0 && is_zero) {
        text[0] = '1';
        result = quantity_parse_duration(text, &(int64_t){0}, &(struct error){0});
    }
    return result;
}

static int read_amount(struct lexeme *lexeme, struct error *err)
{
    size_t number = measure_number(lexeme->text.data);
    size_t unit = measure_word(lexeme->text.data + number);
    lexeme->kind = LEXEME_AMOUNT;
    lexeme->text.length = number + unit;
    char *text = slice_copy(lexeme->text);
    int result = unit > 0 ? parse_duration(text, &lexeme->amount, err)
                          : parse_number(text, &lexeme->amount, err);
    free(text);
    return result;
}

static int read_quoted(struct lexeme *lexeme, struct error *err)
{
    char quote = lexeme->text.data[0];
    lexeme->kind = quote == '"' ? LEXEME_NAME : LEXEME_TEXT;
    lexeme->text.length = measure_quoted(lexeme->text.data);
    if (lexeme->text.length > 0)
        return 0;
    return error_set(err, ERROR_INVALID, "this %c is never closed; inside, write it twice", quote);
}

static int read_sign(struct lexeme *lexeme, struct error *err)
{
    /* Where one begins like another, the longer comes first. */
    static const struct {
        const char *text, *advice;
    } signs[] = {
        {"<=", NULL},
        {">=", NULL},
        {"<>", NULL},
        {"!=", NULL},
        {"==", NULL},
        {"--", "there are no comments; to subtract a negative number, leave a space"},
        {"&", "write \"and\" for & or &&"},
        {"|", "write \"or\" for | or ||"},
        {"!", "write \"not\" for !"},
    };
    struct slice rest = slice_of(lexeme->text.data);
    lexeme->kind = LEXEME_SIGN;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (!slice_starts_with(rest, slice_of(signs[i].text)))
            continue;
        lexeme->text.length = strlen(signs[i].text);
        return signs[i].advice ? error_set(err, ERROR_INVALID, "%s", signs[i].advice) : 0;
    }
    int32_t code = 0;
    lexeme->text.length = text_decode_character(rest, &code);
    if (slice_contains(SLICE("<>=+-*/%(),"), rest.data[0]))
        return 0;
    if (code > ' ' && code <= '~')
        return error_set(err, ERROR_INVALID, "%c has no meaning here", code);
    return error_set(err, ERROR_INVALID,
                     "the character U+%04X has no meaning here; use plain spaces, signs and quotes",
                     (unsigned)code);
}

static int read_lexeme(struct lexeme *lexeme, struct error *err)
{
    const char *text = lexeme->text.data;
    if (!*text)
        return 0;
    if (*text == '\'' || *text == '"')
        return read_quoted(lexeme, err);
    if (strspn(text + (*text == '.'), DIGITS) > 0)
        return read_amount(lexeme, err);
    lexeme->kind = LEXEME_WORD;
    lexeme->text.length = measure_word(text);
    return lexeme->text.length > 0 ? 0 : read_sign(lexeme, err);
}

static void advance(struct lexer *lexer, size_t length)
{
    lexer->column += (int)text_count_characters((struct slice){lexer->rest, length});
    lexer->rest += length;
}

int lexer_next(struct lexer *lexer, struct lexeme *lexeme, struct error *err)
{
    advance(lexer, strspn(lexer->rest, " \t\r\n"));
    *lexeme = (struct lexeme){LEXEME_END, {lexer->rest, 0}, .column = lexer->column};
    if (read_lexeme(lexeme, err) < 0)
        return error_prefix(err, "column %d", lexeme->column);
    advance(lexer, lexeme->text.length);
    return 0;
}

char *lexeme_copy(const struct lexeme *lexeme)
{
    struct slice text = lexeme->text;
    if (lexeme->kind != LEXEME_NAME && lexeme->kind != LEXEME_TEXT)
        return slice_copy(text);
    char *copy = memory_new(text.length, 1);
    for (size_t from = 1, to = 0; from + 1 < text.length; from++) {
        copy[to++] = text.data[from];
        from += text.data[from] == text.data[0];
    }
    return copy;
}
