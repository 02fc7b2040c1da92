#include "base/memory.h"
#include "base/timestamp.h"
#include "expr/function.h"
#include "expr/order.h"
#include "expr/tree.h"

#include <math.h>

/* Most operands are a variable or a constant, and those cost neither a call nor a copy. */
static inline const struct expr_value *operand_of(const struct node *node, size_t index,
                                                  const struct expr_value *values,
                                                  struct expr_value *room)
{
    const struct node *operand = node->operands[index];
    if (operand->kind == NODE_VARIABLE)
        return &values[operand->variable];
    if (operand->kind == NODE_CONSTANT)
        return &operand->value;
    *room = node_evaluate(operand, values);
    return room;
}

static struct expr_value widen(const struct expr_value *value, enum expr_type type)
{
    return value->type == EXPR_INT && type == EXPR_FLOAT
               ? (struct expr_value){EXPR_FLOAT, .real = (double)value->integer}
               : *value;
}

static bool is_in_range(const struct expr_value *value)
{
    if (value->type == EXPR_TIME)
        return value->integer >= TIMESTAMP_MIN && value->integer <= TIMESTAMP_MAX;
    return value->type != EXPR_FLOAT || isfinite(value->real);
}

static struct expr_value call(const struct node *node, const struct expr_value *values)
{
    const struct function *function = node->function;
    struct expr_value arguments[FUNCTION_ARITY_MAX];
    for (size_t i = 0; i < node->count; i++) {
        arguments[i] = widen(operand_of(node, i, values, &arguments[i]), function->parameters[i]);
        if (arguments[i].type == EXPR_NULL)
            return (struct expr_value){0};
    }
    struct expr_value result = {.type = function->result};
    return function->apply(arguments, &result) && is_in_range(&result) ? result
                                                                       : (struct expr_value){0};
}

static struct expr_value choose(const struct node *node, const struct expr_value *values)
{
    struct expr_value best = {0};
    for (size_t i = 0; i < node->count; i++) {
        struct expr_value room;
        const struct expr_value *next = operand_of(node, i, values, &room);
        if (best.type == EXPR_NULL || order_of(next, &best) & node->orders)
            best = *next;
    }
    return widen(&best, node->type);
}

static enum truth truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static inline enum truth compare(const struct expr_value *left, unsigned orders,
                                 const struct node *node, size_t right,
                                 const struct expr_value *values)
{
    struct expr_value room;
    enum order order = order_of(left, operand_of(node, right, values, &room));
    return order == ORDER_UNKNOWN ? TRUTH_UNKNOWN : truth_of(order & orders);
}

static enum truth judge_chain(const struct node *node, const struct expr_value *values)
{
    enum truth decisive = truth_of(node->kind == NODE_OR);
    enum truth otherwise = truth_of(node->kind != NODE_OR);
    for (size_t i = 0; i < node->count; i++) {
        enum truth truth = node_judge(node->operands[i], values);
        if (truth == decisive)
            return truth;
        if (truth == TRUTH_UNKNOWN)
            otherwise = truth;
    }
    return otherwise;
}

static enum truth judge_first_operand(const struct node *node, const struct expr_value *values)
{
    struct expr_value room;
    const struct expr_value *left = operand_of(node, 0, values, &room);
    if (node->kind == NODE_COMPARE)
        return compare(left, node->orders, node, 1, values);
    if (node->kind == NODE_IS)
        return truth_of(left->type == node->value.type &&
                        (left->type == EXPR_NULL || left->integer == node->value.integer));
    if (node->kind == NODE_BETWEEN) {
        enum truth above = compare(left, ORDER_GREATER | ORDER_EQUAL, node, 1, values);
        enum truth below = compare(left, ORDER_LESS | ORDER_EQUAL, node, 2, values);
        return MIN(above, below);
    }
    enum truth found = TRUTH_FALSE;
    for (size_t i = 1; i < node->count && found != TRUTH_TRUE; i++) {
        enum truth truth = compare(left, ORDER_EQUAL, node, i, values);
        found = MAX(found, truth);
    }
    return found;
}

enum truth node_judge(const struct node *node, const struct expr_value *values)
{
    if (node->kind >= NODE_COMPARE)
        return judge_first_operand(node, values);
    if (node->kind == NODE_AND || node->kind == NODE_OR)
        return judge_chain(node, values);
    if (node->kind == NODE_NOT)
        return truth_negate(node_judge(node->operands[0], values));
    struct expr_value value = node_evaluate(node, values);
    return value.type == EXPR_BOOL ? truth_of(value.integer) : TRUTH_UNKNOWN;
}

struct expr_value node_evaluate(const struct node *node, const struct expr_value *values)
{
    switch (node->kind) {
    case NODE_CONSTANT:
        return node->value;
    case NODE_VARIABLE:
        return values[node->variable];
    case NODE_CALL:
        return call(node, values);
    case NODE_CHOICE:
        return choose(node, values);
    default: {
        enum truth truth = node_judge(node, values);
        return (struct expr_value){truth == TRUTH_UNKNOWN ? EXPR_NULL : EXPR_BOOL,
                                   .integer = truth == TRUTH_TRUE};
    }
    }
}

struct expr_value expr_evaluate(const struct expr *expr, const struct expr_value *values)
{
    return node_evaluate(expr->root, values);
}

bool expr_holds(const struct expr *expr, const struct expr_value *values)
{
    return node_judge(expr->root, values) == TRUTH_TRUE;
}
