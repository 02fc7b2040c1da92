#include "broker/headcount/condition.h"

#include "base/memory.h"
#include "broker/headcount/content.h"
#include "expr/dialect.h"
#include "reading/name.h"

#define FORMS_MAX 8

/* The expression, compiled for one combination of types. */
struct form {
    struct expr *expr;
    uint8_t types[CONDITION_NAMES_MAX];
    uint32_t misfits; /* a bit for each value that it cannot take */
};

struct criterion {
    char *text; /* NULL if it is not valid */
    char *names[CONDITION_NAMES_MAX];
    struct slice keys[CONDITION_NAMES_MAX]; /* the same, as the content has them */
    size_t name_count;
    bool has_too_many_names;
    struct form forms[FORMS_MAX];
    size_t forms_made;
};

static const char *no_function(size_t index)
{
    (void)index;
    return NULL;
}

static bool note_name(void *context, const char *name, const struct error *refusal)
{
    (void)refusal;
    struct criterion *criterion = context;
    for (size_t i = 0; i < criterion->name_count; i++)
        if (strcmp(criterion->names[i], name) == 0)
            return true;
    criterion->has_too_many_names = criterion->name_count == CONDITION_NAMES_MAX;
    if (criterion->has_too_many_names)
        return false;
    criterion->names[criterion->name_count] = memory_copy_text(name);
    criterion->keys[criterion->name_count++] = slice_of(name_from_data(slice_of(name)));
    return true;
}

static bool is_test(const struct expr *expr)
{
    return expr_type(expr) == EXPR_BOOL || expr_type(expr) == EXPR_NULL;
}

static int find_names(struct criterion *criterion, const char *text, struct error *err)
{
    struct expr_dialect dialect = {criterion, no_function, .excuse = note_name};
    struct expr *expr = expr_compile_dialect(text, NULL, 0, &dialect, err);
    int result = expr ? 0 : -1;
    if (criterion->has_too_many_names)
        result = error_set(err, ERROR_INVALID, "a condition may use at most %d names",
                           CONDITION_NAMES_MAX);
    else if (expr && !is_test(expr))
        result = error_set(err, ERROR_INVALID, "it must be a condition, such as temp > 20, not %s",
                           expr_type_words(expr_type(expr)));
    expr_free(expr);
    return result;
}

int condition_check(const char *text, struct error *err)
{
    struct criterion *criterion = memory_new(1, sizeof *criterion);
    int result = find_names(criterion, text, err);
    criterion_free(criterion);
    return result;
}

struct criterion *criterion_new(const char *text)
{
    struct criterion *criterion = memory_new(1, sizeof *criterion);
    if (find_names(criterion, text, &(struct error){0}) == 0)
        criterion->text = memory_copy_text(text);
    return criterion;
}

void criterion_free(struct criterion *criterion)
{
    if (!criterion)
        return;
    for (size_t i = 0; i < criterion->name_count; i++) {
        free(criterion->names[i]);
        free((char *)criterion->keys[i].data);
    }
    for (size_t i = 0; i < FORMS_MAX; i++)
        expr_free(criterion->forms[i].expr);
    free(criterion->text);
    free(criterion);
}

static bool is_misfit(const struct form *form, size_t index)
{
    return form->misfits >> index & 1;
}

/* Leaves the form's expression as it was if the types do not fit. */
static bool compile(const struct criterion *criterion, struct form *form)
{
    struct expr_variable variables[CONDITION_NAMES_MAX];
    for (size_t i = 0; i < criterion->name_count; i++)
        variables[i] = (struct expr_variable){criterion->names[i],
                                              is_misfit(form, i) ? EXPR_NULL : form->types[i]};
    struct expr *expr =
        expr_compile(criterion->text, variables, criterion->name_count, &(struct error){0});
    if (!expr || !is_test(expr)) {
        expr_free(expr);
        return false;
    }
    expr_free(form->expr);
    form->expr = expr;
    return true;
}

/* If the types do not fit together, each is admitted in turn, so that one bad value does not hide
 * the other side of an `or`. */
static void make_form(const struct criterion *criterion, struct form *form,
                      const struct expr_value *values)
{
    expr_free(form->expr);
    *form = (struct form){0};
    for (size_t i = 0; i < criterion->name_count; i++)
        form->types[i] = (uint8_t)values[i].type;
    if (compile(criterion, form))
        return;
    form->misfits = UINT32_MAX;
    compile(criterion, form);
    for (size_t i = 0; i < criterion->name_count; i++) {
        form->misfits ^= UINT32_C(1) << i;
        if (form->types[i] != EXPR_NULL && !compile(criterion, form))
            form->misfits ^= UINT32_C(1) << i;
    }
}

static bool suits(const struct form *form, const struct expr_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i].type != form->types[i] && (values[i].type != EXPR_NULL || form->misfits))
            return false;
    return true;
}

/* NULL if none is kept, and no more may be made. */
static const struct form *form_for(struct criterion *criterion, const struct expr_value *values,
                                   bool may_make)
{
    for (size_t i = 0; i < MIN(criterion->forms_made, FORMS_MAX); i++)
        if (suits(&criterion->forms[i], values, criterion->name_count))
            return &criterion->forms[i];
    if (!may_make)
        return NULL;
    struct form *form = &criterion->forms[criterion->forms_made++ % FORMS_MAX];
    make_form(criterion, form, values);
    return form;
}

static bool holds(struct criterion *criterion, const struct content *content, size_t reading,
                  bool may_compile)
{
    struct expr_value values[CONDITION_NAMES_MAX];
    for (size_t i = 0; i < criterion->name_count; i++)
        values[i] = content_find(content, reading, criterion->keys[i]);
    const struct form *form = form_for(criterion, values, may_compile);
    if (!form || !form->expr)
        return false;
    for (size_t i = 0; form->misfits && i < criterion->name_count; i++)
        if (is_misfit(form, i))
            values[i] = (struct expr_value){0};
    return expr_holds(form->expr, values);
}

bool criterion_is_met(struct criterion *criterion, struct content *content)
{
    size_t count = criterion->text ? content_count_readings(content) : 0;
    /* One message of ever-changing types must not keep the broker compiling. */
    size_t forms_max = criterion->forms_made + FORMS_MAX;
    for (size_t i = 0; i < count; i++)
        if (holds(criterion, content, i, criterion->forms_made < forms_max))
            return true;
    return false;
}
