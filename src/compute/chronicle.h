/* Copies of rows, to be gone through by their own times, as if each had arrived at its own. */
#pragma once

#include "compute/operator.h"

#define CHRONICLE_BYTES_MAX (128 * MIB)

/* A zeroed one is empty. Its rows point into it, so it must not move. */
struct chronicle {
    struct batch batches[COMPUTATION_INPUTS_MAX];
    struct schema *schemas[COMPUTATION_INPUTS_MAX];
    struct input_row *rows;
    size_t count, capacity;
};

/* Fails if an input's schema is not that of the rows before. */
int chronicle_add(struct chronicle *chronicle, const struct input_rows *rows, struct error *err);
bool chronicle_is_full(const struct chronicle *chronicle);
/* Rows of one time stay in the order of their arrival. Valid until it is freed. */
struct input_rows chronicle_sort(struct chronicle *chronicle);
void chronicle_free(struct chronicle *chronicle);
