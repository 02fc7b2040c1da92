/* Finds out, from the start of a text file, how its table is laid out. */
#pragma once

#include "refine/file/heading.h"

struct layout {
    struct dialect dialect;
    struct sample sample; /* cut by the dialect */
    struct heading heading;
};

/* The sample points into `text`. Free the layout whatever the result. */
int layout_find(struct layout *layout, struct slice text, const struct import_options *options,
                struct error *err);
void layout_free(struct layout *layout);
