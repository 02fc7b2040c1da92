/* Another version of a table's rows, made beside it while it stays in use, and then put in its
 * place in one step. A draft starts with the table's files, and shares its columns. What the table
 * takes in meanwhile is lost when it is replaced, so the draft must be given that too.
 *
 * One thread at a time. A table has at most one draft, and no upkeep while it has one. */
#pragma once

#include "lake/lake.h"

struct lake_draft;

/* For the feeder, when the table's tail is empty. May block. */
struct lake_draft *lake_draft_open(struct lake_table *table);
/* Whatever has become of the table. Unless it was committed, the draft's files go. Blocks. */
void lake_draft_close(struct lake_draft *draft);

/* Readings before this time may have been removed, so their rollups will stay as they are. */
int64_t lake_draft_horizon(const struct lake_draft *draft);
/* What the feeder may append to and search, for as long as the original is not dropped. */
struct lake_table *lake_draft_table(struct lake_draft *draft);

struct draft_filter {
    bool (*may_touch)(void *context, const struct lake_file *file);
    bool (*is_unwanted)(void *context, const struct batch *rows, size_t row);
    int (*check_wanted)(void *context, struct error *err); /* asked between files */
    void *context;
};

/* Takes rows out of the draft's files, and adds their number to *count. Blocks. */
int lake_draft_remove(struct lake_draft *draft, const struct draft_filter *filter, uint64_t *count,
                      struct error *err);
/* Must be called between appends: writes the draft's tail if it is large. Blocks. */
int lake_draft_relieve(struct lake_draft *draft, struct error *err);

/* For the feeder, when the tables' tails are empty: replaces them all, or none. Blocks. */
int lake_drafts_commit(struct lake_draft *const *drafts, size_t count, struct error *err);
