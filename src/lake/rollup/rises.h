/* How much each reading of a counter has risen, which a bucket's `_delta` sums.
 *
 * A rise depends on the two values before it. They are remembered for each device, so a reading
 * that comes in order needs no look-up. A late one changes the rises of up to two stored readings.
 * Those changes, and its own rise, become repairs: rows of a rollup with nothing but a delta. */
#pragma once

#include "base/map.h"
#include "lake/readback.h"
#include "lake/rollup/layout.h"

/* Not thread-safe. A zeroed one has no counter. */
struct counters {
    struct measure *measures;
    size_t count;
    struct map devices;
    size_t bytes;
    bool has_all;      /* a device that is not in the map has no past */
    bool are_too_many; /* set by the owner: then devices are looked up as they come */
};

void counters_make(struct counters *counters, const struct rollup_layout *layout);
void counters_free(struct counters *counters);
/* Costs look-ups, and changes no result. */
void counters_forget(struct counters *counters);

/* Learns the last values in rows of a rollup, if they are from before `until`. */
void counters_recall_buckets(struct counters *counters, const struct batch *buckets, int64_t until);

/* What a table held before a batch. */
struct past {
    const struct schema *schema;
    struct lake_reader *reader;
    /* Visits readings among which are each counter's last values; some perhaps twice. */
    int (*read_latest)(void *table, struct readback readback, struct error *err);
    /* Readings before *whole_from may have been removed. */
    void (*snapshot)(void *table, struct lake_snapshot *readings, int64_t *whole_from);
    void *table;
};

/* Appends a row to `rises` for each reading, with a counter's rise in its field's column, and
 * appends any repairs. After a failure the results are those of as much of the past as could be
 * read. May block. */
int rises_find(struct counters *counters, const struct batch *readings, const struct past *past,
               struct batch *rises, struct batch *repairs, struct error *err);
/* The same with no look-ups: a value that is out of order gets no rise. */
void rises_find_in_order(struct counters *counters, const struct batch *readings,
                         struct batch *rises);
