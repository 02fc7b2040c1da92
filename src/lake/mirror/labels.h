/* A file's rows and bounds, as metadata of its object in a store. */
#pragma once

#include "lake/part.h"
#include "remote/store/store.h"

struct labels {
    struct store_label *each;
    size_t count, capacity;
};

/* `rows`, and then `min-<column>` and `max-<column>` in the order of the columns. */
struct labels labels_of(const struct lake_file *file);
void labels_free(struct labels *labels);
