/* Writing files again without some of their rows, one file in memory at a time. */
#include "base/memory.h"
#include "lake/erase/job.h"
#include "reading/sequence.h"

struct sifting {
    struct erase_job *job;
    enum tier tier;
    const struct grants *doomed;

    /* Of the file in hand. */
    uint64_t unwanted;
    struct batch kept;
};

bool erase_covers(const struct grants *grants, const struct batch *rows, size_t row)
{
    return grant_at(grants_find(grants, batch_text(rows, READING_DEVICE, row)),
                    batch_cell(rows, READING_TS, row).integer);
}

static bool may_cover(const struct grants *grants, const struct lake_file *file)
{
    for (size_t i = 0; i < grants_device_count(grants); i++) {
        struct grant_list list = grants_device_list(grants, i);
        for (const struct grant *each = list.each; each < list.each + list.count; each++)
            if (each->from <= file->newest && each->until > file->oldest &&
                lake_file_may_hold_device(file, grants_device_name(grants, i)))
                return true;
    }
    return false;
}

static void count_doomed(void *context, const struct batch *rows)
{
    struct sifting *sifting = context;
    const struct lake_erasure *asked = sifting->job->asked;
    for (size_t row = 0; row < rows->rows; row++) {
        if (!erase_covers(sifting->doomed, rows, row))
            continue;
        sifting->unwanted++;
        if (sifting->tier == TIER_RAW && asked->note_reading)
            asked->note_reading(asked->context, reading_position(rows, row),
                                batch_cell(rows, READING_RECEIVED, row).integer);
    }
}

static void keep_undoomed(void *context, const struct batch *rows)
{
    struct sifting *sifting = context;
    for (size_t row = 0; row < rows->rows; row++)
        if (!erase_covers(sifting->doomed, rows, row))
            batch_append_row(&sifting->kept, rows, row);
}

static void keep_wanted_rejects(void *context, const struct batch *rows)
{
    struct sifting *sifting = context;
    const struct lake_erasure *asked = sifting->job->asked;
    for (size_t row = 0; row < rows->rows; row++) {
        if (asked->is_unwanted(asked->context, rows, row))
            sifting->unwanted++;
        else
            batch_append_row(&sifting->kept, rows, row);
    }
}

/* Most files have nothing to lose, which a few columns of the devices' own rows can tell. */
static int read_file(struct sifting *sifting, const struct lake_snapshot *source, struct error *err)
{
    struct erase_job *job = sifting->job;
    struct lake_reader *reader = &job->workshop.reader;
    if (!sifting->doomed)
        return lake_read_back(reader, source,
                              &(struct readback){.visit = keep_wanted_rejects, sifting}, err);
    bool *columns = lake_first_columns(source->schema, READING_POSITION + 1);
    struct readback probe = {NULL, columns, buffer_text(&job->of_devices), count_doomed, sifting};
    int result = lake_read_back(reader, source, &probe, err);
    free(columns);
    if (result < 0 || sifting->unwanted == 0 || job->asked->is_rehearsal)
        return result;
    return lake_read_back(reader, source, &(struct readback){.visit = keep_undoomed, sifting}, err);
}

static int replace_file(struct sifting *sifting, const struct lake_snapshot *source,
                        struct file_set *left, struct error *err)
{
    struct erase_job *job = sifting->job;
    struct revision *revision = &job->revision;
    job->counts.files++;
    if (sifting->tier == TIER_RAW)
        *(sifting->doomed ? &job->counts.readings : &job->counts.rejects) += sifting->unwanted;
    if (job->asked->is_rehearsal)
        return 0;
    revision_cover(revision, &(struct file_set){source->files, 1, 0});
    file_set_add(&revision->removed[sifting->tier], source->files[0]);
    if (revision_sort_and_write(revision, sifting->tier, source->schema, &sifting->kept, err) < 0)
        return -1;
    const struct file_set *added = &revision->added[sifting->tier];
    if (sifting->kept.rows > 0)
        file_set_add(left, added->files[added->count - 1]);
    return 0;
}

static int sift_file(struct sifting sifting, struct lake_file *file, struct file_set *left,
                     struct error *err)
{
    struct lake_snapshot source =
        erase_job_source(sifting.job, sifting.tier, &(struct file_set){&file, 1, 0});
    int result = erase_job_check(sifting.job, err) < 0 ? -1 : read_file(&sifting, &source, err);
    if (result == 0 && sifting.unwanted > 0)
        result = replace_file(&sifting, &source, left, err);
    else
        file_set_add(left, file);
    batch_free(&sifting.kept);
    free(source.folder);
    return result;
}

int erase_sift(struct erase_job *job, enum tier tier, const struct file_set *files,
               const struct grants *doomed, struct file_set *left, struct error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        struct lake_file *file = files->files[i];
        if (doomed && !may_cover(doomed, file))
            file_set_add(left, file);
        else if (sift_file((struct sifting){job, tier, .doomed = doomed}, file, left, err) < 0)
            return -1;
    }
    return 0;
}
