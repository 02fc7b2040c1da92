/* What a name in a computation's `input` stands for. */
#pragma once

#include "catalog/document.h"
#include "lake/lake.h"

/* It lives as long as the snapshot in which it was found. */
struct input {
    const struct document *stream; /* whose table has the rows */
};

/* Fails unless `party` may compute on it. What the party may not see is absent. */
int input_find(const struct snapshot *snapshot, uint64_t party, const char *name,
               struct input *input, struct error *err);

/* The columns that an operator is given. */
struct input_shape {
    struct schema *schema; /* to be released */
    bool may_grow;         /* fields are inferred, so one that is absent may yet come */
};

struct input_shape input_shape(const struct input *input, struct lake *lake);
