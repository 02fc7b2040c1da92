/* One of a view's tables at one moment: where its rows are to be found. sight.h reads them. */
#pragma once

#include "access/view.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "lake/lake.h"
#include "lake/rollup/layout.h"

/* No query can reach past these, and arithmetic on them cannot overflow. */
#define SCENE_TIME_MIN (TIMESTAMP_MIN - 2 * DAY)
#define SCENE_TIME_MAX (TIMESTAMP_MAX + 2 * DAY)
/* No day of any zone has been longer. */
#define SCENE_BUCKET_MAX (26 * HOUR)

struct scene_limits {
    int64_t from, until; /* of the readings that count */

    /* The rest is about buckets, by their starts. */
    int64_t kept_from;                 /* older ones have been kept long enough */
    int64_t whole_from;                /* older ones have lost readings, and cannot be computed */
    int64_t stored_from, stored_until; /* only a grant's edge can cut one of these */
    int64_t rezoned_until;             /* one that ends by then may be a day of an earlier zone */
    bool has_deltas;                   /* those have one for each of the view's counters */
};

struct scene {
    const struct view *view;
    enum tier tier;
    struct rollup_layout layout; /* of the view's buckets; zeroed for TIER_RAW */
    struct recipe *recipe;       /* for that: only the view's counters */

    struct scene_limits limits;
    struct lake_snapshot readings; /* the stream's, but for files that have nothing for the view */
    struct lake_snapshot stored;   /* the same of the tier's rollup: its files, and nothing else */
};

/* A table with no rows. The view must outlive it, and the tier be no finer than the view's. */
void scene_make(struct scene *scene, const struct view *view, enum tier tier);
/* Gives it the rows that it has at the moment `now`. ERROR_BUSY means that it needs rollups which
 * are being made again. Does not block. */
int scene_take(struct scene *scene, struct lake *lake, int64_t now, struct error *err);
void scene_free(struct scene *scene);

/* The columns of its rows. Users see only some: see scene_shown. */
const struct schema *scene_schema(const struct scene *scene);
size_t scene_shown_count(const struct scene *scene);
/* The index of the column that users see in `place`. */
size_t scene_shown(const struct scene *scene, size_t place);

/* What a grant must have agreed to for one of the layout's pairs of fields to give a location. */
uint64_t scene_place_needs(const struct scene *scene, size_t pair);

/* Whether the view is sure to show every row of a file of readings. */
bool scene_shows_all_of(const struct scene *scene, const struct lake_file *file);

static inline int64_t scene_clamp(int64_t time)
{
    return MAX(MIN(time, SCENE_TIME_MAX), SCENE_TIME_MIN);
}
