/* From the parser's tree to a predicate. */
#include "expr/predicate.h"

#include "base/memory.h"
#include "expr/lexer.h"
#include "expr/order.h"
#include "expr/tree.h"

#include <ctype.h>
#include <strings.h>

#define NODES_MAX 20000 /* in all versions of all tests */
#define BOX_EXAMPLE "within(place, south, west, north, east)"

struct compiler {
    const struct expr_variable *fixed;
    size_t fixed_count;
    size_t nodes;
    struct error *err;
};

void predicate_free(struct predicate *predicate)
{
    if (!predicate)
        return;
    for (size_t i = 0; i < predicate->count; i++)
        predicate_free(predicate->parts[i]);
    for (size_t i = 0; i < predicate->name_count; i++)
        free(predicate->names[i]);
    for (size_t i = 0; i < predicate->version_count; i++)
        expr_free(predicate->versions[i].expr);
    free(predicate->parts);
    free(predicate->versions);
    free(predicate->past_prefix);
    free(predicate);
}

static struct predicate *add_part(struct predicate *parent, enum predicate_kind kind)
{
    struct predicate *part = memory_new(1, sizeof *part);
    part->kind = kind;
    ARRAY_PUSH(parent->parts, parent->count, parent->capacity, part);
    return part;
}

/* Where the parts of an `and`, or else of an `or`, are to go. */
static struct predicate *open_chain(struct predicate *parent, bool is_and, bool is_negated)
{
    enum predicate_kind kind = is_and != is_negated ? PREDICATE_ALL : PREDICATE_ANY;
    return parent->kind == kind ? parent : add_part(parent, kind);
}

static bool is_box(const struct node *node)
{
    return node->kind == NODE_CALL && strcasecmp(node->text, "within") == 0;
}

/* Such as camera-id, which would be a subtraction that is never true. */
static bool is_hyphenated_name(const struct node *node)
{
    if (node->kind != NODE_CALL || node->count != 2 || strcmp(node->text, "-") != 0)
        return false;
    const struct node *left = node->operands[0];
    const struct node *right = node->operands[1];
    return left->kind == NODE_VARIABLE && right->kind == NODE_VARIABLE &&
           left->column + (int)text_count_characters(slice_of(left->text)) == node->column &&
           right->column == node->column + 1;
}

