#include "compute/rule/program.h"

#include "base/memory.h"

#include <xxhash.h>

struct compiler {
    struct program *program;
    const struct rule *rule;
    const struct program_options *options;
    const char *key; /* of what is being compiled */
    uint64_t seed;   /* for identities */
    /* For each term, a bit for each `enum keeping` that it or a term within it has. */
    unsigned keepings[TERMS_MAX];
    struct map missed; /* the names that have been warned of */
};

static struct expr *compile(struct compiler *compiler, const char *text, struct error *err);

static const char *name_function(size_t index)
{
    return term_functions[index].name;
}

static bool excuse_name(void *context, const char *name, const struct error *refusal)
{
    struct compiler *compiler = context;
    json_t *warnings = compiler->options->warnings;
    if (compiler->options->needs_all_names)
        return false;
    if (warnings && !map_find(&compiler->missed, slice_of(name))) {
        map_add(&compiler->missed, slice_of(name), 1);
        json_array_append_new(warnings, json_sprintf("%s: %s. It is null until a reading has it",
                                                     compiler->key, refusal->message));
    }
    return true;
}

static int use_inputs(struct scope *scope, const struct expr *expr, struct error *err)
{
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    for (size_t i = 0; i < count; i++)
        if (scope_use(scope, inputs[i], err) < 0)
            return -1;
    return 0;
}

static unsigned keepings_within(const struct compiler *compiler, const struct expr *expr)
{
    size_t first_term = compiler->program->scope.count;
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    unsigned keepings = 0;
    for (size_t i = 0; i < count; i++)
        if (inputs[i] >= first_term)
            keepings |= compiler->keepings[inputs[i] - first_term];
    return keepings;
}

static int take_position(struct compiler *compiler, struct term *term, struct error *err)
{
    static const char *const names[] = {"lat", "lon"};
    struct expr **position = compiler->program->position;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!position[i] && !(position[i] = compile(compiler, names[i], err)))
            return error_set(err, ERROR_INVALID,
                             "\"inside\" finds no field \"%s\": name the position, as in "
                             "inside('depot', y, x)",
                             names[i]);
        enum expr_type type = expr_type(term->operands[i] = position[i]);
        if (type != EXPR_NULL && type != EXPR_INT && type != EXPR_FLOAT)
            return error_set(err, ERROR_INVALID, "\"inside\" needs \"%s\" to be a number, not %s",
                             names[i], expr_type_words(type));
    }
    return 0;
}

static int check_arguments(struct compiler *compiler, const struct expr_call *call,
                           const struct term *term, struct error *err)
{
    unsigned within = 0;
    for (size_t i = 0; i < call->count; i++) {
        within |= keepings_within(compiler, call->arguments[i]);
        if (use_inputs(&compiler->program->scope, call->arguments[i], err) < 0)
            return -1;
    }
    enum keeping keeps = term->function->keeps;
    /* A mark is set only at a reading, and so would miss a silence. */
    if (keeps == KEEPS_MARK && (within & 1U << KEEPS_SILENCE))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" cannot take \"silent\": put that in another rule, and read its "
                         "alerts",
                         term->function->name);
    if (keeps != KEEPS_MARK && term_remembers(term) && (within & ~(1U << KEEPS_NOTHING)))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" cannot take what looks back itself: put that in the \"fields\" of "
                         "another rule, and read its alerts",
                         term->function->name);
    compiler->keepings[compiler->program->term_count] = within | 1U << keeps;
    return 0;
}

static int add_term(struct compiler *compiler, const struct expr_call *call, struct error *err)
{
    struct program *program = compiler->program;
    if (program->term_count == TERMS_MAX)
        return error_set(err, ERROR_INVALID,
                         "a rule has at most %d different windows and other calls of its own",
                         TERMS_MAX);
    struct term term = {0};
    if (term_bind(&term, call, &compiler->rule->areas, err) < 0 ||
        check_arguments(compiler, call, &term, err) < 0 ||
        (term.area && !term.operands[0] && take_position(compiler, &term, err) < 0))
        return -1;
    term.identity ^= compiler->seed;
    if (term.type == EXPR_NULL && compiler->options->kept_types)
        term.type = compiler->options->kept_types[program->term_count];
    program->remembers |= term_remembers(&term);
    if (term.function->keeps == KEEPS_SILENCE)
        program->hears_silence = true;
    else if (!term.span.is_count)
        program->reach = MAX(program->reach, term.span.length);
    ARRAY_PUSH(program->terms, program->term_count, program->term_capacity, term);
    return 0;
}

static int bind_call(void *context, const struct expr_call *call, struct expr_binding *binding,
                     struct error *err)
{
    struct compiler *compiler = context;
    struct program *program = compiler->program;
    size_t index = 0;
    while (index < program->term_count &&
           program->terms[index].identity != (call->identity ^ compiler->seed))
        index++;
    if (index == program->term_count && add_term(compiler, call, err) < 0)
        return -1;
    *binding = (struct expr_binding){program->scope.count + index, program->terms[index].type};
    return 0;
}

