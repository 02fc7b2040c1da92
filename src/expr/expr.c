#include "expr/expr.h"

#include "base/memory.h"
#include "expr/tree.h"

struct expr *expr_compile_dialect(const char *text, const struct expr_variable *variables,
                                  size_t count, const struct expr_dialect *dialect,
                                  struct error *err)
{
    struct expr *expr = memory_new(1, sizeof *expr);
    if (expr_parse(expr, text, err) < 0 || expr_check(expr, variables, count, dialect, err) < 0) {
        expr_free(expr);
        return NULL;
    }
    return expr;
}

struct expr *expr_compile(const char *text, const struct expr_variable *variables, size_t count,
                          struct error *err)
{
    return expr_compile_dialect(text, variables, count, NULL, err);
}

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    while (expr->newest) {
        struct node *node = expr->newest;
        expr->newest = node->older;
        free(node->operands);
        free(node->text);
        free(node);
    }
    for (size_t i = 0; i < expr->part_count; i++)
        expr_free(expr->parts[i]);
    free(expr->parts);
    free(expr->inputs);
    free(expr);
}

enum expr_type expr_type(const struct expr *expr)
{
    return expr->root->type;
}

const size_t *expr_inputs(const struct expr *expr, size_t *count)
{
    *count = expr->input_count;
    return expr->inputs;
}

const struct expr_value *expr_constant(const struct expr *expr)
{
    return expr->root->kind == NODE_CONSTANT ? &expr->root->value : NULL;
}
