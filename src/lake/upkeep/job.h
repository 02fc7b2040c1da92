/* One job of upkeep on one table. Private to src/lake/upkeep. */
#pragma once

#include "lake/rollup/layout.h"
#include "lake/upkeep/upkeep.h"

struct upkeep_job {
    struct revision revision;

    /* The table, as it was at one moment. */
    struct file_set tiers[TIERS];
    struct schema *schema;
    struct recipe *recipe;
    char *described;
    struct horizon horizon;
    bool is_stale;
};

/* The rows of some files of one tier that lie in [from, until). */
struct rewrite {
    enum tier tier;
    const struct file_set *files;
    int64_t from, until;
    int64_t window; /* unless it is zero, no new file spans the end of a window of this width */
};

/* Each of these blocks, and adds to the job's revision. ERROR_BUSY means that the job has been
 * called off. */

/* rewrite.c. Replaces the files by new ones with those rows. */
int rewrite_files(struct upkeep_job *job, const struct rewrite *rewrite, struct error *err);
/* The same for files that hold a time outside the range. Those with none inside it just go. */
int rewrite_trim(struct upkeep_job *job, const struct rewrite *rewrite, struct error *err);
/* The files as a snapshot of the given columns. It borrows all but `folder`, which is for free().
 */
struct lake_snapshot rewrite_source(const struct upkeep_job *job, enum tier tier,
                                    const struct file_set *files, struct schema *schema);

/* rebuild.c. Makes all other tiers again from the readings. */
int rebuild_rollups(struct upkeep_job *job, struct error *err);

/* upkeep.c */
int upkeep_check_wanted(const struct upkeep_job *job, struct error *err);
