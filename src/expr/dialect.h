/* How one user of the language adds functions that others do not have. A call of one becomes a
 * variable, which that user works out before each evaluation. So evaluating stays pure, though
 * such a function may remember things. */
#pragma once

#include "expr/expr.h"

struct expr_call {
    const char *name;
    /* The array is valid during `bind`, and its items as long as the whole expression. */
    struct expr *const *arguments;
    size_t count;
    /* The same for calls that differ only in spacing, case, brackets and the units of durations.
     * It does not depend on the variables, and may be stored. */
    uint64_t identity;
};

struct expr_binding {
    size_t variable; /* it may lie past those that have names */
    enum expr_type type;
};

struct expr_dialect {
    void *context;
    /* NULL after the last. A name may be repeated in a row. */
    const char *(*function_name)(size_t index);
    /* The calls within a call's arguments are bound before it. */
    int (*bind)(void *context, const struct expr_call *call, struct expr_binding *binding,
                struct error *err);
    /* Whether an unknown name is to stand for `null_variable`, in place of this refusal. */
    bool (*excuse)(void *context, const char *name, const struct error *refusal);
    size_t null_variable; /* one that is always NULL */
};

/* As expr_compile. What comes of an excused name may have the type EXPR_NULL, which fits all. */
struct expr *expr_compile_dialect(const char *text, const struct expr_variable *variables,
                                  size_t count, const struct expr_dialect *dialect,
                                  struct error *err);

/* Its value if it depends on no variable; or NULL. */
const struct expr_value *expr_constant(const struct expr *expr);
/* For messages: "a number", "text". */
const char *expr_type_words(enum expr_type type);
