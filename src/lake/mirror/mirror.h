/* A lake in a store. Private to src/lake.
 *
 * The lake writes and lists its files on the hub's disk, as one with no store does, so nothing that
 * it commits waits for the network. The mirror's thread follows: it ships each table's files, its
 * manifest and its Delta log, in that order, and then deletes what the table no longer has. It
 * keeps no state on disk, but surveys the store after each start. Any thread may call. */
#pragma once

#include "lake/lake.h"

struct mirror;

/* Sets *out to NULL if the lake has no store. The tables have been loaded. Makes no request. */
int mirror_open(struct lake *lake, struct mirror **out, struct error *err);

/* The rest do nothing if `mirror` is NULL. */

void mirror_start(struct mirror *mirror);
/* As for lake_hurry. */
void mirror_hurry(struct mirror *mirror);
/* Cancels the store. */
void mirror_stop(struct mirror *mirror);
void mirror_close(struct mirror *mirror);
void mirror_add_status(struct mirror *mirror, struct lake_status *status);
/* Whether the last try to reach the store failed. */
bool mirror_is_cut_off(struct mirror *mirror);

/* Tells the names of the files that this hub appends to a table from those of any other hub, or any
 * other table of that name. Appends nothing to `name` if there is no mirror. */
void mirror_stamp(const struct mirror *mirror, const struct lake_table *table, struct buffer *name);

/* Comes before files are listed. */
void mirror_track(struct mirror *mirror, const struct lake_table *table, enum tier tier,
                  const struct file_set *files);
/* Has the table shipped as it is now. With the flush lock, and no commit unpublished. */
void mirror_post(struct mirror *mirror, const struct lake_table *table);
/* Says that the table's Delta log has changed in another way than by a commit. */
void mirror_nudge(struct mirror *mirror, const struct lake_table *table);
/* Comes before the table's folder is given up, which a namesake may then take. */
void mirror_drop(struct mirror *mirror, const struct lake_table *table);

/* Returns once the store has all that was posted, or a try at that has failed. Blocks. */
int mirror_wait(struct mirror *mirror, struct error *err);
/* The same, and the store then has nothing else of this table: no file, and no figure of one, that
 * is not in the table's folders on the disk or in its listing. */
int mirror_purge(struct mirror *mirror, const struct lake_table *table, struct error *err);
/* As mirror_wait, but only for the inventory. */
int mirror_wait_for_inventory(struct mirror *mirror, struct error *err);
