/* Nothing here depends on what the job has changed, so it also finishes one that was cut short. */
#include "base/clock.h"
#include "base/memory.h"
#include "lake/checkpoint.h"
#include "lake/erase/job.h"

#define READER_INTERVAL (10 * MILLISECOND)

/* With the flush lock. Lets go of the table's old files, unless a snapshot still has one. */
static bool release_retired(struct lake_table *table)
{
    bool are_unused = true;
    pthread_mutex_lock(&table->lake->lock);
    for (enum tier tier = 0; tier < TIERS; tier++)
        for (size_t i = 0; i < table->retired[tier].count; i++)
            are_unused &= table->retired[tier].files[i]->references == 1;
    for (enum tier tier = 0; are_unused && tier < TIERS; tier++)
        file_set_clear(&table->retired[tier]);
    pthread_mutex_unlock(&table->lake->lock);
    return are_unused;
}

/* With the flush lock. A draft's files are unlisted too, so it looks for a draft once it has the
 * names. */
static int remove_unlisted(struct erase_job *job, const struct lake_table *table, enum tier tier,
                           struct error *err)
{
    struct fs *fs = table->lake->options.fs;
    char directory[PATH_MAX];
    struct fs_names names;
    if (folder_find_unlisted(table, tier, &names, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    int result = erase_job_original(job, err) ? 0 : -1;
    folder_path(table, tier, directory);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = fs_remove(fs, PATH_JOIN(directory, names.names[i]), err);
    fs_names_free(&names);
    return result < 0 ? -1 : fs_sync_directory(fs, directory, err);
}

/* With the flush lock. Returns 1 once they are gone, 0 while some are being read, or -1. */
static int try_to_remove_files(struct erase_job *job, struct error *err)
{
    struct lake_table *table = erase_job_original(job, err);
    if (!table || revision_publish(table, err) < 0)
        return -1;
    /* The catalogue may yet turn out to list the files of a flush that seemed to fail. */
    if (table->sealed.count > 0)
        return error_set(err, ERROR_IO, "it cannot be written: the hub's own output says why");
    if (!release_retired(table))
        return 0;
    if (remove_unlisted(job, table, TIER_RAW, err) < 0 ||
        (job->victims && remove_unlisted(job, table, TIER_LATEST, err) < 0))
        return -1;
    return 1;
}

static int remove_files(struct erase_job *job, struct error *err)
{
    struct lake *lake = job->table.lake;
    int64_t deadline = clock_steady() + job->asked->patience;
    for (; erase_job_check(job, err) == 0; clock_sleep(READER_INTERVAL)) {
        pthread_mutex_lock(&lake->flush_lock);
        int result = try_to_remove_files(job, err);
        pthread_mutex_unlock(&lake->flush_lock);
        if (result != 0)
            return MIN(result, 0);
        if (clock_steady() >= deadline)
            return error_set(err, ERROR_BUSY,
                             "its old files are still being read by a query: try again soon");
    }
    return -1;
}

/* Returns the number of commits, all of them published, and names the files that they leave. */
static int64_t list_files(struct erase_job *job, struct map *listed, struct error *err)
{
    struct lake *lake = job->table.lake;
    pthread_mutex_lock(&lake->flush_lock);
    struct lake_table *table = erase_job_original(job, err);
    int64_t versions = table && revision_publish(table, err) == 0 ? table->versions : -1;
    for (size_t i = 0; versions > 0 && i < table->tiers[TIER_RAW].count; i++)
        map_add(listed, slice_of(table->tiers[TIER_RAW].files[i]->name), 1);
    pthread_mutex_unlock(&lake->flush_lock);
    return versions;
}

/* The lock keeps the directory from becoming that of another table of the same name. */
static int scrub_commit(struct erase_job *job, int64_t version, const struct map *listed,
                        struct error *err)
{
    struct lake *lake = job->table.lake;
    char directory[PATH_MAX];
    folder_path(&job->table, TIER_RAW, directory);
    struct buffer text = {0};
    int result = delta_read_scrubbed(lake->options.fs, directory, version, listed, &text, err);
    if (result > 0) {
        pthread_mutex_lock(&lake->flush_lock);
        result = erase_job_original(job, err) ? delta_overwrite(lake->options.fs, directory,
                                                                version, buffer_text(&text), err)
                                              : -1;
        pthread_mutex_unlock(&lake->flush_lock);
    }
    buffer_free(&text);
    return result;
}

static int scrub_commits(struct erase_job *job, int64_t versions, const struct map *listed,
                         struct error *err)
{
    char directory[PATH_MAX];
    struct delta_log log;
    folder_path(&job->table, TIER_RAW, directory);
    if (delta_list(job->table.lake->options.fs, directory, &log, err) < 0)
        return -1;
    const struct delta_versions *commits = &log.entries[DELTA_COMMIT];
    int result = 0;
    for (size_t i = 0; result == 0 && i < commits->count && commits->each[i] < versions; i++)
        result =
            erase_job_check(job, err) < 0 ? -1 : scrub_commit(job, commits->each[i], listed, err);
    delta_log_free(&log);
    return result;
}

/* This also syncs the log, in which an earlier call may have failed just after a rename. */
static int scrub_checkpoints(struct erase_job *job, struct error *err)
{
    struct lake *lake = job->table.lake;
    pthread_mutex_lock(&lake->flush_lock);
    struct lake_table *table = erase_job_original(job, err);
    int result = table ? checkpoint_purge(table, err) : -1;
    pthread_mutex_unlock(&lake->flush_lock);
    return result;
}

/* Any file that has gone may have held an erased value, as its least or its greatest. The last
 * commit, which the catalogue has too, adds none of those. */
static int scrub_statistics(struct erase_job *job, struct error *err)
{
    struct map listed = {0};
    int64_t versions = list_files(job, &listed, err);
    int result = versions > 0 ? scrub_commits(job, versions, &listed, err) : (int)versions;
    map_clear(&listed);
    return result < 0 ? -1 : scrub_checkpoints(job, err);
}

int erase_purge(struct erase_job *job, struct error *err)
{
    /* The job's own references must not be what it waits for. */
    revision_end(&job->revision);
    for (enum tier tier = 0; tier < TIERS; tier++) {
        file_set_clear(&job->seen[tier]);
        file_set_clear(&job->table.tiers[tier]);
    }
    return scrub_statistics(job, err) < 0 ? -1 : remove_files(job, err);
}
