#include "compute/dolce/declaration.h"

#include "base/memory.h"

const struct dolce_attribute *declaration_attribute(const struct declaration *declaration,
                                                    const char *name)
{
    for (size_t i = 0; i < declaration->attribute_count; i++)
        if (strcmp(declaration->attributes[i].name, name) == 0)
            return &declaration->attributes[i];
    return NULL;
}

static enum dolce_type parse_type(struct dolce_lexer *lexer)
{
    for (enum dolce_type type = DOLCE_INT; type <= DOLCE_AREA; type++)
        if (lexer_take(lexer, dolce_type_names[type]))
            return type;
    lexer_complain(lexer, "a type (int, float, char, string, time, duration, pos or area)");
    return DOLCE_INT;
}

static void parse_attributes(struct dolce_lexer *lexer, struct declaration *declaration)
{
    lexer_expect(lexer, "{");
    do {
        if (lexer_is(lexer, "}"))
            break;
        struct dolce_attribute attribute = {.line = lexer->line};
        attribute.type = parse_type(lexer);
        attribute.name = lexer_expect_name(lexer, "an attribute's name");
        if (declaration->kind == DECLARES_COMPLEX) {
            lexer_expect(lexer, "=");
            attribute.value = tree_parse_value(lexer);
        }
        if (declaration_attribute(declaration, attribute.name))
            work_fail(lexer->work, attribute.line, "%s has \"%s\" twice", declaration->name,
                      attribute.name);
        else if (declaration->attribute_count == DECLARATION_ATTRIBUTES_MAX)
            work_fail(lexer->work, attribute.line, "an event has at most %d attributes",
                      DECLARATION_ATTRIBUTES_MAX);
        else
            declaration->attributes[declaration->attribute_count++] = attribute;
    } while (lexer_take(lexer, ","));
    if (!lexer_take(lexer, "}"))
        lexer_complain(lexer, "\",\" or \"}\"");
}

static void parse_accept(struct dolce_lexer *lexer, struct declaration *declaration)
{
    lexer_expect(lexer, "{");
    declaration->accept = tree_parse_value(lexer);
    lexer_expect(lexer, "}");
}

static void parse_lasts(struct dolce_lexer *lexer, struct declaration *declaration)
{
    if (!lexer_take(lexer, "until")) {
        declaration->lasts = tree_parse_leaf(lexer);
        return;
    }
    do {
        if (declaration->until_count == DECLARATION_UNTIL_MAX)
            work_fail(lexer->work, lexer->line, "\"until\" names at most %d events",
                      DECLARATION_UNTIL_MAX);
        else
            declaration->until[declaration->until_count++] = tree_parse_leaf(lexer);
    } while (lexer_take(lexer, ","));
}

static void parse_group(struct dolce_lexer *lexer, struct declaration *declaration)
{
    if (lexer->kind != LEXEME_WORD)
        lexer_complain(lexer, "an attribute's name");
    declaration->group = tree_parse_leaf(lexer);
}

static void parse_detect(struct dolce_lexer *lexer, struct declaration *declaration)
{
    declaration->detect = tree_parse_events(lexer);
    if (lexer_take(lexer, "where"))
        declaration->where = tree_parse_value(lexer);
    if (!lexer_take(lexer, "in"))
        return;
    lexer_expect(lexer, "[");
    declaration->window = tree_parse_leaf(lexer);
    if (lexer_is(lexer, ","))
        work_refuse(lexer->work, lexer->line, "a fixed window, [start, length],",
                    "use one that slides");
    if (lexer->kind == LEXEME_WORD)
        declaration->counted = tree_parse_leaf(lexer);
    lexer_expect(lexer, "]");
}

static const struct statement {
    const char *word;
    enum declaration_kind within;
    void (*parse)(struct dolce_lexer *lexer, struct declaration *declaration);
} statements[] = {
    {"use", DECLARES_EVENT, parse_attributes}, {"accept", DECLARES_EVENT, parse_accept},
    {"lasts", DECLARES_EVENT, parse_lasts},    {"payload", DECLARES_COMPLEX, parse_attributes},
    {"group", DECLARES_COMPLEX, parse_group},  {"detect", DECLARES_COMPLEX, parse_detect},
    {"lasts", DECLARES_COMPLEX, parse_lasts},
};

