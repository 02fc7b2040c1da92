/* From one JSON record to a row of a sheet. A nested key's column is its path, joined by dots. */
#pragma once

#include "base/map.h"
#include "refine/file/sheet.h"

/* Zero it before use. */
struct flattener {
    enum sheet_cell_kind strings; /* the kind that they get */
    struct map columns;           /* by path */
    struct sheet_cell *cells;
    size_t capacity;
    struct buffer path, key, unescaped, repaired;
    char problem[128];
};

void flattener_free(struct flattener *flattener);

/* Fills in all of the row but its line, and adds the columns that are new. The record is an object,
 * or an array of cells; anything else makes a broken row. The members of `shared`, an object or
 * nothing, fill the columns that it leaves empty. */
int flatten(struct flattener *flattener, struct sheet *sheet, struct slice record,
            struct slice shared, struct sheet_row *row, struct error *err);
