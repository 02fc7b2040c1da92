/* Reads any amount of a table in bounded memory: in slices of time, oldest first, each with all
 * of the rows of its times. Time is a table's first column. */
#pragma once

#include "lake/readback.h"

/* Set the first group, and zero the rest. All that it points to must outlive it. */
struct sweep {
    struct lake_reader *reader;
    const struct lake_snapshot *source; /* its files, and its chunks */
    const bool *wanted_columns;         /* as in struct readback */
    const char *where;                  /* the same; it is not applied to chunks */
    int64_t from, until;                /* the times wanted, without `until` */
    size_t weight;                      /* of a slice, which is at most twice this, or one time's */
    /* Is asked between files, and its failure is the sweep's. May be NULL. */
    int (*check_wanted)(void *context, struct error *err);
    void *context;

    struct batch rows; /* the slice */
    struct lake_file **by_age;
    int64_t slice_end;
    size_t weight_max;
    int64_t stride; /* once a slice has had to be cut: how much time the next should take */
};

/* Returns 1 with a slice in `rows`, in no order, 0 at the end, or -1. Blocks. */
int sweep_next(struct sweep *sweep, struct error *err);
void sweep_free(struct sweep *sweep);

/* Appends the rows whose times lie in [from, until). */
void sweep_append_within(struct batch *to, const struct batch *rows, int64_t from, int64_t until);
