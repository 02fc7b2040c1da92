/* Finds what each name means and each node's type, and works out what is constant. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "expr/function.h"
#include "expr/lexer.h"
#include "expr/order.h"
#include "expr/tree.h"

#include <ctype.h>
#include <strings.h>

#define NEAR_MISS 2
#define NAMES_LISTED_MAX 400 /* in bytes */

struct checker {
    struct expr *expr;
    const struct expr_variable *variables;
    size_t count;
    const struct expr_dialect *dialect; /* or NULL */
    struct error *err;
};

static const char *const type_words[] = {
    [EXPR_NULL] = "null",           [EXPR_BOOL] = "true or false", [EXPR_INT] = "a whole number",
    [EXPR_FLOAT] = "a number",      [EXPR_TEXT] = "text",          [EXPR_TIME] = "a time",
    [EXPR_DURATION] = "a duration",
};

const char *expr_type_words(enum expr_type type)
{
    return type_words[type];
}

/* Each takes any number of arguments of any one type, and passes over NULLs. */
static const struct {
    const char *name;
    enum order prefers;
} choices[] = {{"least", ORDER_LESS}, {"greatest", ORDER_GREATER}, {"coalesce", ORDER_UNKNOWN}};

/* The names that an unknown one might have been. */
struct guesses {
    const char *nearest;
    struct buffer all;
};

static void guess(struct guesses *guesses, const struct node *node, const char *name)
{
    size_t distance = text_distance(node->text, name);
    if (distance <= NEAR_MISS && distance < strlen(node->text) &&
        (!guesses->nearest || distance < text_distance(node->text, guesses->nearest)))
        guesses->nearest = name;
    size_t before = guesses->all.length;
    if (before <= NAMES_LISTED_MAX)
        buffer_printf(&guesses->all, "%s%s", before > 0 ? ", " : "", name);
    if (before <= NAMES_LISTED_MAX && guesses->all.length > NAMES_LISTED_MAX)
        buffer_append_text(&guesses->all, ", ...");
}

static int refuse_unknown(const struct node *node, struct guesses *guesses, struct error *err)
{
    bool is_call = node->kind == NODE_CALL;
    char *hint = guesses->nearest
                     ? memory_printf(" (did you mean \"%s\"?)", guesses->nearest)
                     : memory_copy_text(is_call ? "" : " (text goes in 'single quotes')");
    (void)expr_refuse(err, node->column, "unknown %s \"%.*s\"%s; known here: %s",
                      is_call ? "function" : "name", EXPR_EXCERPT(slice_of(node->text)), hint,
                      guesses->all.length > 0 ? buffer_text(&guesses->all) : "none");
    free(hint);
    buffer_free(&guesses->all);
    return -1;
}

static bool find_variable(const struct checker *checker, struct node *node,
                          int (*compare)(const char *, const char *))
{
    for (node->variable = 0; node->variable < checker->count; node->variable++) {
        const char *name = checker->variables[node->variable].name;
        if (name && compare(name, node->text) == 0)
            return true;
    }
    return false;
}

static void note_input(struct expr *expr, size_t variable)
{
    for (size_t i = 0; i < expr->input_count; i++)
        if (expr->inputs[i] == variable)
            return;
    ARRAY_PUSH(expr->inputs, expr->input_count, expr->input_capacity, variable);
}

static int check_variable(const struct checker *checker, struct node *node)
{
    if (find_variable(checker, node, strcmp) || find_variable(checker, node, strcasecmp)) {
        node->type = checker->variables[node->variable].type;
        note_input(checker->expr, node->variable);
        return 0;
    }
    struct guesses guesses = {0};
    for (size_t i = 0; i < checker->count; i++)
        if (checker->variables[i].name)
            guess(&guesses, node, checker->variables[i].name);
    (void)refuse_unknown(node, &guesses, checker->err);
    const struct expr_dialect *dialect = checker->dialect;
    if (!dialect || !dialect->excuse(dialect->context, node->text, checker->err))
        return -1;
    node->type = EXPR_NULL;
    node->variable = dialect->null_variable;
    return 0;
}

static bool is_written_text(const struct node *node)
{
    return node->kind == NODE_CONSTANT && node->is_quoted;
}

static bool can_become(const struct node *node, enum expr_type type)
{
    return node->type == type || node->type == EXPR_NULL ||
           (node->type == EXPR_INT && type == EXPR_FLOAT) ||
           (is_written_text(node) && type == EXPR_TIME);
}

/* For a node that can become `type`. Integers stay, so that they are compared exactly. */
static int become(struct node *node, enum expr_type type, struct error *err)
{
    if (node->type != EXPR_TEXT || type != EXPR_TIME)
        return 0;
    node->type = node->value.type = EXPR_TIME;
    if (timestamp_parse(slice_of(node->text), &node->value.integer, &(bool){false}))
        return 0;
    return expr_refuse(err, node->column,
                       "'%.*s' is not a time such as '2027-01-31' or '2027-01-31T08:00:00Z'",
                       EXPR_EXCERPT(slice_of(node->text)));
}

