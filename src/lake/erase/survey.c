/* Finds the buckets that owe anything to an erased reading, by going through its device's past:
 * through the stored buckets where `keep` has removed readings, and then through the readings. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/erase/job.h"
#include "lake/rollup/fold.h"

/* How many of a counter's next values may rise from an erased one. It takes a lone zero for the
 * second to. */
enum taint {
    TAINT_NONE,
    TAINT_NEXT,
    TAINT_NEXT_TWO,
};

/* One device in one tier. Doomed buckets that follow each other are one range, which bounds the
 * memory. */
struct track {
    struct grant range; /* empty at first */
    int64_t spared;     /* the first bucket after the range that is not doomed, or NEVER */
    int64_t counted;    /* the last bucket that has been counted */
    enum taint taints[];
};

struct surveyor {
    struct survey *survey;
    struct erase_job *job;
    enum tier tier; /* whose stored buckets are being read */
    struct map tracks[TIERS];
    struct grants_draft doomed[TIERS];
    struct counters with, without; /* the victims' values */
};

static struct track *track_of(struct surveyor *surveyor, enum tier tier, struct slice device)
{
    struct track *track = map_find(&surveyor->tracks[tier], device);
    if (track)
        return track;
    size_t size = sizeof *track + surveyor->with.count * sizeof(enum taint);
    track = map_add(&surveyor->tracks[tier], device, size);
    track->range.from = track->range.until = track->spared = track->counted = INT64_MIN;
    return track;
}

static void end_range(struct grants_draft *doomed, const struct track *track)
{
    if (track->range.from < track->range.until)
        grants_draft_add(doomed, map_key(track), track->range);
}

/* Buckets must come in order. One may come many times, and is doomed if it ever is. */
static void judge(struct grants_draft *doomed, struct track *track, int64_t start, bool is_doomed)
{
    if (!is_doomed) {
        track->spared = start < track->range.until ? track->spared : MIN(track->spared, start);
        return;
    }
    if (track->spared < start) {
        end_range(doomed, track);
        track->range.from = start;
    }
    track->range.until = start + 1;
    track->spared = NEVER;
}

/* Of the times that a stored bucket's readings may have, how many are the victims'. */
enum share {
    SHARE_NONE,
    SHARE_SOME,
    SHARE_ALL,
};

static enum share victims_share(struct grant_list victims, const struct batch *buckets, size_t row)
{
    size_t at = batch_has(buckets, BUCKET_AT, row) ? BUCKET_AT : BUCKET_TS;
    int64_t last = batch_cell(buckets, at, row).integer;
    bool is_single = batch_cell(buckets, BUCKET_N, row).integer == 1;
    int64_t first = is_single ? last : batch_cell(buckets, BUCKET_TS, row).integer;
    for (const struct grant *each = victims.each; each < victims.each + victims.count; each++)
        if (each->from <= last && each->until > first)
            return each->from <= first && each->until > last ? SHARE_ALL : SHARE_SOME;
    return SHARE_NONE;
}

static void set_null(struct batch *buckets, size_t column, size_t row)
{
    buckets->columns[column].present[row] = false;
}

/* Takes from a stored bucket what its counter owes to the victims: of one that is removed its last
 * value, and of any other its delta. Returns whether that was a delta. */
static bool untaint(enum taint *taint, struct grant_list victims, bool is_removed,
                    struct batch *buckets, size_t row, const struct measure *measure)
{
    size_t last = measure->column + MEASURE_LAST;
    if (!batch_has(buckets, last, row))
        return false;
    bool ends_in_zero = cell_number(batch_cell(buckets, last, row), measure->type) == 0;
    if (is_removed) {
        size_t at = measure->column + MEASURE_AT;
        at = batch_has(buckets, at, row) ? at : BUCKET_AT;
        bool is_erased = grant_at(victims, batch_cell(buckets, at, row).integer);
        *taint = is_erased ? TAINT_NEXT_TWO : ends_in_zero ? TAINT_NEXT : TAINT_NONE;
        if (is_erased)
            set_null(buckets, last, row);
        return false;
    }
    size_t delta = measure->column + MEASURE_DELTA;
    bool is_tainted = *taint != TAINT_NONE && batch_has(buckets, delta, row);
    bool is_lone_zero = ends_in_zero && !batch_has(buckets, measure->column + MEASURE_COUNT, row);
    *taint = *taint == TAINT_NEXT_TWO && is_lone_zero ? TAINT_NEXT : TAINT_NONE;
    if (is_tainted)
        set_null(buckets, delta, row);
    return is_tainted;
}

static void survey_bucket(struct surveyor *surveyor, struct batch *buckets, size_t row)
{
    struct lake_erased *counts = &surveyor->job->counts;
    struct slice device = batch_text(buckets, BUCKET_DEVICE, row);
    struct grant_list victims = grants_find(surveyor->job->victims, device);
    struct track *track = track_of(surveyor, surveyor->tier, device);
    enum share share = victims_share(victims, buckets, row);
    size_t deltas = 0;
    for (size_t i = 0; i < surveyor->with.count; i++)
        deltas += untaint(&track->taints[i], victims, share != SHARE_NONE, buckets, row,
                          &surveyor->with.measures[i]);
    if (deltas > 0)
        batch_append_row(&surveyor->survey->amended[surveyor->tier], buckets, row);
    judge(&surveyor->doomed[surveyor->tier], track, batch_cell(buckets, BUCKET_TS, row).integer,
          share != SHARE_NONE || deltas > 0);
    counts->buckets += share != SHARE_NONE;
    counts->shared_buckets += share == SHARE_SOME;
    counts->deltas += deltas;
}

