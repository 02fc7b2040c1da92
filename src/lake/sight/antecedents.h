/* The last visible values of each device's counters, from which the next ones rise. Those before
 * the times that are being read are looked up only as far back as it takes. Private to
 * src/lake/sight. */
#pragma once

#include "lake/rollup/layout.h"
#include "lake/sight/passage.h"

struct antecedents {
    struct passage_plan past; /* what has not been looked up yet: readings, or stored buckets */
    int64_t stride;           /* how much of that to take next */
    struct measure *counters; /* those whose deltas are wanted */
    size_t count;
    struct map devices; /* by their shown names: a series for each counter */
};

/* `wanted` is by the layout's columns. */
void antecedents_open(struct antecedents *antecedents, const struct rollup_layout *layout,
                      const bool *wanted, const struct passage_plan *past);
void antecedents_close(struct antecedents *antecedents);

/* Each takes rows in the view's columns, which must be in order of time for each device. They
 * block. */

/* Appends a row to `rises` for each reading, as rises_find does. */
int antecedents_find_rises(struct antecedents *antecedents, const struct batch *readings,
                           struct batch *rises, struct error *err);
/* Sets doubted[row] for each merged bucket whose delta may have risen from a hidden value. */
int antecedents_doubt(struct antecedents *antecedents, const struct batch *buckets, bool *doubted,
                      struct error *err);
