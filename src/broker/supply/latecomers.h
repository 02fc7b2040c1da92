/* The readings of a coarse view that arrived after their buckets had closed. Private to the
 * supplier. */
#pragma once

#include "lake/readback.h"
#include "lake/sight/scene.h"

/* Of a bucket's last late reading. */
struct lateness {
    int64_t goes_with; /* the start of the bucket that was open when it arrived */
    int64_t arrival;
};

/* Set the first three, and zero the rest. */
struct latecomers {
    int64_t from, until; /* for `goes_with`; both are starts of buckets */
    int64_t since;       /* for `arrival` */

    struct map buckets;     /* a lateness for each, by its start and its device as shown */
    bool are_too_many;      /* some have been left out */
    int64_t oldest, newest; /* of their starts */
    struct buffer devices;  /* as in struct sight_request */
    struct buffer key;
};

/* Blocks. */
int latecomers_gather(struct latecomers *late, struct lake_reader *reader,
                      const struct scene *scene, struct error *err);
/* NULL if the bucket has none. */
const struct lateness *latecomers_find(struct latecomers *late, int64_t start, struct slice device);
void latecomers_free(struct latecomers *late);
