/* The one operator that runs every built-in function. */
#pragma once

#include "compute/operator.h"
#include "compute/process/builtin_function.h"

struct builtin {
    const struct builtin_function *function;
    union builtin_settings settings;
    char *fields[BUILTIN_OPERANDS_MAX]; /* by operand */
    size_t field_count, result_count;
};

extern const struct operator_type builtin_operator;
