#include "compute/dolce/lexer.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <errno.h>

#define DIGITS "0123456789"
#define SHOWN_MAX 40

static void pass_byte(struct dolce_lexer *lexer)
{
    char byte = *lexer->at++;
    lexer->line += byte == '\n' || (byte == '\r' && *lexer->at != '\n');
}

static void pass_comment(struct dolce_lexer *lexer)
{
    int line = lexer->line;
    for (lexer->at += 2; *lexer->at; pass_byte(lexer))
        if (lexer->at[0] == '*' && lexer->at[1] == '/') {
            lexer->at += 2;
            return;
        }
    work_fail(lexer->work, line, "the comment has no end");
}

/* A no-break space comes with what is pasted from a document, and a byte order mark with files
 * that are joined. */
static void pass_space(struct dolce_lexer *lexer)
{
    for (;;) {
        if (isspace((unsigned char)*lexer->at))
            pass_byte(lexer);
        else if (strncmp(lexer->at, "\xc2\xa0", 2) == 0)
            lexer->at += 2;
        else if (strncmp(lexer->at, TEXT_BYTE_ORDER_MARK, 3) == 0)
            lexer->at += 3;
        else if (strncmp(lexer->at, "//", 2) == 0)
            lexer->at += strcspn(lexer->at, "\r\n");
        else if (strncmp(lexer->at, "/*", 2) == 0)
            pass_comment(lexer);
        else
            return;
    }
}

/* Passes a number of `least` to `most` digits with `before` in front of it, if that is there. */
static bool take_digits(const char **at, const char *before, size_t least, size_t most, int *number)
{
    if (strncmp(*at, before, strlen(before)) != 0)
        return false;
    const char *digits = *at + strlen(before);
    size_t count = strspn(digits, DIGITS);
    if (count < least || count > most)
        return false;
    *number = (int)strtol(digits, NULL, 10);
    *at = digits + count;
    return true;
}

static bool take_clock(const char **at, const char *before, int clock[3])
{
    const char *end = *at;
    if (!take_digits(&end, before, 1, 2, &clock[0]) || !take_digits(&end, ":", 2, 2, &clock[1]))
        return false;
    (void)take_digits(&end, ":", 2, 2, &clock[2]);
    *at = end;
    return true;
}

static bool read_time(struct dolce_lexer *lexer)
{
    int clock[3] = {0};
    struct date date;
    if (take_clock(&lexer->at, "", clock)) {
        lexer->constant = dolce_value(DOLCE_TIME_OF_DAY, GRIP_WHOLE, "");
        return true;
    }
    const char *at = lexer->at;
    if (!take_digits(&at, "", 4, 4, &date.year) || !take_digits(&at, "-", 1, 2, &date.month) ||
        !take_digits(&at, "-", 1, 2, &date.day))
        return false;
    (void)take_clock(&at, "@", clock);
    const char *time = work_print(lexer->work, "%04d-%02d-%02dT%02d:%02d:%02dZ", date.year,
                                  date.month, date.day, clock[0], clock[1], clock[2]);
    if (!timestamp_parse(slice_of(time), &(int64_t){0}, &(bool){0}))
        work_fail(lexer->work, lexer->line, "%.*s is not a time", (int)(at - lexer->at), lexer->at);
    lexer->constant = dolce_value(DOLCE_TIME, GRIP_WHOLE, work_print(lexer->work, "'%s'", time));
    lexer->at = at;
    return true;
}

/* With any sign and decimals; 0 if there is none. */
static size_t number_length(const char *at)
{
    size_t sign = *at == '-';
    size_t length = sign + strspn(at + sign, DIGITS);
    if (length == sign)
        return 0;
    bool has_decimals = at[length] == '.' && isdigit((unsigned char)at[length + 1]);
    return has_decimals ? length + 1 + strspn(at + length + 1, DIGITS) : length;
}

static const char *take_bytes(struct dolce_lexer *lexer, size_t length)
{
    lexer->at += length;
    return work_keep(lexer->work, slice_copy((struct slice){lexer->at - length, length}));
}

static bool read_place(struct dolce_lexer *lexer)
{
    size_t length = number_length(lexer->at);
    if (length == 0 || lexer->at[length] != '\\')
        return false;
    const char *numbers[4] = {take_bytes(lexer, length)};
    size_t count = 1;
    while (count < COUNT_OF(numbers) && *lexer->at == '\\' && number_length(lexer->at + 1) > 0) {
        lexer->at++;
        numbers[count++] = take_bytes(lexer, number_length(lexer->at));
    }
    if (*lexer->at == '\\')
        work_fail(lexer->work, lexer->line, "a pos has two numbers, and an area three or four");
    lexer->constant =
        (struct dolce_value){count > 2 ? DOLCE_AREA : DOLCE_POS, .parts = {numbers[0], numbers[1]}};
    lexer->constant.parts[count == 3 ? PART_RADIUS : PART_LAT2] = numbers[2];
    lexer->constant.parts[PART_LON2] = numbers[3];
    return true;
}

