/* An expression as a tree: parse.c makes it, check.c gives it meaning, and evaluate.c runs it. */
#pragma once

#include "expr/dialect.h"

enum node_kind {
    NODE_CONSTANT,
    NODE_VARIABLE,
    NODE_CALL,   /* of a function, of arithmetic, or of `like` */
    NODE_CHOICE, /* a call that picks one of its arguments; the checker tells these apart */
    NODE_AND,    /* of two operands or more, as is the next */
    NODE_OR,
    NODE_NOT,
    NODE_THRESHOLD, /* compares `variable` with `value`, which has its type and is not text */
    /* These test their first operand. */
    NODE_COMPARE,
    NODE_BETWEEN,
    NODE_IN,
    NODE_IS, /* its `value`: null, true or false */
};

struct node {
    enum node_kind kind;
    unsigned orders; /* that satisfy a comparison, or make a choice prefer a later argument */
    struct node **operands;
    size_t count, capacity;
    struct expr_value value;

    /* The checker sets these. */
    size_t variable;
    const struct function *function;
    enum expr_type type;

    char *text; /* a name, an operator, or the bytes of a text */
    bool is_quoted;
    int column, height;
    struct node *older; /* the one made before it */
};

struct expr {
    struct node *root;
    struct node *newest;
    size_t *inputs;
    size_t input_count, input_capacity;
    /* The arguments of a dialect's calls. They have no nodes of their own. */
    struct expr **parts;
    size_t part_count, part_capacity;
};

/* Even after a failure, `expr` has things to free. */
int expr_parse(struct expr *expr, const char *text, struct error *err);
int expr_check(struct expr *expr, const struct expr_variable *variables, size_t count,
               const struct expr_dialect *dialect, struct error *err);
/* Of a tree that has not been checked yet. */
uint64_t node_identify(const struct node *node);

/* In this order, `and` is the least of its operands and `or` the greatest. */
enum truth {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
};

static inline enum truth truth_negate(enum truth truth)
{
    return TRUTH_TRUE - truth;
}

struct expr_value node_evaluate(const struct node *node, const struct expr_value *values);
enum truth node_judge(const struct node *node, const struct expr_value *values);
