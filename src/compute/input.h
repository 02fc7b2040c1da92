/* What a name in a computation's `input` stands for: a stream, or the table of a contract. */
#pragma once

#include "access/view.h"
#include "catalog/document.h"
#include "lake/lake.h"

/* It lives as long as the snapshot in which it was found. */
struct input {
    const struct document *stream; /* whose table has the rows */
    /* NULL for a stream. Else the rows may be read only through the view, as a source does. */
    const struct document *share, *contract;
    const struct view *view;
};

/* Fails unless it is a stream that `party` may see, or the table of a contract that it has agreed
 * as the consumer. That is not yet leave to read it: see input_check. */
int input_find(const struct snapshot *snapshot, uint64_t party, const char *name,
               struct input *input, struct error *err);
/* Fails unless contract and policies let the party compute on it at the moment `now`. */
int input_check(const struct snapshot *snapshot, uint64_t party, const struct input *input,
                int64_t now, struct error *err);
/* Fails unless the readings of one of its devices may go into the outputs of another. */
int input_check_mixing(const struct snapshot *snapshot, const struct input *input,
                       struct error *err);

/* The columns that an operator is given. */
struct input_shape {
    struct schema *schema; /* to be released */
    bool may_grow;         /* fields are inferred, so one that is absent may yet come */
};

struct input_shape input_shape(const struct input *input, struct lake *lake);
