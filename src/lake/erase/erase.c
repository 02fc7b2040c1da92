#include "lake/erase/erase.h"

#include "lake/erase/job.h"

typedef int mender(struct erase_job *job, const struct file_set files[TIERS], struct error *err);

/* Flushes the lake, and erases from the files that the job has not seen yet. */
static int catch_up(struct erase_job *job, mender *mend, struct error *err)
{
    struct file_set gained[TIERS] = {0};
    int result = lake_flush(job->table.lake, err) < 0 ? -1 : erase_job_look(job, gained, err);
    if (result == 0)
        result = job->victims ? mend(job, gained, err)
                              : erase_sift(job, TIER_RAW, &gained[TIER_RAW], NULL,
                                           &job->table.tiers[TIER_RAW], err);
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_clear(&gained[tier]);
    return result;
}

static int commit(struct erase_job *job, struct error *err)
{
    struct lake *lake = job->table.lake;
    pthread_mutex_lock(&lake->flush_lock);
    struct lake_table *table = job->revision.table = erase_job_original(job, err);
    int result = table ? revision_commit(&job->revision, 1, err) : -1;
    if (result == 0)
        lake_table_renew(table);
    job->revision.table = &job->table;
    pthread_mutex_unlock(&lake->flush_lock);
    return result;
}

/* The pause has only what came during the first catching up to deal with. Its flush also moves the
 * resume position past all that has been refined, so that a replay cannot store a duplicate of an
 * erased reading in its place. */
static int finish(struct erase_job *job, struct error *err)
{
    const struct lake_erasure *asked = job->asked;
    if (catch_up(job, mend_arrivals, err) < 0)
        return -1;
    asked->pause_feeder(asked->context);
    int result = catch_up(job, mend_arrivals, err) < 0 ? -1 : commit(job, err);
    asked->resume_feeder(asked->context);
    return result;
}

static void add_counts(struct lake_erased *done, const struct lake_erased *counts)
{
    done->readings += counts->readings;
    done->rejects += counts->rejects;
    done->buckets += counts->buckets;
    done->shared_buckets += counts->shared_buckets;
    done->deltas += counts->deltas;
    done->files += counts->files;
}

/* Files that have yet to be shipped stay on the disk, so the store comes first as well as last. */
static int purge(struct erase_job *job, struct error *err)
{
    struct mirror *mirror = job->table.lake->mirror;
    if (mirror_wait(mirror, err) < 0 || erase_purge(job, err) < 0)
        return -1;
    return mirror_purge(mirror, &job->table, err);
}

static int run(struct erase_job *job, struct lake_erased *done, struct error *err)
{
    bool is_real = !job->asked->is_rehearsal;
    if (catch_up(job, mend_table, err) < 0 ||
        (is_real && erase_job_has_changed(job) && finish(job, err) < 0))
        return -1;
    add_counts(done, &job->counts);
    done->has_expired |= job->table.horizon.readings != INT64_MIN;
    return is_real ? purge(job, err) : 0;
}

int lake_erase(struct lake *lake, const struct lake_erasure *erasure, struct lake_erased *done,
               struct error *err)
{
    if (erasure->grants && grants_device_count(erasure->grants) == 0)
        return 0;
    struct erase_job job;
    int result = erase_job_open(&job, lake, erasure, err);
    if (result > 0) {
        result = run(&job, done, err);
        erase_job_close(&job);
    }
    return result < 0 ? error_prefix(err, "cannot erase from the table \"%s\"", erasure->table) : 0;
}
