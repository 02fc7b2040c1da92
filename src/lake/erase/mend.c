/* The stored rows of a doomed bucket all go, and what is left of it is then summarised afresh. No
 * row only corrects another, for the erased value could be worked out from the two. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/erase/job.h"

/* Writes what sorted readings add to the other tiers. */
static int summarise(struct erase_job *job, struct summary summary, const struct batch *readings,
                     struct error *err)
{
    const struct file_set *latest = &job->revision.added[TIER_LATEST];
    size_t before = latest->count;
    struct ordered_rows rows = order_as_given(&readings, 1);
    summary.layout = &job->layout;
    summary.readings = &rows;
    int result = summary_write(&job->revision, &summary, err);
    order_free(&rows);
    for (size_t i = before; i < latest->count; i++)
        file_set_add(&job->table.tiers[TIER_LATEST], latest->files[i]);
    return result;
}

struct mending {
    struct erase_job *job;
    struct survey survey;
};

static bool is_doomed(void *context, enum tier tier, const struct batch *minutes, size_t row)
{
    const struct mending *mending = context;
    int64_t start = bucket_start(tier, mending->job->table.recipe->zone,
                                 batch_cell(minutes, BUCKET_TS, row).integer);
    struct slice device = batch_text(minutes, BUCKET_DEVICE, row);
    return grant_at(grants_find(mending->survey.doomed[tier], device), start);
}

static int summarise_again(void *context, struct batch *readings, struct error *err)
{
    struct mending *mending = context;
    struct batch rises = {0};
    rises_find_in_order(&mending->survey.counters, readings, &rises);
    struct summary summary = {
        .rises = (const struct batch *[]){&rises}, .takes = is_doomed, .context = mending};
    memcpy(summary.from, mending->survey.seams, sizeof summary.from);
    int result = summarise(mending->job, summary, readings, err);
    batch_free(&rises);
    return result;
}

static int sift_rollup(struct mending *mending, enum tier tier, const struct file_set *files,
                       struct error *err)
{
    struct erase_job *job = mending->job;
    const struct survey *survey = &mending->survey;
    if (erase_sift(job, tier, files, survey->doomed[tier], &job->table.tiers[tier], err) < 0)
        return -1;
    return job->asked->is_rehearsal
               ? 0
               : revision_sort_and_write(&job->revision, tier, job->layout.schema,
                                         &survey->amended[tier], err);
}

static int mend_surveyed(struct mending *mending, const struct file_set files[TIERS],
                         struct error *err)
{
    struct erase_job *job = mending->job;
    struct file_set *left = job->table.tiers;
    int result = erase_sift(job, TIER_RAW, &files[TIER_RAW], job->victims, &left[TIER_RAW], err);
    for (enum tier tier = TIER_MINUTE; result == 0 && tier <= TIER_DAY; tier++)
        result = sift_rollup(mending, tier, &files[tier], err);
    if (result < 0)
        return -1;
    /* The latest readings are chosen again, as far back as there are readings to choose from. */
    int64_t from = erase_job_has_changed(job) ? job->table.horizon.readings : NEVER;
    struct grants *doomed = erase_job_widen(job, from);
    result = erase_sift(job, TIER_LATEST, &files[TIER_LATEST], doomed, &left[TIER_LATEST], err);
    grants_release(doomed);
    if (result < 0 || job->asked->is_rehearsal)
        return result;
    struct erase_sweep sweep = {TIER_RAW, &left[TIER_RAW], from, NEVER, summarise_again, mending};
    return erase_job_sweep(job, &sweep, err);
}

int mend_table(struct erase_job *job, const struct file_set files[TIERS], struct error *err)
{
    struct mending mending = {.job = job};
    int result = survey_make(&mending.survey, job, files, err);
    if (result == 0)
        result = mend_surveyed(&mending, files, err);
    survey_free(&mending.survey);
    return result;
}

/* Readings that came meanwhile have risen from values that are now erased. So their devices' rows
 * are made again, as a flush would have made them had the erasure come first. */

static int read_latest(void *context, struct readback readback, struct error *err)
{
    struct erase_job *job = context;
    struct lake_snapshot source =
        erase_job_source(job, TIER_LATEST, &job->table.tiers[TIER_LATEST]);
    readback.where = buffer_text(&job->of_devices);
    int result = lake_read_back(&job->workshop.reader, &source, &readback, err);
    free(source.folder);
    return result;
}

static void snapshot_readings(void *context, struct lake_snapshot *readings, int64_t *whole_from)
{
    struct erase_job *job = context;
    lake_table_snapshot(&job->table, TIER_RAW, readings);
    *whole_from = job->table.horizon.readings;
}

static void collect(void *readings, const struct batch *rows)
{
    batch_append(readings, rows);
}

static int summarise_arrivals(struct erase_job *job, const struct batch *readings,
                              struct error *err)
{
    struct counters counters;
    struct batch rises = {0};
    struct batch repairs = {0};
    struct past past = {job->table.schema, &job->workshop.reader, read_latest, snapshot_readings,
                        job};
    struct summary summary = {.rises = (const struct batch *[]){&rises}, .repairs = &repairs};
    horizon_find_seams(HORIZON_OPEN, NULL, summary.from);
    counters_make(&counters, &job->layout);
    int result =
        counters.count > 0 ? rises_find(&counters, readings, &past, &rises, &repairs, err) : 0;
    if (result == 0)
        result = summarise(job, summary, readings, err);
    counters_free(&counters);
    batch_free(&rises);
    batch_free(&repairs);
    return result;
}

/* A file's rows are sorted. */
static int summarise_file(struct erase_job *job, struct lake_file *file, struct error *err)
{
    struct lake_snapshot source = erase_job_source(job, TIER_RAW, &(struct file_set){&file, 1, 0});
    struct batch readings = {0};
    struct readback readback = {NULL, NULL, buffer_text(&job->of_devices), collect, &readings};
    int result = lake_read_back(&job->workshop.reader, &source, &readback, err);
    if (result == 0 && readings.rows > 0)
        result = summarise_arrivals(job, &readings, err);
    batch_free(&readings);
    free(source.folder);
    return result;
}

int mend_arrivals(struct erase_job *job, const struct file_set files[TIERS], struct error *err)
{
    struct file_set *left = job->table.tiers;
    struct file_set readings = {0};
    int result = erase_sift(job, TIER_RAW, &files[TIER_RAW], job->victims, &readings, err);
    bool has_changed = erase_job_has_changed(job);
    struct grants *doomed = erase_job_widen(job, INT64_MIN);
    for (enum tier tier = TIER_MINUTE; result == 0 && tier < TIERS; tier++) {
        if (has_changed)
            result = erase_sift(job, tier, &files[tier], doomed, &left[tier], err);
        else
            file_set_add_all(&left[tier], &files[tier]);
    }
    for (size_t i = 0; result == 0 && i < readings.count; i++) {
        result = has_changed ? summarise_file(job, readings.files[i], err) : 0;
        file_set_add(&left[TIER_RAW], readings.files[i]);
    }
    grants_release(doomed);
    file_set_clear(&readings);
    return result;
}
