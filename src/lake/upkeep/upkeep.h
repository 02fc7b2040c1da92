/* The thread that keeps tables' files in order: it removes what is too old, makes stale rollups
 * again, merges small files, and writes checkpoints. Private to src/lake. */
#pragma once

#include "lake/revision.h"

/* The thread's whole life. It is given the lake. */
void *upkeep_run(void *argument);

/* Has the table looked at soon, after those that were due before. With the lake's lock. */
void upkeep_wake(struct lake_table *table);
/* Ends any job on the table, and starts none until upkeep_allow. Blocks. */
void upkeep_bar(struct lake_table *table);
/* With the lake's lock. */
void upkeep_allow(struct lake_table *table);

struct upkeep_time {
    int64_t wall, steady;
};

/* Does one job on the table, if one is due, and sets *due to when to call again, by the steady
 * clock. Only one thread may, and not while the table is barred. */
int upkeep_tend(struct lake_table *table, struct workshop *workshop, struct upkeep_time now,
                int64_t *due, struct error *err);
