#include "lake/sight/leg.h"

#include "lake/rollup/fold.h"

/* A view by the hour has days of whole hours, also in a zone whose midnight lies within one. */
static enum tier grain_of(const struct scene *scene)
{
    return scene->view->resolution == TIER_HOUR ? TIER_HOUR : scene->tier;
}

static int64_t first_time_in(const struct scene *scene, int64_t bucket)
{
    return bucket_start_from(grain_of(scene), scene->view->zone, bucket);
}

static struct lake_chunk *summarise_tail(const struct scene *scene,
                                         const struct rollup_layout *layout, int64_t from)
{
    const struct lake_snapshot *table = &scene->readings;
    struct lake_chunk *summary = lake_chunk_new();
    const struct batch **rises = memory_new(table->chunk_count, sizeof(struct batch *));
    for (size_t i = 0; i < table->chunk_count; i++) {
        rises[i] = &table->chunks[i]->rises;
        batch_append(&summary->batch, &table->chunks[i]->repairs);
    }
    /* A repair has the time of a minute. */
    for (size_t row = 0; row < summary->batch.rows; row++) {
        int64_t *time = &summary->batch.columns[BUCKET_TS].cells[row].integer;
        *time = bucket_start(scene->tier, scene->view->zone, *time);
    }
    struct ordered_rows rows = order_of_chunks(table->chunks, table->chunk_count);
    order_keep_from(&rows, from);
    order_sort(&rows, true);
    struct fold fold = {&rows, scene->tier, .zone = scene->view->zone};
    fold_readings(&fold, layout, rises, &summary->batch, SIZE_MAX);
    order_free(&rows);
    free(rises);
    return summary;
}

/* The lens takes buckets as it does readings, but only to pick their columns and named devices. */
static struct view view_of_buckets(const struct scene *scene)
{
    return (struct view){.names_devices = scene->view->names_devices,
                         .devices = scene->view->devices,
                         .schema = scene->layout.schema,
                         .from = scene->view->from,
                         .until = scene->view->until};
}

static void open_stored(struct leg *leg)
{
    const struct leg_plan *plan = &leg->plan;
    const struct scene *scene = plan->scene;
    leg->view = view_of_buckets(scene);
    struct passage_plan passage = {plan->reader,  &leg->view,
                                   &leg->source,  plan->bucket_columns,
                                   plan->devices, scene->limits.stored_from,
                                   plan->from,    .weight = plan->weight};
    antecedents_open(&leg->antecedents, scene, plan->bucket_columns, &passage);
    antecedents_open(&leg->mended, scene, plan->bucket_columns, &passage);

    struct rollup_layout layout;
    rollup_layout_make(&layout, scene->readings.schema, scene->recipe);
    leg->source = (struct lake_snapshot){.folder = scene->stored.folder,
                                         .schema = schema_retain(layout.schema),
                                         .files = scene->stored.files,
                                         .file_count = scene->stored.file_count,
                                         .chunks = memory_new(1, sizeof(struct lake_chunk *)),
                                         .chunk_count = 1};
    leg->source.chunks[0] =
        summarise_tail(scene, &layout, leg->antecedents.count > 0 ? passage.from : plan->from);
    rollup_layout_free(&layout);
    passage.from = plan->from;
    passage.until = plan->until;
    passage.order = PASSAGE_BY_TIME;
    passage_open(&leg->passage, &passage);
}

static void open_computed(struct leg *leg)
{
    const struct leg_plan *plan = &leg->plan;
    const struct scene *scene = plan->scene;
    const struct scene_limits *limits = &scene->limits;
    int64_t from = MAX(first_time_in(scene, MAX(plan->from, limits->whole_from)), limits->from);
    struct passage_plan passage = {
        plan->reader, scene->view, &scene->readings,      plan->reading_columns, plan->devices,
        limits->from, from,        .weight = plan->weight};
    antecedents_open(&leg->antecedents, scene, plan->bucket_columns, &passage);
    passage.source = plan->clipping ? plan->clipping : &scene->readings;
    passage.from = from;
    passage.until = MIN(first_time_in(scene, plan->until), limits->until);
    passage.order = PASSAGE_SORTED;
    passage_open(&leg->passage, &passage);
}

