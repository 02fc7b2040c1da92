/* Buckets come in three legs, any of which may be empty: those that the view's start cuts, those
 * that are stored, and those that its end cuts. Where none can be stored, the last has them all.
 * Grants differ by device, so the stored leg is mended where they cut it. */
#include "lake/sight/sight.h"

#include "lake/rollup/fold.h"
#include "lake/sight/mend.h"

#define SLICE_WEIGHT (24 * MIB)
#define PIECE_ROWS 512

enum {
    LEG_HEAD,
    LEG_STORED,
    LEG_REST,
    LEGS,
};

/* By the view's columns. */
struct wants {
    bool *buckets, *readings;
};

struct sight {
    struct wants wants;
    struct leg_plan plan;   /* for all of its times */
    struct passage passage; /* of readings, if it is those that are read */
    struct leg leg;
    int next_leg;
    struct lens names;         /* for stored buckets */
    struct ordered_rows shown; /* of the leg's buckets */
    size_t next_bucket;        /* among those */
    struct batch piece;
};

static void want_for_buckets(const struct rollup_layout *layout, struct wants *wants)
{
    wants->readings[READING_TS] = wants->readings[READING_DEVICE] =
        wants->readings[READING_POSITION] = true;
    for (size_t i = 0; i < layout->measure_count; i++) {
        const struct measure *measure = &layout->measures[i];
        if (!memchr(wants->buckets + measure->column, true, MEASURE_COLUMNS))
            continue;
        wants->readings[measure->field] = true;
        /* A delta is vouched for, or computed, by the last values before it. */
        bool wants_delta = wants->buckets[measure->column + MEASURE_DELTA];
        rollup_want(wants->buckets, measure->column + (wants_delta ? MEASURE_LAST : MEASURE_COUNT));
    }
    for (size_t i = 0; wants->buckets[BUCKET_LAT] && i < layout->place.count; i++)
        wants->readings[layout->place.pairs[i].lat] = wants->readings[layout->place.pairs[i].lon] =
            true;
}

static struct wants wants_of(const struct scene *scene, const bool *wanted)
{
    struct wants wants = {memory_new(scene_schema(scene)->count, sizeof(bool)),
                          memory_new(scene->view->schema->count, sizeof(bool))};
    for (size_t place = 0; place < scene_shown_count(scene); place++) {
        size_t column = scene_shown(scene, place);
        if (scene->tier == TIER_RAW)
            wants.readings[column] = !wanted || wanted[column];
        else
            rollup_want(wants.buckets, !wanted || wanted[column] ? column : BUCKET_N);
    }
    if (scene->tier != TIER_RAW)
        want_for_buckets(&scene->layout, &wants);
    return wants;
}

bool *sight_stream_columns(const struct scene *scene, const bool *wanted)
{
    bool *columns = memory_new(scene->readings.schema->count, sizeof *columns);
    struct wants wants = wants_of(scene, wanted);
    struct lens lens;
    lens_open(&lens, scene->view, scene->readings.schema);
    lens_need_columns(&lens, wants.readings, columns);
    lens_close(&lens);
    free(wants.buckets);
    free(wants.readings);
    return columns;
}

struct sight *sight_open(struct lake_reader *reader, const struct scene *scene,
                         const struct sight_request *request)
{
    const struct scene_limits *limits = &scene->limits;
    const struct zone *zone = scene->view->zone;
    struct sight *sight = memory_new(1, sizeof *sight);
    sight->wants = wants_of(scene, request->wanted);
    sight->plan = (struct leg_plan){reader,
                                    scene,
                                    sight->wants.buckets,
                                    sight->wants.readings,
                                    request->devices,
                                    .weight = request->weight ? request->weight : SLICE_WEIGHT,
                                    .stash = request->stash};
    int64_t until = scene_clamp(MIN(request->until, limits->until));
    if (limits->from >= limits->until)
        return sight;
    if (scene->tier == TIER_RAW) {
        passage_open(
            &sight->passage,
            &(struct passage_plan){reader, scene->view, &scene->readings, sight->wants.readings,
                                   request->devices, MAX(request->from, limits->from), until,
                                   sight->plan.weight,
                                   scene->view->key ? PASSAGE_DISGUISED : PASSAGE_AS_STORED});
        return sight;
    }
    lens_open(&sight->names, scene->view, scene->view->schema);
    int64_t from = MAX(scene_clamp(request->from), limits->kept_from);
    sight->plan.from = MAX(bucket_start_from(scene->tier, zone, from),
                           bucket_start(scene->tier, zone, limits->from));
    sight->plan.until = bucket_start_from(scene->tier, zone, until);
    return sight;
}

