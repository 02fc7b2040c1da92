/* Recursive descent, from the loosest operator to the tightest. After an error the text seems to
 * end, so that every function here can return a node, and only the first error is kept. */
#include "base/memory.h"
#include "expr/lexer.h"
#include "expr/order.h"
#include "expr/tree.h"

struct parser {
    struct expr *expr;
    struct lexer lexer;
    struct lexeme next;
    int depth;
    bool has_failed;
    struct error *err;
};

static void stop(struct parser *parser)
{
    parser->has_failed = true;
    parser->next.kind = LEXEME_END;
}

static void refuse(struct parser *parser, const char *reason)
{
    if (!parser->has_failed)
        (void)expr_refuse(parser->err, parser->next.column, "%s", reason);
    stop(parser);
}

static void refuse_next(struct parser *parser, const char *expected)
{
    const char *quote = parser->next.kind == LEXEME_NAME ? "" : "\"";
    char *reason = parser->next.kind == LEXEME_END
                       ? memory_printf("expected %s, but the expression ends", expected)
                       : memory_printf("expected %s, not %s%.*s%s", expected, quote,
                                       EXPR_EXCERPT(parser->next.text), quote);
    refuse(parser, reason);
    free(reason);
}

static void limit_depth(struct parser *parser, int depth)
{
    if (depth > EXPR_DEPTH_MAX)
        refuse(parser, "the expression is nested too deeply; make it simpler");
}

static void advance(struct parser *parser)
{
    if (!parser->has_failed && lexer_next(&parser->lexer, &parser->next, parser->err) < 0)
        stop(parser);
}

/* Whether a keyword or a sign is next. */
static bool is_at(const struct parser *parser, const char *text)
{
    return (parser->next.kind == LEXEME_WORD || parser->next.kind == LEXEME_SIGN) &&
           slice_is_any_case(parser->next.text, text);
}

/* `texts` ends with NULL. */
static bool is_at_any(const struct parser *parser, const char *const *texts)
{
    while (*texts && !is_at(parser, *texts))
        texts++;
    return *texts != NULL;
}

static bool skip(struct parser *parser, const char *text)
{
    bool is_there = is_at(parser, text);
    if (is_there)
        advance(parser);
    return is_there;
}

static void adopt(struct parser *parser, struct node *node, struct node *operand)
{
    ARRAY_PUSH(node->operands, node->count, node->capacity, operand);
    node->height = MAX(node->height, operand->height + 1);
    limit_depth(parser, node->height);
}

/* Makes a node of the next lexeme. `first` is its first operand, or NULL. */
static struct node *take(struct parser *parser, enum node_kind kind, struct node *first)
{
    struct node *node = memory_new(1, sizeof *node);
    *node = (struct node){
        .kind = kind,
        .text = lexeme_copy(&parser->next),
        .is_quoted = parser->next.kind == LEXEME_NAME || parser->next.kind == LEXEME_TEXT,
        .column = parser->next.column,
        .older = parser->expr->newest,
    };
    parser->expr->newest = node;
    if (first)
        adopt(parser, node, first);
    advance(parser);
    return node;
}

typedef struct node *parse_part(struct parser *parser);

static struct node *parse_nested(struct parser *parser, parse_part *parse)
{
    limit_depth(parser, ++parser->depth);
    struct node *node = parse(parser);
    parser->depth--;
    return node;
}

static struct node *parse_or(struct parser *parser);

/* What follows an opening bracket. */
static void parse_list(struct parser *parser, struct node *node)
{
    do
        adopt(parser, node, parse_nested(parser, parse_or));
    while (skip(parser, ","));
    if (!skip(parser, ")"))
        refuse_next(parser, "a comma or \")\"");
}

static struct node *parse_name(struct parser *parser)
{
    struct node *node = take(parser, NODE_VARIABLE, NULL);
    if (!node->is_quoted && skip(parser, "(")) {
        node->kind = NODE_CALL;
        if (!skip(parser, ")"))
            parse_list(parser, node);
    }
    return node;
}

static bool is_at_null_or_truth(const struct parser *parser, struct expr_value *value)
{
    bool is_truth = is_at(parser, "true") || is_at(parser, "false");
    if (is_truth)
        *value = (struct expr_value){EXPR_BOOL, .integer = is_at(parser, "true")};
    return is_truth || is_at(parser, "null");
}

static struct node *parse_value(struct parser *parser)
{
    static const char *const keywords[] = {"and", "or", "not", "in", "between", "like", "is", NULL};
    if (skip(parser, "(")) {
        struct node *inner = parse_nested(parser, parse_or);
        if (!skip(parser, ")"))
            refuse_next(parser, "\")\"");
        return inner;
    }
    enum lexeme_kind kind = parser->next.kind;
    struct expr_value value = parser->next.amount;
    if (kind != LEXEME_AMOUNT && kind != LEXEME_TEXT && !is_at_null_or_truth(parser, &value)) {
        if (kind == LEXEME_NAME || (kind == LEXEME_WORD && !is_at_any(parser, keywords)))
            return parse_name(parser);
        refuse_next(parser, "a name or a value");
    }
    struct node *node = take(parser, NODE_CONSTANT, NULL);
    node->value =
        kind == LEXEME_TEXT ? (struct expr_value){EXPR_TEXT, .text = slice_of(node->text)} : value;
    return node;
}

