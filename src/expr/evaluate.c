#include "base/memory.h"
#include "base/timestamp.h"
#include "expr/function.h"
#include "expr/order.h"
#include "expr/tree.h"

#include <math.h>

/* Values are written in place, a member at a time. A processor stalls when it copies a whole struct
 * that was just written in parts, and that costs more than all of the arithmetic. */
static void evaluate(const struct node *node, const struct expr_value *values,
                     struct expr_value *out);

/* Most operands are a variable or a constant, and those cost no call. */
static inline const struct expr_value *operand_of(const struct node *node, size_t index,
                                                  const struct expr_value *values,
                                                  struct expr_value *room)
{
    const struct node *operand = node->operands[index];
    if (operand->kind == NODE_VARIABLE)
        return &values[operand->variable];
    if (operand->kind == NODE_CONSTANT)
        return &operand->value;
    evaluate(operand, values, room);
    return room;
}

/* `value` is NULL, of that type, or an integer where a float is wanted. */
static inline void assign(struct expr_value *out, enum expr_type type,
                          const struct expr_value *value)
{
    if (value->type == EXPR_TEXT)
        out->text = value->text;
    else if (value->type == EXPR_INT && type == EXPR_FLOAT)
        out->real = (double)value->integer;
    else
        out->integer = value->type == EXPR_NULL ? 0 : value->integer; /* or a float's bits */
    out->type = value->type == EXPR_NULL ? EXPR_NULL : type;
}

static bool is_in_range(const struct expr_value *value)
{
    if (value->type == EXPR_TIME)
        return value->integer >= TIMESTAMP_MIN && value->integer <= TIMESTAMP_MAX;
    return value->type != EXPR_FLOAT || isfinite(value->real);
}

static void call(const struct node *node, const struct expr_value *values, struct expr_value *out)
{
    const struct function *function = node->function;
    struct expr_value arguments[FUNCTION_ARITY_MAX];
    bool is_known = true;
    for (size_t i = 0; i < node->count; i++) {
        assign(&arguments[i], function->parameters[i], operand_of(node, i, values, &arguments[i]));
        is_known &= arguments[i].type != EXPR_NULL;
    }
    out->type = function->result;
    if (!is_known || !function->apply(arguments, out) || !is_in_range(out))
        *out = (struct expr_value){0};
}

static void choose(const struct node *node, const struct expr_value *values, struct expr_value *out)
{
    *out = (struct expr_value){0};
    for (size_t i = 0; i < node->count; i++) {
        struct expr_value room;
        const struct expr_value *next = operand_of(node, i, values, &room);
        if (out->type == EXPR_NULL || order_of(next, out) & node->orders)
            assign(out, node->type, next);
    }
}

static enum truth truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static inline enum truth truth_of_order(enum order order, unsigned orders)
{
    return order == ORDER_UNKNOWN ? TRUTH_UNKNOWN : truth_of(order & orders);
}

static inline enum truth compare(const struct expr_value *left, unsigned orders,
                                 const struct node *node, size_t right,
                                 const struct expr_value *values)
{
    struct expr_value room;
    return truth_of_order(order_of(left, operand_of(node, right, values, &room)), orders);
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

/* Out of line, so that a threshold does not pay for its stack frame. */
__attribute__((noinline)) static enum truth judge_any(const struct node *node,
                                                      const struct expr_value *values)
{
    if (node->kind >= NODE_COMPARE)
        return judge_first_operand(node, values);
    if (node->kind == NODE_AND || node->kind == NODE_OR)
        return judge_chain(node, values);
    if (node->kind == NODE_NOT)
        return truth_negate(node_judge(node->operands[0], values));
    struct expr_value value;
    evaluate(node, values, &value);
    return value.type == EXPR_BOOL ? truth_of(value.integer) : TRUTH_UNKNOWN;
}

enum truth node_judge(const struct node *node, const struct expr_value *values)
{
    if (node->kind != NODE_THRESHOLD)
        return judge_any(node, values);
    const struct expr_value *value = &values[node->variable];
    if (value->type == EXPR_FLOAT)
        return truth_of(ORDER_OF(value->real, node->value.real) & node->orders);
    if (value->type == EXPR_NULL)
        return TRUTH_UNKNOWN;
    return truth_of(ORDER_OF(value->integer, node->value.integer) & node->orders);
}

static void evaluate(const struct node *node, const struct expr_value *values,
                     struct expr_value *out)
{
    if (node->kind == NODE_CALL) {
        call(node, values, out);
    } else if (node->kind == NODE_CHOICE) {
        choose(node, values, out);
    } else if (node->kind == NODE_CONSTANT || node->kind == NODE_VARIABLE) {
        *out = node->kind == NODE_CONSTANT ? node->value : values[node->variable];
    } else {
        enum truth truth = node_judge(node, values);
        out->type = truth == TRUTH_UNKNOWN ? EXPR_NULL : EXPR_BOOL;
        out->integer = truth == TRUTH_TRUE;
    }
}

struct expr_value node_evaluate(const struct node *node, const struct expr_value *values)
{
    struct expr_value value = {0};
    evaluate(node, values, &value);
    return value;
}

struct expr_value expr_evaluate(const struct expr *expr, const struct expr_value *values)
{
    return node_evaluate(expr->root, values);
}

bool expr_holds(const struct expr *expr, const struct expr_value *values)
{
    return node_judge(expr->root, values) == TRUTH_TRUE;
}