static struct expr *compile(struct compiler *compiler, const char *text, struct error *err)
{
    struct scope *scope = &compiler->program->scope;
    struct expr_dialect dialect = {compiler, name_function, bind_call, excuse_name, SCOPE_NULL};
    struct expr *expr = expr_compile_dialect(text, scope->variables, scope->count, &dialect, err);
    if (!expr || use_inputs(scope, expr, err) == 0)
        return expr;
    expr_free(expr);
    return NULL;
}

static int compile_key(struct compiler *compiler, const char *key, const char *text,
                       struct expr **expr, struct error *err)
{
    compiler->key = key;
    return (*expr = compile(compiler, text, err)) ? 0 : error_prefix(err, "%s", key);
}

static int compile_condition(struct compiler *compiler, const char *key, const char *text,
                             struct expr **expr, struct error *err)
{
    if (!text)
        return 0;
    if (compile_key(compiler, key, text, expr, err) < 0)
        return -1;
    if (expr_type(*expr) == EXPR_BOOL || expr_type(*expr) == EXPR_NULL)
        return 0;
    return error_set(err, ERROR_INVALID, "%s: it must be a condition, such as temp > 20, not %s",
                     key, expr_type_words(expr_type(*expr)));
}

static int compile_where(struct compiler *compiler, struct error *err)
{
    struct program *program = compiler->program;
    if (compile_condition(compiler, "where", compiler->rule->where, &program->where, err) < 0)
        return -1;
    program->where_term_count = program->term_count;
    if (!program->remembers)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "where: it sees one reading, and cannot look back: put that in \"when\"");
}

static int compile_group(struct compiler *compiler, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < compiler->rule->group_count; i++) {
        struct buffer name = {0};
        buffer_append_quoted(&name, slice_of(compiler->rule->group[i]), '"');
        result =
            compile_key(compiler, "group", buffer_text(&name), &compiler->program->group[i], err);
        buffer_free(&name);
    }
    return result;
}

static int compile_fields(struct compiler *compiler, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < compiler->rule->field_count; i++) {
        const struct rule_field *field = &compiler->rule->fields[i];
        char *key = memory_printf("field \"%s\"", field->name);
        result = compile_key(compiler, key, field->text, &compiler->program->fields[i], err);
        free(key);
    }
    return result;
}

struct program *program_compile(const struct rule *rule, const struct program_options *options,
                                struct error *err)
{
    struct program *program = memory_new(1, sizeof *program);
    scope_init(&program->scope, &rule->computation, options->schemas);
    /* Under another `where`, the same call is a window of other readings. */
    struct compiler compiler = {program, rule, options,
                                .seed = rule->where ? XXH3_64bits(rule->where, strlen(rule->where))
                                                    : 0};
    bool is_compiled =
        compile_where(&compiler, err) == 0 && compile_group(&compiler, err) == 0 &&
        compile_condition(&compiler, "when", rule->when, &program->when, err) == 0 &&
        compile_condition(&compiler, "clear", rule->clear, &program->clear, err) == 0 &&
        compile_fields(&compiler, err) == 0;
    map_clear(&compiler.missed);
    program->values =
        memory_new(program->scope.count + program->term_count, sizeof *program->values);
    if (is_compiled)
        return program;
    program_free(program);
    return NULL;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    expr_free(program->where);
    expr_free(program->when);
    expr_free(program->clear);
    for (size_t i = 0; i < COUNT_OF(program->group); i++)
        expr_free(program->group[i]);
    for (size_t i = 0; i < COUNT_OF(program->fields); i++)
        expr_free(program->fields[i]);
    for (size_t i = 0; i < COUNT_OF(program->position); i++)
        expr_free(program->position[i]);
    for (size_t i = 0; i < program->term_count; i++)
        document_release(program->terms[i].fit);
    scope_clear(&program->scope);
    free(program->terms);
    free(program->values);
    free(program);
}

int program_find_models(struct program *program, const struct snapshot *snapshot,
                        const struct document *rule, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < program->term_count; i++)
        if (term_names_model(&program->terms[i]) &&
            term_find_model(&program->terms[i], snapshot, rule, err) < 0)
            result = -1;
    return result;
}

static void step_terms(struct program *program, size_t first, size_t end, union recall *recalls,
                       struct instant *instant)
{
    instant->values = program->values;
    for (size_t i = first; i < end; i++) {
        const struct term *term = &program->terms[i];
        struct expr_value *value = &program->values[program->scope.count + i];
        value->type = EXPR_NULL;
        term->function->step(term, recalls ? &recalls[i] : NULL, instant, value);
    }
}

bool program_admit(struct program *program, const struct input_row *row)
{
    scope_load(&program->scope, row, program->values);
    if (!program->where)
        return true;
    struct cause cause = cause_of(row);
    struct instant instant = {cause.ts, cause.ts, .has_reading = true, .device = cause.device};
    step_terms(program, 0, program->where_term_count, NULL, &instant);
    return expr_holds(program->where, program->values);
}

void program_step(struct program *program, union recall *recalls, struct instant *instant)
{
    size_t first = instant->has_reading ? program->where_term_count : 0;
    step_terms(program, first, program->term_count, recalls, instant);
}
