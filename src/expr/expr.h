/* The one expression language, which docs/expressions.md describes. An expression is checked
 * against its variables once, and is then immutable: any thread may evaluate it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

#define EXPR_TEXT_MAX 4096
#define EXPR_DEPTH_MAX 64
#define EXPR_PATTERN_MAX 256 /* of `like` */

enum expr_type {
    EXPR_NULL,
    EXPR_BOOL,
    EXPR_INT,
    EXPR_FLOAT,
    EXPR_TEXT,
    EXPR_TIME,
    EXPR_DURATION,
};

/* A zeroed value is NULL. Booleans, times and durations are integers. */
struct expr_value {
    enum expr_type type;
    union {
        int64_t integer;
        double real;
        struct slice text;
    };
};

struct expr_variable {
    const char *name; /* NULL for a place that no expression can name */
    enum expr_type type;
};

struct expr;

/* It keeps neither argument. Variables are known by their index from here on. */
struct expr *expr_compile(const char *text, const struct expr_variable *variables, size_t count,
                          struct error *err);
void expr_free(struct expr *expr);

enum expr_type expr_type(const struct expr *expr);
/* The variables that it reads, each once. */
const size_t *expr_inputs(const struct expr *expr, size_t *count);

/* Each of its inputs in `values` is NULL or of the variable's type, and finite. It cannot fail, and
 * allocates nothing: what has no answer, such as an overflow, is NULL. */
struct expr_value expr_evaluate(const struct expr *expr, const struct expr_value *values);
/* Unknown is not true. */
bool expr_holds(const struct expr *expr, const struct expr_value *values);
/* False only if it cannot hold while this one variable has this value, whatever the others have. */
bool expr_may_hold(const struct expr *expr, size_t variable, struct expr_value value);
