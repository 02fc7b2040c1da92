/* The functions and the arithmetic. All are pure, so that a view shows the same rows whenever it is
 * read. A new one is a row in function.c, and a line in docs/expressions.md. */
#pragma once

#include "expr/expr.h"

#define FUNCTION_ARITY_MAX 2

struct function {
    const char *name;
    /* Ends early with EXPR_NULL. An integer is converted where a float is wanted. */
    enum expr_type parameters[FUNCTION_ARITY_MAX];
    enum expr_type result;
    /* No argument is NULL. It sets the result's value and not its type, or returns false for NULL.
     * The caller makes NULL of a float that is not finite, and of a time that cannot be written. */
    bool (*apply)(const struct expr_value *arguments, struct expr_value *result);
};

/* Ends with a zeroed row. Of the rows with one name, the first that fits is taken. */
extern const struct function expr_functions[];
