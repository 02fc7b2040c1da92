/* The order of rows in a file. Rows stay where they are; only their places are sorted. */
#pragma once

#include "lake/duck.h"

/* The places of all `rows` rows, for free(). */
struct row_place *order_as_given(const struct batch *const *batches, size_t batch_count,
                                 size_t rows);

/* Readings of one device and time stay in the order given. */
void order_by_device_and_time(const struct batch *const *batches, struct row_place *places,
                              size_t rows);
