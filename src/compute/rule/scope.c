#include "compute/rule/scope.h"

#include "access/view.h"
#include "base/memory.h"
#include "expr/dialect.h"

struct scope_field {
    size_t variable;
    struct {
        int column; /* -1 if the input lacks it */
        enum expr_type type;
    } inputs[COMPUTATION_INPUTS_MAX];
};

static void add_field(struct scope *scope, const struct column *column)
{
    enum expr_type type = view_expr_type(column->type);
    for (size_t i = 0; i < scope->count; i++) {
        struct expr_variable *known = &scope->variables[i];
        if (!known->name || strcmp(known->name, column->name) != 0)
            continue;
        if (known->type == EXPR_INT && type == EXPR_FLOAT)
            known->type = EXPR_FLOAT;
        return;
    }
    scope->variables[scope->count++] = (struct expr_variable){column->name, type};
}

void scope_init(struct scope *scope, const struct computation *computation,
                const struct schema *const *schemas)
{
    *scope = (struct scope){computation, .count = SCOPE_FIRST_FIELD};
    size_t most = SCOPE_FIRST_FIELD;
    for (size_t i = 0; i < computation->input_count; i++) {
        scope->schemas[i] = schemas[i] ? schema_retain(schemas[i]) : NULL;
        most += schemas[i] ? schemas[i]->count : 0;
    }
    scope->variables = memory_new(most, sizeof *scope->variables);
    scope->variables[SCOPE_TS] = (struct expr_variable){"ts", EXPR_TIME};
    scope->variables[SCOPE_DEVICE] = (struct expr_variable){"device", EXPR_TEXT};
    scope->variables[SCOPE_STREAM] = (struct expr_variable){"stream", EXPR_TEXT};
    for (size_t i = 0; i < computation->input_count; i++)
        for (size_t j = READING_FIRST_FIELD; schemas[i] && j < schemas[i]->count; j++)
            add_field(scope, &schemas[i]->columns[j]);
}

void scope_clear(struct scope *scope)
{
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        schema_release(scope->schemas[i]);
    free(scope->variables);
    free(scope->used);
}

int scope_use(struct scope *scope, size_t variable, struct error *err)
{
    if (variable < SCOPE_FIRST_FIELD || variable >= scope->count)
        return 0;
    for (size_t i = 0; i < scope->used_count; i++)
        if (scope->used[i].variable == variable)
            return 0;
    const struct expr_variable *wanted = &scope->variables[variable];
    struct scope_field field = {.variable = variable};
    for (size_t i = 0; i < scope->computation->input_count; i++) {
        const struct schema *schema = scope->schemas[i];
        int column = field.inputs[i].column = schema ? schema_find(schema, wanted->name) : -1;
        if (column < 0)
            continue;
        enum expr_type type = field.inputs[i].type = view_expr_type(schema->columns[column].type);
        if (type != wanted->type && (type != EXPR_INT || wanted->type != EXPR_FLOAT))
            return error_set(err, ERROR_INVALID, "\"%s\" is %s in \"%s\", but %s in another input",
                             wanted->name, expr_type_words(type), scope->computation->inputs[i],
                             expr_type_words(wanted->type));
    }
    ARRAY_PUSH(scope->used, scope->used_count, scope->used_capacity, field);
    return 0;
}

static void load_field(const struct scope_field *field, enum expr_type type,
                       const struct input_row *row, struct expr_value *value)
{
    int column = field->inputs[row->input].column;
    value->type = column >= 0 && batch_has(row->batch, (size_t)column, row->row) ? type : EXPR_NULL;
    if (value->type == EXPR_NULL)
        return;
    union cell cell = batch_cell(row->batch, (size_t)column, row->row);
    if (type == EXPR_TEXT)
        value->text = batch_text(row->batch, (size_t)column, row->row);
    else if (type != field->inputs[row->input].type)
        value->real = (double)cell.integer;
    else
        value->integer = cell.integer; /* or a float's bits */
}

static void load_origin(struct slice device, int64_t time, struct expr_value *values)
{
    values[SCOPE_TS].type = EXPR_TIME;
    values[SCOPE_TS].integer = time;
    values[SCOPE_DEVICE].type = EXPR_TEXT;
    values[SCOPE_DEVICE].text = device;
}

void scope_load(const struct scope *scope, const struct input_row *row, struct expr_value *values)
{
    struct cause cause = cause_of(row);
    load_origin(cause.device, cause.ts, values);
    values[SCOPE_STREAM].type = EXPR_TEXT;
    values[SCOPE_STREAM].text = slice_of(scope->computation->inputs[row->input]);
    for (size_t i = 0; i < scope->used_count; i++) {
        size_t variable = scope->used[i].variable;
        load_field(&scope->used[i], scope->variables[variable].type, row, &values[variable]);
    }
}

void scope_load_silence(const struct scope *scope, struct slice device, int64_t time,
                        struct expr_value *values)
{
    load_origin(device, time, values);
    values[SCOPE_STREAM].type = EXPR_NULL;
    for (size_t i = 0; i < scope->used_count; i++)
        values[scope->used[i].variable].type = EXPR_NULL;
}