static bool read_number(struct dolce_lexer *lexer)
{
    if (!isdigit((unsigned char)*lexer->at))
        return false;
    const char *text = take_bytes(lexer, number_length(lexer->at));
    if (strchr(text, '.')) {
        lexer->constant = dolce_value(DOLCE_FLOAT, GRIP_WHOLE, text);
        return true;
    }
    errno = 0;
    int64_t integer = strtoll(text, NULL, 10);
    if (errno != 0)
        work_fail(lexer->work, lexer->line, "%.*s is too large for an int", SHOWN_MAX, text);
    lexer->constant = dolce_integer(lexer->work, DOLCE_INT, integer);
    return true;
}

static bool read_text(struct dolce_lexer *lexer)
{
    char quote = *lexer->at;
    if (quote != '"' && quote != '\'')
        return false;
    struct buffer text = {0};
    struct buffer quoted = {0};
    const char *at = lexer->at + 1;
    for (; *at != quote && !strchr("\r\n", *at); at++) {
        bool is_escaped = *at == '\\' && !strchr("\r\n", at[1]);
        at += is_escaped;
        const char *letter = is_escaped ? strchr("n\nt\tr\r", *at) : NULL;
        buffer_append_byte(&text, letter && isalpha((unsigned char)*letter) ? letter[1] : *at);
    }
    if (*at != quote)
        work_fail(lexer->work, lexer->line, "the text has no closing %c on its line", quote);
    if (quote == '\'' && text_count_characters(buffer_slice(&text)) != 1)
        work_fail(lexer->work, lexer->line, "a char is one character: a string has double quotes");
    lexer->at = at + (*at == quote);
    buffer_append_quoted(&quoted, buffer_slice(&text), '\'');
    buffer_free(&text);
    lexer->constant = dolce_value(quote == '"' ? DOLCE_STRING : DOLCE_CHAR, GRIP_WHOLE,
                                  work_keep(lexer->work, buffer_text(&quoted)));
    return true;
}

/* Any other character is a sign, which the parser then does not expect. */
static size_t sign_length(const char *at)
{
    static const char *const pairs[] = {"&&", "||", "==", "!=", "<=", ">="};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0)
            return 2;
    size_t length = text_character_length((struct slice){at, strnlen(at, 4)});
    return MAX(length, 1);
}

void lexer_advance(struct dolce_lexer *lexer)
{
    lexer->taken_line = lexer->line;
    pass_space(lexer);
    lexer->work->line = lexer->line;
    const char *start = lexer->at;
    if (!*start || lexer->work->has_failed) {
        lexer->kind = LEXEME_END;
    } else if (isalpha((unsigned char)*start) || *start == '_') {
        lexer->kind = LEXEME_WORD;
        while (isalnum((unsigned char)*lexer->at) || *lexer->at == '_')
            lexer->at++;
    } else if (read_time(lexer) || read_place(lexer) || read_number(lexer) || read_text(lexer)) {
        lexer->kind = LEXEME_CONSTANT;
    } else {
        lexer->kind = LEXEME_SIGN;
        lexer->at += sign_length(start);
    }
    lexer->text = slice_between(start, lexer->at);
}

bool lexer_is(const struct dolce_lexer *lexer, const char *text)
{
    return !lexer->work->has_failed && slice_is(lexer->text, text);
}

bool lexer_take(struct dolce_lexer *lexer, const char *text)
{
    if (!lexer_is(lexer, text))
        return false;
    lexer_advance(lexer);
    return true;
}

void lexer_complain(struct dolce_lexer *lexer, const char *expected)
{
    if (lexer->kind == LEXEME_END)
        work_fail(lexer->work, lexer->taken_line, "%s was expected, but the file ends", expected);
    else
        work_fail(lexer->work, lexer->line, "%s was expected, not \"%.*s\"", expected,
                  SLICE_ARGS(text_shorten(lexer->text, SHOWN_MAX)));
}

void lexer_expect(struct dolce_lexer *lexer, const char *text)
{
    if (!lexer_take(lexer, text))
        lexer_complain(lexer, work_print(lexer->work, "\"%s\"", text));
}

const char *lexer_expect_name(struct dolce_lexer *lexer, const char *what)
{
    if (lexer->kind != LEXEME_WORD)
        lexer_complain(lexer, what);
    if (lexer->text.length > DOLCE_NAME_MAX)
        work_fail(lexer->work, lexer->line, "a name has at most %d characters", DOLCE_NAME_MAX);
    const char *name = work_keep(lexer->work, slice_copy(lexer->text));
    lexer_advance(lexer);
    return name;
}
