#include "expr/expr.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct expr *expr_compile(const char *text, const struct expr_variable *variables, size_t count,
                          struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED, "not built yet");
    return NULL;
}
void expr_free(struct expr *expr)
{
}
enum expr_type expr_type(const struct expr *expr)
{
    return EXPR_NULL;
}
const size_t *expr_inputs(const struct expr *expr, size_t *count)
{
    *count = 0;
    return NULL;
}
struct expr_value expr_evaluate(const struct expr *expr, const struct expr_value *values)
{
    return (struct expr_value){0};
}
bool expr_holds(const struct expr *expr, const struct expr_value *values)
{
    return false;
}
bool expr_may_hold(const struct expr *expr, size_t variable, struct expr_value value)
{
    return false;
}