void sight_close(struct sight *sight)
{
    if (!sight)
        return;
    passage_close(&sight->passage);
    leg_close(&sight->leg);
    lens_close(&sight->names);
    order_free(&sight->shown);
    batch_free(&sight->piece);
    free(sight->wants.buckets);
    free(sight->wants.readings);
    free(sight);
}

static bool open_next_leg(struct sight *sight)
{
    const struct scene_limits *limits = &sight->plan.scene->limits;
    const int64_t seams[LEGS + 1] = {INT64_MIN, limits->stored_from, limits->stored_until, NEVER};
    leg_close(&sight->leg);
    while (sight->next_leg < LEGS) {
        struct leg_plan plan = sight->plan;
        plan.is_stored = sight->next_leg == LEG_STORED;
        plan.from = MAX(plan.from, seams[sight->next_leg]);
        sight->next_leg++;
        plan.until = MIN(plan.until, seams[sight->next_leg]);
        if (plan.from < plan.until) {
            leg_open(&sight->leg, &plan);
            return true;
        }
    }
    return false;
}

/* The order of real names would help to guess them. */
static void disguise_devices(struct sight *sight)
{
    struct batch *buckets = &sight->leg.buckets;
    struct ordered_rows *shown = &sight->shown;
    for (size_t i = 0; i < shown->count;) {
        size_t end = order_end_of_device(shown, i);
        struct slice name = lens_name_device(&sight->names, order_device(shown, i));
        union cell cell = {.text = {(uint32_t)buckets->text.length, (uint32_t)name.length}};
        buffer_append_slice(&buckets->text, name);
        for (; i < end; i++)
            buckets->columns[BUCKET_DEVICE].cells[shown->places[i].row] = cell;
    }
    buckets->text_of_rows = buckets->text.length;
    order_sort(shown, false);
}

static void line_up(struct sight *sight)
{
    struct ordered_rows *shown = &sight->shown;
    *shown = order_as_given((const struct batch *[]){&sight->leg.buckets}, 1);
    size_t kept = 0;
    for (size_t i = 0; i < shown->count; i++)
        if (order_integer(shown, BUCKET_N, i) > 0)
            shown->places[kept++] = shown->places[i];
    shown->count = kept;
    if (sight->leg.plan.is_stored && sight->plan.scene->view->key)
        disguise_devices(sight);
}

static int next_slice(struct sight *sight, struct error *err)
{
    int found = 0;
    order_free(&sight->shown);
    sight->next_bucket = 0;
    do
        found = sight->leg.plan.scene ? leg_next(&sight->leg, err) : 0;
    while (found == 0 && open_next_leg(sight));
    if (found > 0 && sight->leg.plan.is_stored && mend_buckets(&sight->leg, err) < 0)
        return -1;
    if (found > 0)
        line_up(sight);
    return found;
}

/* Finishing gives a bucket all of its columns, so it is done to few at a time. */
static int next_buckets(struct sight *sight, struct error *err)
{
    const struct ordered_rows *shown = &sight->shown;
    for (batch_clear(&sight->piece); sight->piece.rows == 0;) {
        int found = sight->next_bucket < shown->count ? 1 : next_slice(sight, err);
        if (found <= 0)
            return found;
        while (sight->next_bucket < shown->count && sight->piece.rows < PIECE_ROWS)
            batch_append_row(&sight->piece, &sight->leg.buckets,
                             shown->places[sight->next_bucket++].row);
        fold_finish(&sight->piece, sight->plan.scene->layout.schema);
    }
    return 1;
}

int sight_next(struct sight *sight, const struct batch **rows, struct error *err)
{
    bool is_raw = sight->passage.sweep.source != NULL;
    *rows = is_raw ? &sight->passage.piece : &sight->piece;
    return is_raw ? passage_next(&sight->passage, err) : next_buckets(sight, err);
}
