/* A file of a lake that is in a store is on the disk for certain only while it is on loan. */
#pragma once

#include "lake/part.h"

struct loan {
    const char *folder;
    struct lake_file *const *files;
    size_t count;
    uint64_t number; /* the lender's to use */
};

struct lender {
    /* Lends the first files, at least one, and lowers `count` to how many. Blocks. */
    int (*lend)(void *context, struct loan *loan, struct error *err);
    void (*take_back)(void *context, const struct loan *loan);
    void *context;
};
