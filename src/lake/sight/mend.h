/* A stored delta can hold a rise from a value that the view hides. Private to src/lake/sight. */
#pragma once

#include "lake/sight/leg.h"

/* Follows each leg_next of a stored leg. Computes such deltas from the visible readings, or makes
 * them NULL where those are gone. Blocks. */
int mend_deltas(struct leg *stored, struct error *err);
