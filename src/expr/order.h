/* How two values compare. */
#pragma once

#include "expr/expr.h"

/* Bits, so that a comparison is the set of the orders that satisfy it. */
enum order {
    ORDER_UNKNOWN = 0,
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
};

#define ORDER_OF(a, b) ((enum order)(ORDER_LESS << (((a) >= (b)) + ((a) > (b)))))

/* A double cannot hold every integer. But rounding never swaps two numbers, so only a tie needs a
 * closer look, and then the double is a whole number. */
static inline enum order order_of_mixed(int64_t integer, double real)
{
    if ((double)integer != real)
        return ORDER_OF((double)integer, real);
    return real == 0x1p63 ? ORDER_LESS : ORDER_OF(integer, (int64_t)real);
}

static inline enum order order_reverse(enum order order)
{
    return (order & ORDER_EQUAL) | (order & ORDER_LESS) << 2 | (order & ORDER_GREATER) >> 2;
}

/* They are of one type, or both numbers, or either is NULL. */
static inline enum order order_of(const struct expr_value *a, const struct expr_value *b)
{
    if (a->type == EXPR_NULL || b->type == EXPR_NULL)
        return ORDER_UNKNOWN;
    if (a->type == EXPR_FLOAT)
        return b->type == EXPR_FLOAT ? ORDER_OF(a->real, b->real)
                                     : order_reverse(order_of_mixed(b->integer, a->real));
    if (b->type == EXPR_FLOAT)
        return order_of_mixed(a->integer, b->real);
    if (a->type != EXPR_TEXT)
        return ORDER_OF(a->integer, b->integer);
    int sign = slice_compare(a->text, b->text);
    return ORDER_OF(sign, 0);
}
