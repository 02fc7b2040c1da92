/* Parses DOLCE's two kinds of expression: of values, and of events. */
#pragma once

#include "compute/dolce/lexer.h"

#define TREE_NESTING_MAX 32
#define TREE_HEIGHT_MAX 256
#define TREE_BACK_OLDEST (-1)

enum tree_kind {
    TREE_CONSTANT,
    TREE_NAME,
    TREE_CALL,
    TREE_OPERATION
};

struct tree {
    enum tree_kind kind;
    int line, height;
    const char *word; /* the name, function or operator */
    /* Operands or arguments. `right` is NULL if there is one. */
    const struct tree *left, *right;
    struct dolce_value constant;
    const char *event; /* the E of E.v; or NULL */
    int64_t back;      /* the 1 of E@1.v */
};

/* None of these gives NULL. */
const struct tree *tree_parse_value(struct dolce_lexer *lexer);
const struct tree *tree_parse_events(struct dolce_lexer *lexer);
/* A constant, a name or an attribute. */
const struct tree *tree_parse_leaf(struct dolce_lexer *lexer);

static inline bool tree_is(const struct tree *tree, const char *operation)
{
    return tree->kind == TREE_OPERATION && strcmp(tree->word, operation) == 0;
}
