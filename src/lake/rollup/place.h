/* Which of a table's fields say where a device is. */
#pragma once

#include "reading/batch.h"
#include "reading/schema.h"

#define PLACE_PAIRS_MAX 12

/* Where a reading has several pairs, the first counts. */
struct place_columns {
    const struct schema *schema;
    struct {
        size_t lat, lon;
    } pairs[PLACE_PAIRS_MAX];
    size_t count;
};

struct location {
    double lat, lon;
};

/* Finds them by their names. The schema must outlive the result. */
struct place_columns place_find(const struct schema *schema);
/* False if the reading has none. */
bool place_read(const struct place_columns *columns, const struct batch *batch, size_t row,
                struct location *place);

/* The value of a float or an int. */
static inline double cell_number(union cell cell, enum column_type type)
{
    return type == COLUMN_INT ? (double)cell.integer : cell.real;
}
