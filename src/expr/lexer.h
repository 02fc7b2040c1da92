/* An expression's text, as words, amounts and signs. */
#pragma once

#include "base/text.h"
#include "expr/expr.h"

/* expr_refuse(err, column, format, ...) is -1, like error_set. */
#define expr_refuse(err, column, ...) \
    (error_format(err, ERROR_INVALID, __VA_ARGS__), error_prefix(err, "column %d", column))

/* How much of a user's text a message repeats. */
#define EXPR_EXCERPT(slice) SLICE_ARGS(text_shorten(slice, 64))

enum lexeme_kind {
    LEXEME_END,
    LEXEME_WORD,   /* a keyword or a name */
    LEXEME_NAME,   /* in double quotes */
    LEXEME_TEXT,   /* in single quotes */
    LEXEME_AMOUNT, /* a number or a duration */
    LEXEME_SIGN,
};

struct lexeme {
    enum lexeme_kind kind;
    struct slice text; /* as written */
    int column;        /* in characters, from 1 */
    struct expr_value amount;
};

struct lexer {
    const char *rest; /* UTF-8 */
    int column;
};

int lexer_next(struct lexer *lexer, struct lexeme *lexeme, struct error *err);

/* What a word, name or text stands for, without its quotes. For free(). */
char *lexeme_copy(const struct lexeme *lexeme);
