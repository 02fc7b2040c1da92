#include "network/tally/formula.h"

#include "base/clock.h"
#include "base/memory.h"

static bool is_number(const struct expr *expr)
{
    return expr && (expr_type(expr) == EXPR_INT || expr_type(expr) == EXPR_FLOAT);
}

int formula_open(struct formula *formula, const struct question *question,
                 const struct catchment *catchment, struct schema *table, struct error *err)
{
    *formula = (struct formula){.whole = {.schema = table, .from = INT64_MIN, .until = NEVER}};
    const struct view *view = catchment->view ? catchment->view : &formula->whole;
    lens_open(&formula->lens, view, table);
    if (question->where && !(formula->where = view_compile(view, question->where, err)))
        return error_prefix(err, "where");
    if (formula->where && expr_type(formula->where) != EXPR_BOOL)
        return error_set(err, ERROR_INVALID, "where: it must be a condition, such as temp > 20");
    if (question->metric == METRIC_PUBLISHERS || question->metric == METRIC_PUBLISH_RATE)
        return 0;
    if (question->value && !(formula->value = view_compile(view, question->value, err)))
        return error_prefix(err, "value");
    if (question->metric != METRIC_COUNT && !is_number(formula->value))
        return error_set(err, ERROR_INVALID, "value: for a %s it must be a number",
                         metric_names[question->metric]);
    return 0;
}

void formula_close(struct formula *formula)
{
    lens_close(&formula->lens);
    expr_free(formula->where);
    expr_free(formula->value);
    *formula = (struct formula){0};
}

static void want_inputs(const struct expr *expr, bool *wanted)
{
    size_t count = 0;
    const size_t *inputs = expr ? expr_inputs(expr, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        wanted[inputs[i]] = true;
}

bool *formula_columns(const struct formula *formula, const struct schema *table)
{
    bool *wanted = memory_new(formula->lens.count, sizeof *wanted);
    bool *needed = memory_new(table->count, sizeof *needed);
    want_inputs(formula->where, wanted);
    want_inputs(formula->value, wanted);
    lens_need_columns(&formula->lens, wanted, needed);
    needed[READING_DEVICE] = needed[READING_RECEIVED] = needed[READING_POSITION] = true;
    free(wanted);
    return needed;
}

bool formula_holds(struct formula *formula, const struct batch *readings, size_t row)
{
    if (!formula->where)
        return true;
    struct expr_value truth = lens_evaluate(&formula->lens, formula->where, readings, row);
    return truth.type == EXPR_BOOL && truth.integer;
}

bool formula_value(struct formula *formula, const struct batch *readings, size_t row, double *value)
{
    *value = 0;
    if (!formula->value)
        return true;
    struct expr_value result = lens_evaluate(&formula->lens, formula->value, readings, row);
    if (result.type == EXPR_FLOAT)
        *value = result.real;
    else if (result.type == EXPR_INT)
        *value = (double)result.integer;
    return result.type != EXPR_NULL;
}
