/* Where a predicate holds: in one record, and in an interval of values. */
#include "base/memory.h"
#include "expr/function.h"
#include "expr/order.h"
#include "expr/predicate.h"
#include "expr/tree.h"

#define ORDERS_ALL (ORDER_LESS | ORDER_EQUAL | ORDER_GREATER)

static enum expr_type family_of(const struct expr_value *value)
{
    return value->type == EXPR_INT ? EXPR_FLOAT : value->type;
}

static void add_interval(struct predicate *test, struct interval interval)
{
    test->intervals[test->interval_count++] = interval;
}

/* `orders` are those that the name's value may have to `bound`. */
static void bound_comparison(struct predicate *test, enum expr_type type, unsigned orders,
                             struct expr_value bound)
{
    if (bound.type == EXPR_NULL)
        return;
    orders ^= test->is_negated ? ORDERS_ALL : 0;
    bool lacks_bound = !(orders & ORDER_EQUAL);
    if (orders == ORDER_EQUAL)
        add_interval(test, (struct interval){type, .low = bound, .high = bound});
    if (orders & ORDER_LESS)
        add_interval(test, (struct interval){type, .high = bound, .lacks_high = lacks_bound});
    if (orders & ORDER_GREATER)
        add_interval(test, (struct interval){type, .low = bound, .lacks_low = lacks_bound});
}

static void bound_prefix(struct predicate *test, struct slice prefix)
{
    struct interval interval = {.type = EXPR_TEXT};
    if (!test->is_negated) {
        test->past_prefix = memory_printf("%.*s\xff", SLICE_ARGS(prefix)); /* not in any UTF-8 */
        interval.low = (struct expr_value){EXPR_TEXT, .text = prefix};
        interval.high = (struct expr_value){EXPR_TEXT, .text = slice_of(test->past_prefix)};
    }
    add_interval(test, interval);
}

static bool has_operands(const struct node *node, enum node_kind first, enum node_kind second)
{
    return node->count == 2 && node->operands[0]->kind == first &&
           node->operands[1]->kind == second;
}

/* False if it has no form that is known here. */
static bool bound_version(struct predicate *test, const struct predicate_version *version)
{
    const struct node *node = version->expr->root;
    bool is_comparison = node->kind == NODE_COMPARE || node->kind == NODE_THRESHOLD;
    if (is_comparison && has_operands(node, NODE_CONSTANT, NODE_VARIABLE)) {
        bound_comparison(test, version->types[0], order_reverse(node->orders),
                         node->operands[0]->value);
        return true;
    }
    if (!has_operands(node, NODE_VARIABLE, NODE_CONSTANT))
        return false;
    struct expr_value value = node->operands[1]->value;
    if (is_comparison) {
        bound_comparison(test, version->types[0], node->orders, value);
        return true;
    }
    if (node->kind != NODE_CALL || value.type != EXPR_TEXT)
        return false;
    if (strcmp(node->function->name, "like") == 0)
        value.text.length = strcspn(value.text.data, "%_");
    else if (strcmp(node->function->name, "starts_with") != 0)
        return false;
    bound_prefix(test, value.text);
    return true;
}

void predicate_find_intervals(struct predicate *test)
{
    for (size_t i = 0; i < test->version_count; i++)
        if (!bound_version(test, &test->versions[i]))
            return;
    test->kind = PREDICATE_BOUNDED;
}

static bool box_holds(const struct box *box, struct point point)
{
    double west = box->south_west.lon;
    double east = box->north_east.lon;
    bool is_across = west <= east ? point.lon >= west && point.lon <= east
                                  : point.lon >= west || point.lon <= east;
    return is_across && point.lat >= box->south_west.lat && point.lat <= box->north_east.lat;
}

static bool version_fits(const struct predicate *test, const struct predicate_version *version,
                         const struct extent *extents)
{
    for (size_t i = 0; i < test->name_count; i++)
        if (!datum_is_absent(&extents[i].least) &&
            family_of(&extents[i].least.value) != version->types[i])
            return false;
    return true;
}

/* Each of the names has just one value, or none. */
static bool test_holds(const struct predicate *test, const struct extent *extents)
{
    const struct datum *first = &extents[0].least;
    if (test->kind == PREDICATE_ABSENT)
        return datum_is_absent(first) != test->is_negated;
    if (test->kind == PREDICATE_BOX)
        return first->is_position && box_holds(&test->box, first->position) != test->is_negated;
    struct expr_value values[PREDICATE_NAMES_MAX] = {0};
    for (size_t i = 0; i < test->name_count; i++)
        values[i] = extents[i].least.value;
    for (size_t i = 0; i < test->version_count; i++)
        if (version_fits(test, &test->versions[i], extents))
            return node_judge(test->versions[i].expr->root, values) ==
                   (test->is_negated ? TRUTH_FALSE : TRUTH_TRUE);
    if (!test->reads_spelling || !first->spelling)
        return false;
    return test_holds(test, &(struct extent){.least = datum_of_text(first->spelling)});
}

static bool overlaps(const struct interval *interval, const struct extent *extent)
{
    unsigned below = ORDER_LESS | (interval->lacks_low ? ORDER_EQUAL : 0);
    unsigned above = ORDER_GREATER | (interval->lacks_high ? ORDER_EQUAL : 0);
    return family_of(&extent->most) == interval->type &&
           !(order_of(&extent->most, &interval->low) & below) &&
           !(order_of(&extent->least.value, &interval->high) & above);
}

static bool test_may_hold(const struct predicate *test, const struct extent *extent)
{
    if (test->kind == PREDICATE_ABSENT)
        return test->is_negated || extent->has_gaps;
    for (size_t i = 0; test->kind == PREDICATE_BOUNDED && i < test->interval_count; i++)
        if (overlaps(&test->intervals[i], extent))
            return true;
    return test->kind == PREDICATE_OTHER;
}

bool predicate_may_hold(const struct predicate *predicate, predicate_lookup *lookup,
                        const void *record)
{
    if (predicate->kind == PREDICATE_ALL || predicate->kind == PREDICATE_ANY) {
        bool decisive = predicate->kind == PREDICATE_ANY;
        for (size_t i = 0; i < predicate->count; i++)
            if (predicate_may_hold(predicate->parts[i], lookup, record) == decisive)
                return decisive;
        return !decisive;
    }
    struct extent extents[PREDICATE_NAMES_MAX] = {0};
    bool varies = false;
    for (size_t i = 0; i < predicate->name_count; i++) {
        extents[i] = lookup(record, predicate->names[i]);
        varies |= extents[i].varies;
    }
    return varies ? test_may_hold(predicate, extents) : test_holds(predicate, extents);
}
