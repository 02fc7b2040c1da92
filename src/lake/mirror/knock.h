/* How a hub that would take a lake over finds out that its hub is still running. It puts an object
 * into the store, and that hub answers by deleting it. Both block. */
#pragma once

#include "base/clock.h"
#include "lake/mirror/tenancy.h"

/* How often a hub listens, and how long one that knocks must wait to be sure of being heard. */
#define KNOCK_INTERVAL (2 * SECOND)
#define KNOCK_PATIENCE (2 * KNOCK_INTERVAL)

/* ERROR_CONFLICT if it is answered within `patience`. */
int knock(struct store *store, int64_t patience, struct error *err);
/* Does nothing if there is none, or the lake is no longer this hub's. */
void knock_answer(struct store *store, const struct tenancy *tenancy);
