/* When a Delta log gets a checkpoint, and what of the log may then go. Private to src/lake.
 *
 * A checkpoint is written, then `_last_checkpoint` names it, and only then is anything removed, so
 * that the newest version can be read wherever a crash comes. Both functions block. */
#pragma once

#include "lake/lake.h"

/* Writes one if it is due. For upkeep, with no lock. */
int checkpoint_tend(struct lake_table *table, struct error *err);
/* Leaves no checkpoint or unfinished file with the statistics of a file that the table has lost.
 * With the flush lock, while upkeep is barred. */
int checkpoint_purge(struct lake_table *table, struct error *err);