static int note_name(struct predicate *test, struct node *node, struct error *err)
{
    for (char *at = node->text; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    for (size_t i = 0; i < test->name_count; i++)
        if (strcmp(test->names[i], node->text) == 0)
            return 0;
    if (test->name_count == PREDICATE_NAMES_MAX)
        return expr_refuse(err, node->column, "one comparison may have at most %d names",
                           PREDICATE_NAMES_MAX);
    test->names[test->name_count++] = memory_copy_text(node->text);
    return 0;
}

static int note_names(struct predicate *test, struct node *node, struct error *err)
{
    if (is_box(node))
        return expr_refuse(err, node->column,
                           "\"within\" can only be joined by \"and\", \"or\" and \"not\"");
    if (is_hyphenated_name(node))
        return expr_refuse(err, node->column,
                           "write _ for a hyphen in a name; to subtract, leave spaces");
    for (size_t i = 0; i < node->count; i++)
        if (note_names(test, node->operands[i], err) < 0)
            return -1;
    return node->kind == NODE_VARIABLE ? note_name(test, node, err) : 0;
}

/* The checker changes a tree, so each version needs its own. */
static struct node *copy_tree(struct compiler *compiler, struct expr *expr, const struct node *node)
{
    struct node *copy = memory_new(1, sizeof *copy);
    *copy = *node;
    copy->text = memory_copy_text(node->text);
    copy->operands = memory_new(node->count, sizeof(struct node *));
    copy->capacity = node->count;
    copy->older = expr->newest;
    expr->newest = copy;
    compiler->nodes++;
    if (node->value.type == EXPR_TEXT)
        copy->value.text = slice_of(copy->text);
    for (size_t i = 0; i < node->count; i++)
        copy->operands[i] = copy_tree(compiler, expr, node->operands[i]);
    return copy;
}

static const struct expr_variable *find_fixed(const struct compiler *compiler, const char *name)
{
    for (size_t i = 0; i < compiler->fixed_count; i++)
        if (strcmp(compiler->fixed[i].name, name) == 0)
            return &compiler->fixed[i];
    return NULL;
}

/* False if that choice would give a fixed name another type. */
static bool choose_types(const struct compiler *compiler, const struct predicate *test,
                         size_t choice, struct predicate_version *version)
{
    static const enum expr_type types[] = {EXPR_TEXT, EXPR_FLOAT, EXPR_TIME};
    for (size_t i = 0; i < test->name_count; i++, choice /= COUNT_OF(types)) {
        version->types[i] = types[choice % COUNT_OF(types)];
        const struct expr_variable *fixed = find_fixed(compiler, test->names[i]);
        if (fixed && fixed->type != version->types[i])
            return false;
    }
    return choice == 0;
}

static int add_version(struct compiler *compiler, struct predicate *test, const struct node *node,
                       struct predicate_version version, struct error *err)
{
    struct expr_variable variables[PREDICATE_NAMES_MAX];
    for (size_t i = 0; i < test->name_count; i++)
        variables[i] = (struct expr_variable){test->names[i], version.types[i]};
    version.expr = memory_new(1, sizeof *version.expr);
    version.expr->root = copy_tree(compiler, version.expr, node);
    int result = expr_check(version.expr, variables, test->name_count, NULL, err);
    if (result == 0 && expr_type(version.expr) != EXPR_BOOL && expr_type(version.expr) != EXPR_NULL)
        result = expr_refuse(err, node->column,
                             "this is no condition; compare it, as in camera = 'gate'");
    if (result < 0)
        expr_free(version.expr);
    else
        ARRAY_PUSH(test->versions, test->version_count, test->version_capacity, version);
    return result;
}

/* Such as faces > '5'. Spellings do not sort as their values do, for "10" comes before "5". */
static bool orders_a_name(const struct node *node)
{
    return node->kind == NODE_COMPARE && node->orders != order_reverse(node->orders) &&
           (node->operands[0]->kind == NODE_VARIABLE || node->operands[1]->kind == NODE_VARIABLE);
}

static int add_test(struct compiler *compiler, struct predicate *parent, struct node *node,
                    bool is_negated)
{
    struct predicate *test = add_part(parent, PREDICATE_OTHER);
    test->is_negated = is_negated;
    if (note_names(test, node, compiler->err) < 0)
        return -1;
    if (node->kind == NODE_IS && node->value.type == EXPR_NULL &&
        node->operands[0]->kind == NODE_VARIABLE) {
        test->kind = PREDICATE_ABSENT;
        return 0;
    }
    /* If no version fits, the refusal to show is the first, or the one with all numbers. */
    bool has_refusal = false;
    for (size_t choice = 0; choice < PREDICATE_VERSIONS_MAX; choice++) {
        struct predicate_version version = {0};
        struct error refusal;
        if (!choose_types(compiler, test, choice, &version) ||
            add_version(compiler, test, node, version, &refusal) == 0)
            continue;
        bool has_only_numbers = true;
        for (size_t i = 0; i < test->name_count; i++)
            has_only_numbers &= version.types[i] == EXPR_FLOAT;
        if (!has_refusal || has_only_numbers)
            *compiler->err = refusal;
        has_refusal = true;
    }
    if (compiler->nodes > NODES_MAX)
        return expr_refuse(compiler->err, node->column,
                           "the expression is too complex; make it simpler");
    test->reads_spelling =
        test->name_count == 1 && !find_fixed(compiler, test->names[0]) && !orders_a_name(node);
    predicate_find_intervals(test);
    return test->version_count > 0 ? 0 : -1;
}

/* No record has a truth value, but many have the word. */
static void spell_truth(struct node *node)
{
    if (node->kind != NODE_CONSTANT || node->value.type != EXPR_BOOL)
        return;
    for (char *at = node->text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    node->value = (struct expr_value){EXPR_TEXT, .text = slice_of(node->text)};
}

/* Of the node's first operand with another. */
static int add_comparison(struct compiler *compiler, struct predicate *parent,
                          const struct node *node, size_t other, unsigned orders, bool is_negated)
{
    struct node *pair[] = {node->operands[0], node->operands[other]};
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        if (pair[!i]->kind == NODE_VARIABLE)
            spell_truth(pair[i]);
    struct node comparison = {
        NODE_COMPARE, orders, pair, COUNT_OF(pair), .text = node->text, .column = node->column};
    return add_test(compiler, parent, &comparison, is_negated);
}

static int read_degrees(struct compiler *compiler, const struct node *node, double limit,
                        double *degrees)
{
    struct expr *expr = memory_new(1, sizeof *expr);
    expr->root = copy_tree(compiler, expr, node);
    bool is_checked = expr_check(expr, NULL, 0, NULL, compiler->err) == 0;
    const struct expr_value *value = is_checked ? expr_constant(expr) : NULL;
    bool is_number = value && (value->type == EXPR_INT || value->type == EXPR_FLOAT);
    if (is_number)
        *degrees = value->type == EXPR_INT ? (double)value->integer : value->real;
    expr_free(expr);
    if (is_number && fabs(*degrees) <= limit)
        return 0;
    return expr_refuse(compiler->err, node->column,
                       "this must be a number from -%g to %g, in " BOX_EXAMPLE, limit, limit);
}

static int add_box(struct compiler *compiler, struct predicate *parent, struct node *node,
                   bool is_negated)
{
    if (node->count != 5 || node->operands[0]->kind != NODE_VARIABLE)
        return expr_refuse(compiler->err, node->column,
                           "\"within\" takes a name and four numbers: " BOX_EXAMPLE);
    struct predicate *test = add_part(parent, PREDICATE_BOX);
    struct box *box = &test->box;
    test->is_negated = is_negated;
    if (note_name(test, node->operands[0], compiler->err) < 0 ||
        read_degrees(compiler, node->operands[1], 90, &box->south_west.lat) < 0 ||
        read_degrees(compiler, node->operands[2], 180, &box->south_west.lon) < 0 ||
        read_degrees(compiler, node->operands[3], 90, &box->north_east.lat) < 0 ||
        read_degrees(compiler, node->operands[4], 180, &box->north_east.lon) < 0)
        return -1;
    if (box->south_west.lat > box->north_east.lat)
        return expr_refuse(compiler->err, node->column,
                           "the south is above the north, in " BOX_EXAMPLE);
    return 0;
}

static int add_condition(struct compiler *compiler, struct predicate *parent, struct node *node,
                         bool is_negated)
{
    int result = 0;
    switch (node->kind) {
    case NODE_NOT:
        return add_condition(compiler, parent, node->operands[0], !is_negated);
    case NODE_AND:
    case NODE_OR:
        parent = open_chain(parent, node->kind == NODE_AND, is_negated);
        for (size_t i = 0; result == 0 && i < node->count; i++)
            result = add_condition(compiler, parent, node->operands[i], is_negated);
        return result;
    case NODE_IN:
        parent = open_chain(parent, false, is_negated);
        for (size_t i = 1; result == 0 && i < node->count; i++)
            result = add_comparison(compiler, parent, node, i, ORDER_EQUAL, is_negated);
        return result;
    case NODE_BETWEEN:
        parent = open_chain(parent, true, is_negated);
        if (add_comparison(compiler, parent, node, 1, ORDER_GREATER | ORDER_EQUAL, is_negated) < 0)
            return -1;
        return add_comparison(compiler, parent, node, 2, ORDER_LESS | ORDER_EQUAL, is_negated);
    case NODE_COMPARE:
        return add_comparison(compiler, parent, node, 1, node->orders, is_negated);
    default:
        return (is_box(node) ? add_box : add_test)(compiler, parent, node, is_negated);
    }
}

struct predicate *predicate_compile(const char *text, const struct expr_variable *fixed,
                                    size_t count, struct error *err)
{
    struct compiler compiler = {fixed, count, .err = err};
    struct expr *written = memory_new(1, sizeof *written);
    struct predicate *all = memory_new(1, sizeof *all);
    all->kind = PREDICATE_ALL;
    if (expr_parse(written, text, err) < 0 ||
        add_condition(&compiler, all, written->root, false) < 0) {
        predicate_free(all);
        all = NULL;
    }
    expr_free(written);
    return all;
}
