/* DOLCE's tokens. No word is reserved: its place tells what it is. */
#pragma once

#include "compute/dolce/value.h"

#define DOLCE_NAME_MAX 63

enum lexeme {
    LEXEME_END,
    LEXEME_WORD,
    LEXEME_SIGN,
    LEXEME_CONSTANT
};

struct dolce_lexer {
    struct work *work;
    const char *at; /* UTF-8 that ends in NUL */
    int line;

    /* The token that is next. Once the work has failed it is the end. */
    enum lexeme kind;
    struct slice text;
    struct dolce_value constant;
    int taken_line; /* of the one before */
};

void lexer_advance(struct dolce_lexer *lexer);
/* Whether it is this word or sign. */
bool lexer_is(const struct dolce_lexer *lexer, const char *text);
/* The same, and then passes it. */
bool lexer_take(struct dolce_lexer *lexer, const char *text);

/* These fail the work if something else is next. */
void lexer_expect(struct dolce_lexer *lexer, const char *text);
const char *lexer_expect_name(struct dolce_lexer *lexer, const char *what);
void lexer_complain(struct dolce_lexer *lexer, const char *expected);
