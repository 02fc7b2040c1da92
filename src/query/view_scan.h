/* A scan of a view's table. The hub picks the files and sends the tail. The worker puts both
 * through the lens, where its limits bound the work, before the caller's instance sees a row. */
#pragma once

#include "lake/sight/skim.h"
#include "lake/sight/stash.h"
#include "query/channel.h"

/* The hub's side. Sends a SCENE frame and the tail as ROWS frames, or nothing if there can be no
 * rows. `columns` are those of scene_schema.
 *
 * The first has the view, the tier, the limits, the times and devices, the scan's columns, the
 * stream's columns, and the folder and files of its readings and of its stored buckets. Each of the
 * others has a chunk's readings, rises and repairs, each after its number of columns. */
int view_scan_send(struct channel *channel, const struct scene *scene, struct slice condition,
                   const size_t *columns, size_t column_count, struct error *err);

/* The worker's side. */
struct view_scan;

/* From a SCENE frame. Sets columns[i] to where the scan's column i is in the batches to come. */
struct view_scan *view_scan_open(struct reader *frame, struct lake_reader *reader,
                                 struct stash *stash, size_t *columns, size_t column_count);
void view_scan_free(struct view_scan *scan);
/* Takes in a ROWS frame. */
void view_scan_add_tail(struct view_scan *scan, struct reader *frame);
/* As sight_next. Its errors name no file and no value. */
int view_scan_next(struct view_scan *scan, const struct batch **rows, struct error *err);
