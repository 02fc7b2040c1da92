/* Which rows at the top of a text file are its header and its units, and where the data begins. */
#pragma once

#include "refine/file/sample.h"

struct heading {
    const struct sample_row *names;        /* or NULL */
    const struct sample_row *first_halves; /* of the names; or NULL */
    const struct sample_row *units;        /* or NULL */
    size_t first_data;                     /* the index of a row, or the number of them */
    /* The names start at the second cell, as R writes them over its row numbers. */
    bool is_shifted;
};

/* The sample must have a model. */
int heading_find(const struct sample *sample, const struct import_options *options,
                 struct heading *heading, struct error *err);
