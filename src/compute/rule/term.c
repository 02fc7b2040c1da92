/* Fits a call's arguments to its function. */
#include "compute/rule/term.h"

#include "access/rights.h"
#include "base/memory.h"
#include "compute/computation.h"

#include <strings.h>

struct binder {
    struct term *term;
    size_t operand_count, name_count;
    struct error *err;
};

static int refuse_type(const struct expr *argument, const char *wanted, struct error *err)
{
    return error_set(err, ERROR_INVALID, "must be %s, not %s", wanted,
                     expr_type_words(expr_type(argument)));
}

static int bind_expression(struct binder *binder, char letter, const struct expr *argument)
{
    enum expr_type type = expr_type(argument);
    if (letter == 'n' && type != EXPR_NULL && type != EXPR_INT && type != EXPR_FLOAT)
        return refuse_type(argument, "a number", binder->err);
    if ((letter == 'c' || letter == 'f') && type != EXPR_NULL && type != EXPR_BOOL)
        return refuse_type(argument, "a condition", binder->err);
    if (letter == 'f')
        binder->term->filter = argument;
    else
        binder->term->operands[binder->operand_count++] = argument;
    return 0;
}

static int bind_span(struct span *span, char letter, const struct expr_value *value,
                     struct error *err)
{
    bool is_count = value && value->type == EXPR_INT && letter != 'd';
    if (!is_count && (!value || value->type != EXPR_DURATION || letter == 'b'))
        return error_set(err, ERROR_INVALID, "must be written as %s",
                         letter == 'd'   ? "a duration"
                         : letter == 'b' ? "a whole number"
                                         : "a duration or a whole number");
    if (is_count && (value->integer < 1 || value->integer > SPAN_COUNT_MAX))
        return error_set(err, ERROR_INVALID, "must be from 1 to %d", SPAN_COUNT_MAX);
    if (value->integer < 1 || value->integer > SPAN_DURATION_MAX)
        return error_set(err, ERROR_INVALID, "must be above zero, and at most %dd",
                         (int)(SPAN_DURATION_MAX / DAY));
    *span = (struct span){is_count, value->integer + (letter == 'b')};
    return 0;
}

static int bind_argument(struct binder *binder, char letter, const struct expr *argument)
{
    const struct expr_value *value = expr_constant(argument);
    if (strchr("xncf", letter))
        return bind_expression(binder, letter, argument);
    if (strchr("wdb", letter))
        return bind_span(&binder->term->span, letter, value, binder->err);
    if (!value || value->type != EXPR_TEXT)
        return error_set(binder->err, ERROR_INVALID, "must be a name in 'single quotes'");
    /* A constant text is a whole written one, and so ends in NUL. */
    binder->term->names[binder->name_count++] = value->text.data;
    return 0;
}

static bool takes_count(const struct term_function *function, size_t count)
{
    size_t required = strcspn(function->parameters, "|");
    return count == required || (count > required && count < strlen(function->parameters));
}

static int bind_arguments(struct term *term, const struct expr_call *call, struct error *err)
{
    const struct term_function *function = term->function;
    struct error why;
    struct binder binder = {term, .err = &why};
    const char *letter = function->parameters;
    term->span = (struct span){.is_count = true, .length = strchr(letter, 'b') ? 2 : 1};
    for (size_t i = 0; i < call->count; i++, letter++) {
        letter += *letter == '|';
        if (bind_argument(&binder, *letter, call->arguments[i]) < 0)
            return error_set(err, ERROR_INVALID, "argument %zu of \"%s\" %.200s, as in %s", i + 1,
                             function->name, why.message, function->example);
    }
    term->type = function->result == EXPR_NULL ? expr_type(term->operands[0]) : function->result;
    return 0;
}

int term_bind(struct term *term, const struct expr_call *call, const struct areas *areas,
              struct error *err)
{
    bool was_tried = false;
    for (const struct term_function *function = term_functions; function->name; function++) {
        if (strcasecmp(function->name, call->name) != 0)
            continue;
        *term = (struct term){function, .identity = call->identity};
        if (!takes_count(function, call->count)) {
            if (!was_tried)
                error_format(err, ERROR_INVALID,
                             "\"%s\" cannot take %zu argument%s; write it as %s", function->name,
                             call->count, call->count == 1 ? "" : "s", function->example);
        } else if (bind_arguments(term, call, was_tried ? &(struct error){0} : err) < 0) {
            was_tried = true;
        } else if (function->parameters[0] == 'a') {
            return (term->area = areas_find(areas, term->names[0], err)) ? 0 : -1;
        } else {
            return 0;
        }
    }
    return -1;
}

bool term_names_model(const struct term *term)
{
    return term->function->parameters[0] == 'm';
}

int term_find_model(struct term *term, const struct snapshot *snapshot, const struct document *rule,
                    struct error *err)
{
    document_release(term->fit);
    term->fit = NULL;
    const struct document *model = snapshot_find(snapshot, &model_kind, term->names[0]);
    if (!model || !rights_may_see(rule->owner, model))
        return error_set(err, ERROR_INVALID, "%s: its owner has no model \"%.100s\"",
                         term->function->name, term->names[0]);
    if (landmark_find(model, term->names[1], term->names[2], &term->landmark, err) < 0)
        return error_prefix(err, "%s", term->function->name);
    struct error why;
    const struct document *fit = fit_find(snapshot, rule, model->name, &why);
    term->fit = fit ? document_retain(fit) : NULL;
    return 0;
}