void leg_open(struct leg *leg, const struct leg_plan *plan)
{
    *leg = (struct leg){.plan = *plan};
    (plan->is_stored ? open_stored : open_computed)(leg);
}

void leg_close(struct leg *leg)
{
    passage_close(&leg->passage);
    antecedents_close(&leg->antecedents);
    antecedents_close(&leg->mended);
    batch_free(&leg->parts);
    batch_free(&leg->buckets);
    if (leg->source.chunks)
        lake_chunk_release(leg->source.chunks[0]);
    free(leg->source.chunks);
    schema_release(leg->source.schema);
    *leg = (struct leg){0};
}

static int take_readings(struct leg *leg, const struct batch *readings, struct error *err)
{
    const struct scene *scene = leg->plan.scene;
    struct batch rises = {0};
    int result = antecedents_find_rises(&leg->antecedents, readings, &rises, err);
    struct ordered_rows rows = order_as_given(&readings, 1);
    struct fold fold = {&rows, grain_of(scene), scene->view->zone,
                        .wanted = leg->plan.bucket_columns};
    if (result == 0)
        fold_readings(&fold, &scene->layout, (const struct batch *[]){&rises}, &leg->parts,
                      SIZE_MAX);
    order_free(&rows);
    batch_free(&rises);
    return result;
}

/* Days that were stored under other rules of the zone are not the view's. */
static bool is_day_of(const struct view *view, int64_t start)
{
    return bucket_start(TIER_DAY, view->zone, start) == start &&
           (view->resolution != TIER_HOUR ||
            (start % HOUR == 0 &&
             bucket_start(TIER_DAY, view->zone, start + 36 * HOUR) % HOUR == 0));
}

static void take_stored(struct leg *leg, const struct batch *buckets)
{
    const struct scene *scene = leg->plan.scene;
    for (size_t row = 0; scene->tier == TIER_DAY && row < buckets->rows; row++)
        if (is_day_of(scene->view, batch_cell(buckets, BUCKET_TS, row).integer))
            batch_append_row(&leg->parts, buckets, row);
    if (scene->tier != TIER_DAY)
        batch_append(&leg->parts, buckets);
}

/* Of the parts whose times lie in [from, until). */
static void merge_parts(const struct leg *leg, int64_t from, int64_t until, enum tier tier,
                        struct batch *out)
{
    const struct scene *scene = leg->plan.scene;
    const struct batch *parts = &leg->parts;
    struct ordered_rows rows = order_as_given(&parts, 1);
    size_t kept = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (order_integer(&rows, BUCKET_TS, i) >= from &&
            order_integer(&rows, BUCKET_TS, i) < until)
            rows.places[kept++] = rows.places[i];
    rows.count = kept;
    order_sort(&rows, false);
    struct fold fold = {&rows, tier, scene->view->zone, .wanted = leg->plan.bucket_columns};
    fold_buckets(&fold, scene->layout.schema, out, SIZE_MAX);
    order_free(&rows);
}

/* The start of the first bucket of which more may follow. */
static int64_t open_from(const struct leg *leg)
{
    const struct scene *scene = leg->plan.scene;
    const struct sweep *sweep = &leg->passage.sweep;
    if (leg->plan.is_stored || sweep->from >= sweep->until)
        return NEVER;
    const struct zone *zone = scene->view->zone;
    return bucket_start(scene->tier, zone, bucket_start(grain_of(scene), zone, sweep->from));
}

int leg_next(struct leg *leg, struct error *err)
{
    int found = passage_next_slice(&leg->passage, err);
    if (found < 0 || (found == 0 && leg->parts.rows == 0))
        return found;
    while (passage_next_piece(&leg->passage)) {
        if (leg->plan.is_stored)
            take_stored(leg, &leg->passage.piece);
        else if (take_readings(leg, &leg->passage.piece, err) < 0)
            return -1;
    }
    struct batch rest = {0};
    batch_clear(&leg->buckets);
    merge_parts(leg, INT64_MIN, open_from(leg),
                leg->plan.is_stored ? TIER_RAW : leg->plan.scene->tier, &leg->buckets);
    merge_parts(leg, open_from(leg), NEVER, TIER_RAW, &rest);
    batch_free(&leg->parts);
    leg->parts = rest;
    return 1;
}
