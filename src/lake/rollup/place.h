/* Which of a table's fields say where a device is. */
#pragma once

#include "reading/batch.h"
#include "reading/schema.h"

struct place_columns {
    bool exists;
    size_t lat, lon;
};

/* Finds them by their names. */
struct place_columns place_find(const struct schema *schema);

static inline bool place_is_in(struct place_columns place, const struct batch *batch, size_t row)
{
    return place.exists && batch_has(batch, place.lat, row) && batch_has(batch, place.lon, row);
}

/* The value of a float or an int. */
static inline double cell_number(union cell cell, enum column_type type)
{
    return type == COLUMN_INT ? (double)cell.integer : cell.real;
}