static int survey_buckets(void *context, struct batch *rows, struct error *err)
{
    (void)err;
    struct surveyor *surveyor = context;
    int64_t horizon = surveyor->job->table.horizon.readings;
    struct batch buckets = {0};
    struct ordered_rows sorted = order_as_given((const struct batch *[]){rows}, 1);
    fold_buckets(&(struct fold){.rows = &sorted}, surveyor->job->layout.schema, &buckets, SIZE_MAX);
    order_free(&sorted);
    counters_recall_buckets(&surveyor->with, &buckets, horizon);
    for (size_t row = 0; row < buckets.rows; row++)
        survey_bucket(surveyor, &buckets, row);
    counters_recall_buckets(&surveyor->without, &buckets, horizon);
    counters_recall_buckets(&surveyor->survey->counters, &buckets, horizon);
    batch_free(&buckets);
    return 0;
}

static void survey_reading(struct surveyor *surveyor, const struct batch *readings, size_t row,
                           bool is_victim, bool rises_otherwise)
{
    struct erase_job *job = surveyor->job;
    int64_t time = batch_cell(readings, READING_TS, row).integer;
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++) {
        int64_t start = bucket_start(tier, job->table.recipe->zone, time);
        if (start < surveyor->survey->seams[tier])
            continue;
        struct track *track = track_of(surveyor, tier, batch_text(readings, READING_DEVICE, row));
        judge(&surveyor->doomed[tier], track, start, is_victim || rises_otherwise);
        job->counts.buckets += is_victim && track->counted != start;
        track->counted = is_victim ? start : track->counted;
    }
}

static double rise_in(const struct batch *rises, size_t field, size_t row)
{
    return batch_has(rises, field, row) ? batch_cell(rises, field, row).real : 0;
}

static int survey_readings(void *context, struct batch *readings, struct error *err)
{
    (void)err;
    struct surveyor *surveyor = context;
    const struct grants *victims = surveyor->job->victims;
    struct batch left = {0};
    for (size_t row = 0; row < readings->rows; row++)
        if (!erase_covers(victims, readings, row))
            batch_append_row(&left, readings, row);
    struct batch before = {0};
    struct batch after = {0};
    rises_find_in_order(&surveyor->with, readings, &before);
    rises_find_in_order(&surveyor->without, &left, &after);
    for (size_t row = 0, row_left = 0; row < readings->rows; row++) {
        bool is_victim = erase_covers(victims, readings, row);
        bool differs = false;
        for (size_t i = 0; !is_victim && i < surveyor->with.count; i++) {
            size_t field = surveyor->with.measures[i].field;
            differs |= rise_in(&before, field, row) != rise_in(&after, field, row_left);
        }
        survey_reading(surveyor, readings, row, is_victim, differs);
        row_left += !is_victim;
    }
    batch_free(&left);
    batch_free(&before);
    batch_free(&after);
    return 0;
}

static int go_through(struct surveyor *surveyor, const struct file_set files[TIERS],
                      struct error *err)
{
    struct erase_job *job = surveyor->job;
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++) {
        surveyor->tier = tier;
        struct erase_sweep old = {
            tier, &files[tier], INT64_MIN, surveyor->survey->seams[tier], survey_buckets, surveyor};
        if (erase_job_sweep(job, &old, err) < 0)
            return -1;
    }
    struct erase_sweep whole = {TIER_RAW, &files[TIER_RAW], job->table.horizon.readings,
                                NEVER,    survey_readings,  surveyor};
    return erase_job_sweep(job, &whole, err);
}

int survey_make(struct survey *survey, struct erase_job *job, const struct file_set files[TIERS],
                struct error *err)
{
    struct surveyor surveyor = {survey, .job = job};
    *survey = (struct survey){0};
    horizon_find_seams(job->table.horizon, job->table.recipe->zone, survey->seams);
    counters_make(&survey->counters, &job->layout);
    counters_make(&surveyor.with, &job->layout);
    counters_make(&surveyor.without, &job->layout);
    int result = go_through(&surveyor, files, err);
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++) {
        for (struct track *each = map_first(&surveyor.tracks[tier]); each; each = map_next(each))
            end_range(&surveyor.doomed[tier], each);
        map_clear(&surveyor.tracks[tier]);
        survey->doomed[tier] = grants_make(&surveyor.doomed[tier]);
    }
    counters_free(&surveyor.with);
    counters_free(&surveyor.without);
    return result;
}

void survey_free(struct survey *survey)
{
    for (enum tier tier = TIER_MINUTE; tier <= TIER_DAY; tier++) {
        grants_release(survey->doomed[tier]);
        batch_free(&survey->amended[tier]);
    }
    counters_free(&survey->counters);
}
