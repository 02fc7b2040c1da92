/* The last visible values of each device's counters, from which the next ones rise. Those before
 * the times that are being read are looked up only as far back as it takes. Private to
 * src/lake/sight. */
#pragma once

#include "lake/sight/passage.h"
#include "lake/sight/scene.h"

struct antecedents {
    const struct view *view;
    struct passage_plan past; /* what has not been looked up yet: readings, or stored buckets */
    int64_t stride;           /* how much of that to take next */
    struct measure *counters; /* those whose deltas are wanted */
    size_t count;
    struct map devices;    /* by the names that rows have: a series for each counter */
    struct series *latest; /* of those, the one that was last asked for */
};

/* `wanted` is by the layout's columns. */
void antecedents_open(struct antecedents *antecedents, const struct scene *scene,
                      const bool *wanted, const struct passage_plan *past);
void antecedents_close(struct antecedents *antecedents);

/* Learns the values in a row, if they are among the last. */
void antecedents_note(struct antecedents *antecedents, const struct batch *rows, size_t row);
/* Whether the buckets that have been noted tell all that bears on the device's next rises. */
bool antecedents_suffice(const struct antecedents *antecedents, struct slice device);
/* Takes those from others that do, as the last values before its own times. */
void antecedents_inherit(struct antecedents *antecedents, const struct antecedents *others,
                         struct slice device);
/* Says that nothing is left to look up from that time on. */
void antecedents_skip(struct antecedents *antecedents, int64_t from);

/* Each takes rows in the view's columns, which must be in order of time for each device. They
 * block. */

/* Appends a row to `rises` for each reading, as rises_find does. */
int antecedents_find_rises(struct antecedents *antecedents, const struct batch *readings,
                           struct batch *rises, struct error *err);
/* Returns 1 if a delta of the merged bucket may have risen from a hidden value, 0 if not, or -1.
 * The grants are its device's. */
int antecedents_doubt(struct antecedents *antecedents, struct grant_list grants,
                      const struct batch *buckets, size_t row, struct error *err);
