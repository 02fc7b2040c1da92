/* A stretch of a view's buckets that all come one way: computed from readings, or stored. Private
 * to src/lake/sight. */
#pragma once

#include "lake/sight/antecedents.h"
#include "lake/sight/scene.h"
#include "lake/sight/stash.h"

/* All that it points to must outlive the leg. */
struct leg_plan {
    struct lake_reader *reader;
    const struct scene *scene;
    const bool *bucket_columns, *reading_columns; /* that are wanted, of the view's */
    struct slice devices;                         /* as in struct sight_request */
    int64_t from, until;                          /* both are starts of buckets */
    size_t weight;
    struct stash *stash; /* may be NULL */
    bool is_stored;
    const struct lake_snapshot *clipping; /* if not NULL, the only readings that are computed */
};

/* It must not move. A zeroed one can be closed. */
struct leg {
    struct leg_plan plan;
    struct passage passage;
    struct antecedents antecedents;
    struct batch parts;   /* of buckets that go on in the next slice */
    struct batch buckets; /* merged, but not finished */

    /* If it is stored. */
    struct view view;            /* the scene's, with the columns of buckets, and real names */
    struct lake_snapshot source; /* the scene's files, and its tail as buckets */
    struct antecedents mended;   /* of the buckets as they are shown */
};

void leg_open(struct leg *leg, const struct leg_plan *plan);
void leg_close(struct leg *leg);
/* Returns 1 with one slice's in `buckets`, which may be none, 0 at the end, or -1. Blocks.
 * Stored ones have real names, and are not fit to be shown until they are mended. */
int leg_next(struct leg *leg, struct error *err);
