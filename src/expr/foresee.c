/* What a condition can come to when only one of its variables is known. */
#include "base/memory.h"
#include "expr/tree.h"

struct outlook {
    enum truth worst, best;
};

static bool reads_only(const struct node *node, size_t variable)
{
    for (size_t i = 0; i < node->count; i++)
        if (!reads_only(node->operands[i], variable))
            return false;
    return node->kind != NODE_VARIABLE || node->variable == variable;
}

static struct outlook foresee(const struct node *node, size_t variable,
                              const struct expr_value *values)
{
    if (reads_only(node, variable)) {
        enum truth truth = node_judge(node, values);
        return (struct outlook){truth, truth};
    }
    if (node->kind != NODE_NOT && node->kind != NODE_AND && node->kind != NODE_OR)
        return (struct outlook){TRUTH_FALSE, TRUTH_TRUE};
    struct outlook all = foresee(node->operands[0], variable, values);
    if (node->kind == NODE_NOT)
        return (struct outlook){truth_negate(all.best), truth_negate(all.worst)};
    for (size_t i = 1; i < node->count; i++) {
        struct outlook next = foresee(node->operands[i], variable, values);
        all = node->kind == NODE_AND
                  ? (struct outlook){MIN(all.worst, next.worst), MIN(all.best, next.best)}
                  : (struct outlook){MAX(all.worst, next.worst), MAX(all.best, next.best)};
    }
    return all;
}

bool expr_may_hold(const struct expr *expr, size_t variable, struct expr_value value)
{
    struct expr_value *values = memory_new(variable + 1, sizeof *values);
    values[variable] = value;
    struct outlook outlook = foresee(expr->root, variable, values);
    free(values);
    return outlook.best == TRUTH_TRUE;
}