static void parse_body(struct dolce_lexer *lexer, struct declaration *declaration)
{
    bool has[COUNT_OF(statements)] = {0};
    if (lexer_is(lexer, ":"))
        work_refuse(lexer->work, lexer->line, "an event that extends another", NULL);
    lexer_expect(lexer, "{");
    while (!lexer_take(lexer, "}")) {
        size_t i = 0;
        while (i < COUNT_OF(statements) && (statements[i].within != declaration->kind ||
                                            !lexer_take(lexer, statements[i].word)))
            i++;
        if (i == COUNT_OF(statements)) {
            lexer_complain(lexer, declaration->kind == DECLARES_EVENT
                                      ? "use, accept, lasts or \"}\""
                                      : "payload, group, detect, lasts or \"}\"");
            return;
        }
        if (has[i])
            work_fail(lexer->work, lexer->taken_line, "%s has \"%s\" twice", declaration->name,
                      statements[i].word);
        has[i] = true;
        statements[i].parse(lexer, declaration);
        if (!lexer_is(lexer, "}"))
            lexer_expect(lexer, ";");
    }
    (void)lexer_take(lexer, ";");
}

static void parse_external(struct dolce_lexer *lexer, struct declaration *declaration,
                           enum dolce_type type)
{
    struct work *work = lexer->work;
    lexer_expect(lexer, "=");
    bool is_negative = lexer_take(lexer, "-");
    if (lexer->kind != LEXEME_CONSTANT) {
        lexer_complain(lexer, "a constant");
        return;
    }
    struct dolce_value value = tree_parse_leaf(lexer)->constant;
    work->line = declaration->line;
    if (work->has_failed)
        return;
    if (is_negative)
        value = dolce_apply_sign(work, "-", value);
    /* That is refused only where it is used. */
    bool is_time_of_day = type == DOLCE_TIME && value.type == DOLCE_TIME_OF_DAY;
    declaration->constant = is_time_of_day ? value : dolce_convert(work, value, type);
    lexer_expect(lexer, ";");
}

static void parse_declaration(struct dolce_lexer *lexer, struct map *declarations)
{
    int line = lexer->line;
    enum declaration_kind kind = DECLARES_EXTERNAL;
    if (lexer_is(lexer, "map"))
        work_refuse(lexer->work, line, "\"map\"", "events are known by their names");
    else if (lexer_take(lexer, "event"))
        kind = DECLARES_EVENT;
    else if (lexer_take(lexer, "complex"))
        kind = DECLARES_COMPLEX;
    else if (!lexer_take(lexer, "external"))
        lexer_complain(lexer, "external, event or complex");
    enum dolce_type type = kind == DECLARES_EXTERNAL ? parse_type(lexer) : DOLCE_INT;
    const char *name = lexer_expect_name(lexer, "a name");
    const struct declaration *earlier = map_find(declarations, slice_of(name));
    if (earlier)
        work_fail(lexer->work, line, "%s is already declared on line %d", name, earlier->line);
    if (map_count(declarations) == DECLARATIONS_MAX)
        work_fail(lexer->work, line, "a program has at most %d declarations", DECLARATIONS_MAX);
    if (lexer->work->has_failed)
        return;
    struct declaration *declaration = map_add(declarations, slice_of(name), sizeof *declaration);
    declaration->kind = kind;
    declaration->name = name;
    declaration->line = line;
    if (kind == DECLARES_EXTERNAL)
        parse_external(lexer, declaration, type);
    else
        parse_body(lexer, declaration);
}

void declarations_parse(struct map *declarations, struct work *work, const char *text)
{
    struct dolce_lexer lexer = {work, text, .line = 1};
    lexer_advance(&lexer);
    while (lexer.kind != LEXEME_END && !work->has_failed)
        parse_declaration(&lexer, declarations);
}
