/* A stored bucket can hold what the view hides: a device, the readings on one side of a grant's
 * edge, a withheld field, or a rise from a hidden value. Private to src/lake/sight. */
#pragma once

#include "lake/sight/leg.h"

/* Follows each leg_next of a stored leg, and leaves in its buckets only what the view shows. What
 * has to be is computed from the visible readings. Where those are gone a delta becomes NULL, and a
 * bucket that is not to be shown gets an `n` of zero. Blocks. */
int mend_buckets(struct leg *stored, struct error *err);
