/* The variables that a rule can name, and where each of its inputs has them. Not thread-safe. */
#pragma once

#include "compute/operator.h"
#include "expr/expr.h"

enum {
    SCOPE_TS,
    SCOPE_DEVICE,
    SCOPE_STREAM,
    SCOPE_NULL, /* it has no name, and never a value */
    SCOPE_FIRST_FIELD,
};

struct scope {
    const struct computation *computation;
    struct expr_variable *variables; /* their names are the schemas' */
    size_t count;
    struct schema *schemas[COMPUTATION_INPUTS_MAX];
    struct scope_field *used;
    size_t used_count, used_capacity;
};

/* It retains the schemas, any of which may be NULL. */
void scope_init(struct scope *scope, const struct computation *computation,
                const struct schema *const *schemas);
void scope_clear(struct scope *scope);

/* Has the variable loaded from now on. Fails for a field on whose type the inputs differ. */
int scope_use(struct scope *scope, size_t variable, struct error *err);

/* Sets the values of those in use. Texts are valid as long as the row. */
void scope_load(const struct scope *scope, const struct input_row *row, struct expr_value *values);
/* The same for a time at which there is no reading, and so no field has a value. */
void scope_load_silence(const struct scope *scope, struct slice device, int64_t time,
                        struct expr_value *values);
