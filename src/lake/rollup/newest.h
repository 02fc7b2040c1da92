/* The readings that say how each device was left, which are the rows of TIER_LATEST: its newest,
 * the last to arrive, the newest with a location, and the newest two with each field. Choosing
 * from those of several sets of readings gives the same as choosing from all of the readings. */
#pragma once

#include "lake/order.h"
#include "lake/readback.h"

/* Appends those of the sorted readings, in their order. */
void newest_choose(const struct schema *schema, const struct ordered_rows *rows, struct batch *out);
/* Sets *out to those of a snapshot's files and chunks, sorted. `where` is as in struct sweep. */
int newest_gather(struct lake_reader *reader, const struct lake_snapshot *snapshot,
                  const char *where, struct batch *out, struct error *err);