static int refuse_mixture(enum expr_type a, const struct node *node, struct error *err)
{
    unsigned types = 1U << a | 1U << node->type;
    const char *advice = types & 1U << EXPR_TIME ? "; write a time like '2027-01-31T08:00:00Z'"
                         : types & 1U << EXPR_DURATION ? "; write a duration like 10s"
                         : types & 1U << EXPR_TEXT     ? "; only text goes in 'single quotes'"
                                                       : "";
    return expr_refuse(err, node->column, "cannot compare %s with %s%s", type_words[a],
                       type_words[node->type], advice);
}

/* Finds the one type that all of the operands can have. */
static int unify(const struct node *node, enum expr_type *type, struct error *err)
{
    const struct node *widest = node->operands[0];
    for (size_t i = 1; i < node->count; i++)
        if (!can_become(node->operands[i], widest->type) &&
            can_become(widest, node->operands[i]->type))
            widest = node->operands[i];
    *type = widest->type;
    for (size_t i = 0; i < node->count; i++) {
        if (!can_become(node->operands[i], *type))
            return refuse_mixture(*type, node->operands[i], err);
        if (become(node->operands[i], *type, err) < 0)
            return -1;
    }
    return 0;
}

static size_t arity_of(const struct function *function)
{
    size_t arity = 0;
    while (arity < FUNCTION_ARITY_MAX && function->parameters[arity] != EXPR_NULL)
        arity++;
    return arity;
}

static bool fits(const struct function *function, const struct node *node)
{
    bool is_fit = strcasecmp(function->name, node->text) == 0 && arity_of(function) == node->count;
    for (size_t i = 0; is_fit && i < node->count; i++)
        is_fit = can_become(node->operands[i], function->parameters[i]);
    return is_fit;
}

static int refuse_arguments(const struct node *node, const struct function *example,
                            struct error *err)
{
    struct buffer words = {0};
    for (size_t i = 0; i < MIN(node->count, FUNCTION_ARITY_MAX + 1); i++)
        buffer_printf(&words, "%s%s", i > 0 ? " and " : "",
                      i < FUNCTION_ARITY_MAX ? type_words[node->operands[i]->type] : "more");
    for (size_t i = 0; i < arity_of(example); i++)
        buffer_printf(&words, "%s%s", i > 0 ? " and " : "; it can take ",
                      type_words[example->parameters[i]]);
    (void)expr_refuse(err, node->column, "\"%s\" cannot take %s%s", example->name,
                      node->count == 0 ? "nothing" : "", buffer_text(&words));
    buffer_free(&words);
    return -1;
}

/* NULL after the last. */
static const char *dialect_function(const struct expr_dialect *dialect, size_t index)
{
    return dialect ? dialect->function_name(index) : NULL;
}

static int refuse_call(const struct node *node, const struct expr_dialect *dialect,
                       struct error *err)
{
    const struct function *example = NULL;
    for (const struct function *function = expr_functions; function->name; function++)
        if (strcasecmp(function->name, node->text) == 0 &&
            (!example || (node->count > 0 && arity_of(function) == node->count &&
                          can_become(node->operands[0], function->parameters[0]))))
            example = function;
    if (example)
        return refuse_arguments(node, example, err);
    struct guesses guesses = {0};
    const char *last = "";
    const char *name = NULL;
    for (size_t i = 0; (name = dialect_function(dialect, i)); i++)
        if (strcmp(name, last) != 0)
            guess(&guesses, node, last = name);
    for (const struct function *function = expr_functions; function->name; function++) {
        if (isalpha((unsigned char)function->name[0]) && strcmp(function->name, "like") != 0 &&
            strcmp(function->name, last) != 0)
            guess(&guesses, node, last = function->name);
    }
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        guess(&guesses, node, choices[i].name);
    return refuse_unknown(node, &guesses, err);
}

/* Matching costs the product of two lengths, so one of them must be known to be short. */
static int check_pattern(const struct node *pattern, struct error *err)
{
    if (pattern->kind == NODE_CONSTANT &&
        (pattern->value.type == EXPR_NULL || pattern->value.text.length <= EXPR_PATTERN_MAX))
        return 0;
    return expr_refuse(err, pattern->column,
                       "a pattern must be text in 'single quotes', of at most %d bytes",
                       EXPR_PATTERN_MAX);
}

/* Whether an operand is a variable of no known type, or comes of one. Any row that fits is then a
 * guess, and its result must not be held against the expression. */
static bool has_untyped_operand(const struct node *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (node->operands[i]->type == EXPR_NULL && node->operands[i]->kind != NODE_CONSTANT)
            return true;
    return false;
}

