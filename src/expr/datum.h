/* What a name stands for in a record that has no schema. */
#pragma once

#include "base/sphere.h"
#include "expr/expr.h"

/* A zeroed one is absent. */
struct datum {
    struct expr_value value; /* a number, a time or text; NULL for a position */
    bool is_position;
    struct point position;
    const char *spelling; /* how one that is not text was written, or NULL */
};

static inline struct datum datum_of_text(const char *text)
{
    return (struct datum){.value = {EXPR_TEXT, .text = slice_of(text)}};
}

static inline struct datum datum_of_number(double number)
{
    return (struct datum){.value = {EXPR_FLOAT, .real = number}};
}

static inline bool datum_is_absent(const struct datum *datum)
{
    return datum->value.type == EXPR_NULL && !datum->is_position;
}
