/* Making a table's other tiers again from its readings. Buckets whose readings are no longer all
 * there stay as they are. What is flushed meanwhile adds to the result, as it would to any. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/rollup/rises.h"
#include "lake/rollup/summary.h"
#include "lake/sweep.h"
#include "lake/upkeep/job.h"

#define SLICE_WEIGHT (16 * MIB)

struct rebuild {
    struct upkeep_job *job;
    struct rollup_layout layout;
    struct counters counters;
    struct summary summary;
};

/* Where each tier's old rows end and its new ones begin. */
static int find_seams(struct rebuild *rebuild, struct error *err)
{
    struct upkeep_job *job = rebuild->job;
    int64_t *seams = rebuild->summary.from;
    struct zone *old_zone = NULL;
    if (job->horizon.readings != INT64_MIN &&
        recipe_described_zone(job->described, &old_zone, err) < 0)
        return -1;
    horizon_find_seams(job->horizon, old_zone, seams);
    zone_free(old_zone);
    /* In a new zone, a later seam could otherwise fall inside the last of the old days. */
    job->revision.horizon.days = seams[TIER_DAY];
    return 0;
}

static void recall_buckets(void *context, const struct batch *buckets)
{
    struct rebuild *rebuild = context;
    counters_recall_buckets(&rebuild->counters, buckets, rebuild->job->horizon.readings);
}

/* A counter's first reading rises from one that is gone, but is the last of an old bucket. */
static int recall_counters(struct rebuild *rebuild, enum tier tier, struct error *err)
{
    struct upkeep_job *job = rebuild->job;
    if (rebuild->counters.count == 0 || job->horizon.readings == INT64_MIN)
        return 0;
    struct lake_snapshot source =
        rewrite_source(job, tier, &job->tiers[tier], rebuild->layout.schema);
    bool *files = memory_new(source.file_count, sizeof *files);
    for (size_t i = 0; i < source.file_count; i++)
        files[i] = source.files[i]->oldest < job->horizon.readings &&
                   (tier == TIER_DAY || source.files[i]->newest > job->horizon.readings - 2 * DAY);
    bool *columns = memory_new(source.schema->count, sizeof *columns);
    for (size_t i = 0; i < rebuild->counters.count; i++)
        rollup_want(columns, rebuild->counters.measures[i].column + MEASURE_LAST);
    struct readback readback = {files, columns, NULL, recall_buckets, rebuild};
    int result = lake_read_back(&job->revision.workshop->reader, &source, &readback, err);
    free(columns);
    free(files);
    free(source.folder);
    return result;
}

static int summarise(struct rebuild *rebuild, const struct batch *slice, struct error *err)
{
    struct batch readings = {0};
    struct batch rises = {0};
    struct ordered_rows rows = order_of(slice, true);
    if (rebuild->counters.count > 0) {
        for (size_t i = 0; i < rows.count; i++)
            batch_append_row(&readings, slice, rows.places[i].row);
        order_free(&rows);
        rows = order_of(&readings, true);
        rises_find_in_order(&rebuild->counters, &readings, &rises);
    }
    order_keep_from(&rows, rebuild->job->horizon.readings);
    struct summary summary = rebuild->summary;
    summary.readings = &rows;
    summary.rises = (const struct batch *[]){&rises};
    int result = summary_write(&rebuild->job->revision, &summary, err);
    order_free(&rows);
    batch_free(&readings);
    batch_free(&rises);
    return result;
}

static int summarise_all(struct rebuild *rebuild, struct error *err)
{
    struct upkeep_job *job = rebuild->job;
    struct lake_snapshot source = rewrite_source(job, TIER_RAW, &job->tiers[TIER_RAW], job->schema);
    struct sweep sweep = {.reader = &job->revision.workshop->reader,
                          .source = &source,
                          .from = INT64_MIN,
                          .until = NEVER,
                          .weight = SLICE_WEIGHT};
    int result = 0;
    while (result == 0 && (result = sweep_next(&sweep, err)) > 0)
        result = upkeep_check_wanted(job, err) < 0 ? -1 : summarise(rebuild, &sweep.rows, err);
    sweep_free(&sweep);
    free(source.folder);
    return result;
}

int rebuild_rollups(struct upkeep_job *job, struct error *err)
{
    struct rebuild rebuild = {.job = job};
    rollup_layout_make(&rebuild.layout, job->schema, job->recipe);
    counters_make(&rebuild.counters, &rebuild.layout);
    rebuild.summary.layout = &rebuild.layout;
    int result = find_seams(&rebuild, err);
    for (enum tier tier = TIER_MINUTE; result == 0 && tier < TIERS; tier++) {
        struct rewrite kept = {.tier = tier,
                               .files = &job->tiers[tier],
                               .from = INT64_MIN,
                               .until = rebuild.summary.from[tier]};
        result = rewrite_trim(job, &kept, err);
        if (result == 0 && tier_is_rollup(tier))
            result = recall_counters(&rebuild, tier, err);
    }
    if (result == 0)
        result = summarise_all(&rebuild, err);
    counters_free(&rebuild.counters);
    rollup_layout_free(&rebuild.layout);
    return result;
}
