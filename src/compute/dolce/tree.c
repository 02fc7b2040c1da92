#include "compute/dolce/tree.h"

#include "base/clock.h"
#include "base/memory.h"

struct grammar {
    /* From the loosest to the tightest. Each row ends with NULL, and an empty row is the last. */
    const char *infixes[7][5];
    bool has_values;
};

/* The specification's own examples compare with a single "=". */
static const struct grammar values = {
    {{"||"}, {"&&"}, {"==", "!=", "="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "/", "%"}}, true};
static const struct grammar events = {{{"or"}, {"and"}, {"during"}, {"after"}}, false};

static const struct unit {
    const char *one, *many;
    int64_t length;
} units[] = {
    {"second", "seconds", SECOND}, {"minute", "minutes", MINUTE},
    {"hour", "hours", HOUR},       {"day", "days", DAY},
    {"week", "weeks", 7 * DAY},    {"month", "months", 365 * DAY / 12},
    {"year", "years", 365 * DAY},
};

static struct tree *new_tree(struct dolce_lexer *lexer, enum tree_kind kind, const char *word)
{
    struct tree *tree = work_new(lexer->work, sizeof *tree);
    *tree = (struct tree){kind, lexer->line, .word = word};
    return tree;
}

static const struct tree *grow(struct dolce_lexer *lexer, struct tree *tree,
                               const struct tree *left, const struct tree *right)
{
    tree->left = left;
    tree->right = right;
    tree->height = 1 + MAX(left->height, right ? right->height : 0);
    if (tree->height > TREE_HEIGHT_MAX)
        work_fail(lexer->work, tree->line, "an expression has at most %d operators in a row",
                  TREE_HEIGHT_MAX);
    return tree;
}

static const struct tree *parse_constant(struct dolce_lexer *lexer)
{
    struct tree *tree = new_tree(lexer, TREE_CONSTANT, "");
    tree->constant = lexer->constant;
    lexer_advance(lexer);
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (!lexer_take(lexer, unit->one) && !lexer_take(lexer, unit->many))
            continue;
        int64_t seconds = 0;
        if (tree->constant.type != DOLCE_INT)
            work_fail(lexer->work, tree->line, "a duration is a whole number of %s", unit->many);
        if (__builtin_mul_overflow(tree->constant.integer, unit->length / SECOND, &seconds))
            work_fail(lexer->work, tree->line, "the duration is too long");
        tree->constant = dolce_integer(lexer->work, DOLCE_DURATION, seconds);
        break;
    }
    return tree;
}

static bool parse_offset(struct dolce_lexer *lexer, struct tree *tree)
{
    if (!lexer_take(lexer, "@"))
        return false;
    if (lexer_is(lexer, "@"))
        tree->back = TREE_BACK_OLDEST;
    else if (lexer->kind == LEXEME_CONSTANT && lexer->constant.type == DOLCE_INT)
        tree->back = lexer->constant.integer;
    else
        lexer_complain(lexer, "a whole number or \"@\"");
    lexer_advance(lexer);
    return true;
}

/* The grammar has E@1.v, and the specification E.v@1. */
static struct tree *parse_name(struct dolce_lexer *lexer)
{
    struct tree *tree = new_tree(lexer, TREE_NAME, "");
    tree->word = lexer_expect_name(lexer, "a value");
    bool has_offset = parse_offset(lexer, tree);
    if (!has_offset && !lexer_is(lexer, "."))
        return tree;
    lexer_expect(lexer, ".");
    tree->event = tree->word;
    tree->word = lexer_expect_name(lexer, "an attribute's name");
    if (!has_offset)
        (void)parse_offset(lexer, tree);
    return tree;
}

const struct tree *tree_parse_leaf(struct dolce_lexer *lexer)
{
    return lexer->kind == LEXEME_CONSTANT ? parse_constant(lexer) : parse_name(lexer);
}

static const struct tree *parse_row(struct dolce_lexer *lexer, const struct grammar *grammar,
                                    size_t row, int nesting);

static const struct tree *parse_name_or_call(struct dolce_lexer *lexer, int nesting)
{
    struct tree *tree = parse_name(lexer);
    if (tree->event || !lexer_take(lexer, "("))
        return tree;
    tree->kind = TREE_CALL;
    const struct tree *first = parse_row(lexer, &values, 0, nesting + 1);
    const struct tree *second =
        lexer_take(lexer, ",") ? parse_row(lexer, &values, 0, nesting + 1) : NULL;
    lexer_expect(lexer, ")");
    return grow(lexer, tree, first, second);
}

static const struct tree *parse_operand(struct dolce_lexer *lexer, const struct grammar *grammar,
                                        int nesting)
{
    if (nesting > TREE_NESTING_MAX)
        work_fail(lexer->work, lexer->line, "an expression is nested at most %d deep",
                  TREE_NESTING_MAX);
    if (lexer_is(lexer, "!") || (grammar->has_values && lexer_is(lexer, "-"))) {
        struct tree *tree = new_tree(lexer, TREE_OPERATION, lexer_is(lexer, "!") ? "!" : "-");
        lexer_advance(lexer);
        return grow(lexer, tree, parse_operand(lexer, grammar, nesting + 1), NULL);
    }
    if (lexer_take(lexer, "(")) {
        const struct tree *tree = parse_row(lexer, grammar, 0, nesting + 1);
        lexer_expect(lexer, ")");
        return tree;
    }
    if (grammar->has_values)
        return lexer->kind == LEXEME_CONSTANT ? parse_constant(lexer)
                                              : parse_name_or_call(lexer, nesting);
    struct tree *tree = new_tree(lexer, TREE_NAME, "");
    tree->word = lexer_expect_name(lexer, "an event's name");
    return tree;
}

static const char *find_infix(const struct dolce_lexer *lexer, const char *const *infixes)
{
    while (*infixes && !lexer_is(lexer, *infixes))
        infixes++;
    return *infixes;
}

static const struct tree *parse_row(struct dolce_lexer *lexer, const struct grammar *grammar,
                                    size_t row, int nesting)
{
    if (!grammar->infixes[row][0])
        return parse_operand(lexer, grammar, nesting);
    const struct tree *left = parse_row(lexer, grammar, row + 1, nesting);
    for (const char *infix; (infix = find_infix(lexer, grammar->infixes[row]));) {
        struct tree *tree = new_tree(lexer, TREE_OPERATION, infix);
        lexer_advance(lexer);
        left = grow(lexer, tree, left, parse_row(lexer, grammar, row + 1, nesting));
    }
    return left;
}

const struct tree *tree_parse_value(struct dolce_lexer *lexer)
{
    return parse_row(lexer, &values, 0, 0);
}

const struct tree *tree_parse_events(struct dolce_lexer *lexer)
{
    return parse_row(lexer, &events, 0, 0);
}