static struct node *parse_signed(struct parser *parser)
{
    if (!is_at(parser, "-") && !is_at(parser, "+"))
        return parse_value(parser);
    struct node *node = take(parser, NODE_CALL, NULL);
    adopt(parser, node, parse_nested(parser, parse_signed));
    return node;
}

static struct node *parse_arithmetic(struct parser *parser, const char *const *signs,
                                     parse_part *parse)
{
    struct node *node = parse(parser);
    while (is_at_any(parser, signs)) {
        node = take(parser, NODE_CALL, node);
        adopt(parser, node, parse(parser));
    }
    return node;
}

static struct node *parse_product(struct parser *parser)
{
    return parse_arithmetic(parser, (const char *const[]){"*", "/", "%", NULL}, parse_signed);
}

static struct node *parse_sum(struct parser *parser)
{
    return parse_arithmetic(parser, (const char *const[]){"+", "-", NULL}, parse_product);
}

/* Zero unless a comparison is next. */
static unsigned orders_of_next(const struct parser *parser)
{
    struct slice sign = parser->next.kind == LEXEME_SIGN ? parser->next.text : SLICE("");
    if (slice_is(sign, "!="))
        return ORDER_LESS | ORDER_GREATER;
    return slice_contains(sign, '<') * ORDER_LESS | slice_contains(sign, '=') * ORDER_EQUAL |
           slice_contains(sign, '>') * ORDER_GREATER;
}

static struct node *parse_comparison(struct parser *parser, struct node *left)
{
    unsigned orders = orders_of_next(parser);
    struct node *node = take(parser, NODE_COMPARE, left);
    node->orders = orders;
    adopt(parser, node, parse_sum(parser));
    if (orders_of_next(parser))
        refuse(parser, "comparisons cannot be chained; join them with \"and\", or use \"between\"");
    return node;
}

/* These three may each follow a `not`. */
static struct node *parse_membership(struct parser *parser, struct node *left)
{
    struct node *node = left;
    if (is_at(parser, "in")) {
        node = take(parser, NODE_IN, left);
        if (!skip(parser, "("))
            refuse_next(parser, "a list in brackets, such as (1, 2)");
        parse_list(parser, node);
    } else if (is_at(parser, "between")) {
        node = take(parser, NODE_BETWEEN, left);
        adopt(parser, node, parse_sum(parser));
        if (!skip(parser, "and"))
            refuse_next(parser, "\"and\"");
        adopt(parser, node, parse_sum(parser));
    } else if (is_at(parser, "like")) {
        node = take(parser, NODE_CALL, left);
        adopt(parser, node, parse_sum(parser));
    }
    return node;
}

static struct node *parse_test(struct parser *parser)
{
    struct node *left = parse_sum(parser);
    if (orders_of_next(parser))
        return parse_comparison(parser, left);
    if (!is_at(parser, "not"))
        return parse_membership(parser, left);
    struct node *negation = take(parser, NODE_NOT, NULL);
    struct node *test = parse_membership(parser, left);
    if (test == left)
        refuse_next(parser, "\"in\", \"between\" or \"like\"");
    adopt(parser, negation, test);
    return negation;
}

static struct node *parse_is(struct parser *parser)
{
    struct node *node = parse_test(parser);
    if (!is_at(parser, "is"))
        return node;
    node = take(parser, NODE_IS, node);
    struct node *whole = is_at(parser, "not") ? take(parser, NODE_NOT, node) : node;
    if (!is_at_null_or_truth(parser, &node->value))
        refuse_next(parser, "null, true or false");
    advance(parser);
    return whole;
}

static struct node *parse_not(struct parser *parser)
{
    if (!is_at(parser, "not"))
        return parse_is(parser);
    struct node *node = take(parser, NODE_NOT, NULL);
    adopt(parser, node, parse_nested(parser, parse_not));
    return node;
}

/* A chain is one node, so that its length does not count as depth. */
static struct node *parse_chain(struct parser *parser, enum node_kind kind, const char *keyword,
                                parse_part *parse)
{
    struct node *node = parse(parser);
    if (!is_at(parser, keyword))
        return node;
    node = take(parser, kind, node);
    do
        adopt(parser, node, parse(parser));
    while (skip(parser, keyword));
    return node;
}

static struct node *parse_and(struct parser *parser)
{
    return parse_chain(parser, NODE_AND, "and", parse_not);
}

static struct node *parse_or(struct parser *parser)
{
    return parse_chain(parser, NODE_OR, "or", parse_and);
}

static int check_text(struct slice text, struct error *err)
{
    if (text.length > EXPR_TEXT_MAX)
        return error_set(err, ERROR_INVALID, "the expression has %zu bytes, and may have %d",
                         text.length, EXPR_TEXT_MAX);
    return text_is_utf8(text) ? 0 : error_set(err, ERROR_INVALID, "the expression is not UTF-8");
}

int expr_parse(struct expr *expr, const char *text, struct error *err)
{
    if (check_text(slice_of(text), err) < 0)
        return -1;
    struct parser parser = {.expr = expr, .lexer = {text, 1}, .err = err};
    advance(&parser);
    expr->root = parse_or(&parser);
    if (parser.next.kind != LEXEME_END)
        refuse_next(&parser, "an operator or the end");
    return parser.has_failed ? -1 : 0;
}
