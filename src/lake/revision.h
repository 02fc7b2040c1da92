/* A change to a table's files, from writing the new ones to committing it. Private to src/lake.
 *
 * New files are synced, then the catalogue's listing changes in one transaction, and then the Delta
 * log follows. A crash before the listing leaves files that the next start removes; a crash after
 * it leaves a commit that the next start publishes. Files that a revision drops stay on disk until
 * no snapshot has them. */
#pragma once

#include "lake/lake.h"
#include "lake/order.h"
#include "lake/parquet.h"
#include "lake/readback.h"

/* What one thread reads and writes files with. Each part is opened when first needed. */
struct workshop {
    struct lake_reader reader;
    struct parquet_writer *writer;
};

void workshop_close(struct workshop *workshop);

enum revision_kind {
    REVISION_APPEND,  /* the sealed tail becomes files */
    REVISION_MERGE,   /* the same rows, in other files */
    REVISION_EXPIRE,  /* old rows go */
    REVISION_REBUILD, /* rollups that were stale are so no more */
    REVISION_REPLACE, /* other readings, which makes the rollups stale */
    REVISION_ERASE,   /* some rows go, from every tier */
};

/* What of a table has to be made again from its readings. These values are on disk. */
enum staleness {
    STALE_NOTHING,
    STALE_ROLLUPS,
    STALE_ALL, /* TIER_LATEST too */
};

/* How far back a table's rollups can be made again. INT64_MIN for all the way. */
struct horizon {
    int64_t readings; /* none from this time on has been removed */
    int64_t days;     /* stored days of an earlier zone reach up to this */
};

#define HORIZON_OPEN ((struct horizon){INT64_MIN, INT64_MIN})

/* Sets where each tier begins to have all of its readings. `zone` is that of the stored days. */
void horizon_find_seams(struct horizon horizon, const struct zone *zone, int64_t seams[TIERS]);

struct revision {
    struct lake_table *table;
    struct workshop *workshop;
    enum revision_kind kind;
    log_position log_start, log_end; /* all that its rows can come from */
    struct horizon horizon;          /* the table's, where that is not later already */
    struct file_set added[TIERS], removed[TIERS];
    bool may_be_listed;
};

struct revision revision_begin(struct lake_table *table, struct workshop *workshop,
                               enum revision_kind kind);
/* Removes the files that it wrote, unless the catalogue may list them. */
void revision_end(struct revision *revision);

/* Says that the rows which are written next come from these files. */
void revision_cover(struct revision *revision, const struct file_set *files);
/* Each writes one file, unless there are no rows. Blocks. */
int revision_write(struct revision *revision, enum tier tier, const struct schema *schema,
                   const struct ordered_rows *rows, struct error *err);
int revision_sort_and_write(struct revision *revision, enum tier tier, const struct schema *schema,
                            const struct batch *rows, struct error *err);

/* Commits revisions of different tables, all or none. revision_publish should follow; if it does
 * not, or fails, the lake's thread sees to it. With the flush lock. */
int revision_commit(struct revision *revisions, size_t count, struct error *err);
/* Makes sure that the Delta log has the table's last commit. With the flush lock. */
int revision_publish(struct lake_table *table, struct error *err);
