/* Rows of a file that are posted together. */
#pragma once

#include "refine/file/import.h"

#define PARCEL_ROWS_MAX 10000

/* Zero it before use. */
struct parcel {
    struct import_row *rows; /* of every kind, in the file's order */
    size_t count, capacity;
    struct buffer lines; /* the JSON of those that are readings, each on a line */
    struct buffer notes;
};

/* Replaces its rows with the next ones. Returns 1, 0 if there are no more, or -1. */
int parcel_fill(struct parcel *parcel, struct import *import, struct error *err);
void parcel_free(struct parcel *parcel);