static int check_call(struct node *node, const struct expr_dialect *dialect, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcasecmp(choices[i].name, node->text) != 0)
            continue;
        node->kind = NODE_CHOICE;
        node->orders = choices[i].prefers;
        return node->count > 0 ? unify(node, &node->type, err)
                               : expr_refuse(err, node->column,
                                             "\"%s\" needs values to choose from", choices[i].name);
    }
    const struct function *function = expr_functions;
    while (function->name && !fits(function, node))
        function++;
    if (!function->name)
        return refuse_call(node, dialect, err);
    node->function = function;
    node->type = has_untyped_operand(node) ? EXPR_NULL : function->result;
    for (size_t i = 0; i < node->count; i++)
        if (become(node->operands[i], function->parameters[i], err) < 0)
            return -1;
    return strcmp(function->name, "like") == 0 ? check_pattern(node->operands[1], err) : 0;
}

static int check_conditions(const struct node *node, struct error *err)
{
    for (size_t i = 0; i < node->count; i++) {
        const struct node *operand = node->operands[i];
        if (!can_become(operand, EXPR_BOOL))
            return expr_refuse(err, operand->column,
                               "\"%s\" needs a condition, such as temp > 20, not %s", node->text,
                               type_words[operand->type]);
    }
    return 0;
}

static int check_own_type(const struct checker *checker, struct node *node)
{
    node->type = EXPR_BOOL;
    switch (node->kind) {
    case NODE_CONSTANT:
        node->type = node->value.type;
        return 0;
    case NODE_VARIABLE:
        return check_variable(checker, node);
    case NODE_CALL:
        return check_call(node, checker->dialect, checker->err);
    case NODE_COMPARE:
    case NODE_BETWEEN:
    case NODE_IN:
        return unify(node, &(enum expr_type){EXPR_NULL}, checker->err);
    case NODE_IS:
        return node->value.type == EXPR_NULL ? 0 : check_conditions(node, checker->err);
    default:
        return check_conditions(node, checker->err);
    }
}

/* The commonest condition gets a short cut. */
static void spot_threshold(struct node *comparison)
{
    const struct node *left = comparison->operands[0];
    const struct node *right = comparison->operands[1];
    if (left->kind != NODE_VARIABLE || right->kind != NODE_CONSTANT)
        return;
    struct expr_value bound = right->value;
    if (left->type == EXPR_FLOAT && bound.type == EXPR_INT)
        bound = (struct expr_value){EXPR_FLOAT, .real = (double)right->value.integer};
    if (bound.type != left->type || bound.type == EXPR_TEXT ||
        order_of(&bound, &right->value) != ORDER_EQUAL)
        return;
    comparison->kind = NODE_THRESHOLD;
    comparison->variable = left->variable;
    comparison->value = bound;
}

static int check_node(const struct checker *checker, struct node *node);

static bool is_dialect_call(const struct expr_dialect *dialect, const struct node *node)
{
    const char *name = NULL;
    for (size_t i = 0; node->kind == NODE_CALL && (name = dialect_function(dialect, i)); i++)
        if (strcasecmp(name, node->text) == 0)
            return true;
    return false;
}

/* Each operand becomes an expression of its own, and the call a variable. */
static int check_dialect_call(const struct checker *checker, struct node *node)
{
    struct expr *expr = checker->expr;
    struct expr_call call = {node->text, .count = node->count, .identity = node_identify(node)};
    for (size_t i = 0; i < node->count; i++) {
        struct checker inner = *checker;
        inner.expr = memory_new(1, sizeof *inner.expr);
        inner.expr->root = node->operands[i];
        ARRAY_PUSH(expr->parts, expr->part_count, expr->part_capacity, inner.expr);
        if (check_node(&inner, node->operands[i]) < 0)
            return -1;
    }
    if (node->count > 0)
        call.arguments = expr->parts + expr->part_count - node->count;
    struct expr_binding binding = {0};
    if (checker->dialect->bind(checker->dialect->context, &call, &binding, checker->err) < 0)
        return error_prefix(checker->err, "column %d", node->column);
    node->kind = NODE_VARIABLE;
    node->count = 0;
    node->variable = binding.variable;
    node->type = binding.type;
    note_input(expr, node->variable);
    return 0;
}

static int check_node(const struct checker *checker, struct node *node)
{
    if (is_dialect_call(checker->dialect, node))
        return check_dialect_call(checker, node);
    bool is_constant = node->count > 0;
    for (size_t i = 0; i < node->count; i++) {
        if (check_node(checker, node->operands[i]) < 0)
            return -1;
        is_constant &= node->operands[i]->kind == NODE_CONSTANT;
    }
    if (check_own_type(checker, node) < 0)
        return -1;
    if (is_constant) {
        node->value = node_evaluate(node, NULL);
        node->kind = NODE_CONSTANT;
        node->count = 0;
    } else if (node->kind == NODE_COMPARE) {
        spot_threshold(node);
    }
    return 0;
}

int expr_check(struct expr *expr, const struct expr_variable *variables, size_t count,
               const struct expr_dialect *dialect, struct error *err)
{
    return check_node(&(struct checker){expr, variables, count, dialect, err}, expr->root);
}
