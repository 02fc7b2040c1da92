/* Writing the rows of some files into new ones. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/internal.h"
#include "lake/rollup/fold.h"
#include "lake/rollup/newest.h"
#include "lake/sweep.h"
#include "lake/upkeep/job.h"
#include "lake/upkeep/merge.h"

/* Times that are strewn over centuries must not make a file for each. The last takes the rest. */
#define PIECES_MAX 32

struct lake_snapshot rewrite_source(const struct upkeep_job *job, enum tier tier,
                                    const struct file_set *files, struct schema *schema)
{
    return (struct lake_snapshot){.folder = folder_name(job->revision.table, tier),
                                  .schema = schema,
                                  .files = files->files,
                                  .file_count = files->count};
}

static int write_piece(struct upkeep_job *job, enum tier tier, const struct schema *schema,
                       const struct batch *rows, struct error *err)
{
    struct batch merged = {0};
    if (tier_is_rollup(tier)) {
        struct ordered_rows sorted = order_of(rows, false);
        fold_buckets(&(struct fold){.rows = &sorted}, schema, &merged, SIZE_MAX);
        order_free(&sorted);
        rows = &merged;
    }
    int result = revision_sort_and_write(&job->revision, tier, schema, rows, err);
    batch_free(&merged);
    return result;
}

/* NEVER if there is none. */
static int64_t first_time_from(const struct batch *rows, int64_t from)
{
    int64_t first = NEVER;
    for (size_t row = 0; row < rows->rows; row++)
        if (batch_cell(rows, 0, row).integer >= from)
            first = MIN(first, batch_cell(rows, 0, row).integer);
    return first;
}

static int write_slice(struct upkeep_job *job, const struct rewrite *rewrite,
                       const struct schema *schema, const struct batch *rows, struct error *err)
{
    if (!rewrite->window)
        return write_piece(job, rewrite->tier, schema, rows, err);
    int result = 0;
    int64_t from = INT64_MIN;
    for (int count = 1; result == 0 && (from = first_time_from(rows, from)) != NEVER; count++) {
        int64_t until =
            count < PIECES_MAX ? clock_floor(from, rewrite->window) + rewrite->window : NEVER;
        struct batch piece = {0};
        sweep_append_within(&piece, rows, from, until);
        result = write_piece(job, rewrite->tier, schema, &piece, err);
        batch_free(&piece);
        from = until;
    }
    return result;
}

static int copy_rows(struct upkeep_job *job, const struct rewrite *rewrite,
                     const struct lake_snapshot *source, struct error *err)
{
    struct sweep sweep = {.reader = &job->revision.workshop->reader,
                          .source = source,
                          .from = rewrite->from,
                          .until = rewrite->until,
                          .weight = MERGE_WEIGHT};
    int result = 0;
    while (result == 0 && (result = sweep_next(&sweep, err)) > 0)
        result = upkeep_check_wanted(job, err) < 0
                     ? -1
                     : write_slice(job, rewrite, source->schema, &sweep.rows, err);
    sweep_free(&sweep);
    return result;
}

static int copy_newest(struct upkeep_job *job, const struct rewrite *rewrite,
                       const struct lake_snapshot *source, struct error *err)
{
    struct batch all;
    struct batch kept = {0};
    int result = newest_gather(&job->revision.workshop->reader, source, NULL, &all, err);
    sweep_append_within(&kept, &all, rewrite->from, rewrite->until);
    if (result == 0)
        result = write_piece(job, TIER_LATEST, source->schema, &kept, err);
    batch_free(&all);
    batch_free(&kept);
    return result;
}

int rewrite_files(struct upkeep_job *job, const struct rewrite *rewrite, struct error *err)
{
    struct revision *revision = &job->revision;
    revision_cover(revision, rewrite->files);
    file_set_add_all(&revision->removed[rewrite->tier], rewrite->files);
    struct rollup_layout layout = {0};
    if (tier_is_rollup(rewrite->tier))
        rollup_layout_make(&layout, job->schema, job->recipe);
    struct lake_snapshot source = rewrite_source(job, rewrite->tier, rewrite->files,
                                                 layout.schema ? layout.schema : job->schema);
    int result = rewrite->tier == TIER_LATEST ? copy_newest(job, rewrite, &source, err)
                                              : copy_rows(job, rewrite, &source, err);
    free(source.folder);
    rollup_layout_free(&layout);
    return result;
}

int rewrite_trim(struct upkeep_job *job, const struct rewrite *rewrite, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < rewrite->files->count; i++) {
        struct lake_file *file = rewrite->files->files[i];
        struct rewrite one = *rewrite;
        one.files = &(struct file_set){&file, 1, 0};
        if (file->newest < rewrite->from || file->oldest >= rewrite->until)
            file_set_add(&job->revision.removed[rewrite->tier], file);
        else if (file->oldest < rewrite->from || file->newest >= rewrite->until)
            result = rewrite_files(job, &one, err);
    }
    return result;
}
