#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "lake/checkpoint.h"
#include "lake/internal.h"
#include "lake/upkeep/job.h"
#include "lake/upkeep/merge.h"

#define RETRY_INTERVAL MINUTE
/* How often a dropped file that is still being read is looked at again. */
#define RETIRED_INTERVAL (250 * MILLISECOND)
/* How often a job that waits for the store is looked at again. */
#define STORE_INTERVAL (5 * SECOND)
/* The wall clock can jump, so a wait for it is never longer. */
#define WALL_WAIT_MAX (10 * MINUTE)
/* A file is rewritten without its old rows once they are overdue by this share of `keep`, or by a
 * day. */
#define SLACK_DIVISOR 8
/* Merging leaves this much of the disk to the log. */
#define ROOM_NEEDED (4 * MERGE_WEIGHT)

static void open_job(struct upkeep_job *job, struct lake_table *table, struct workshop *workshop)
{
    struct lake *lake = table->lake;
    *job = (struct upkeep_job){.revision = revision_begin(table, workshop, REVISION_MERGE)};
    pthread_mutex_lock(&lake->lock);
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_add_all(&job->tiers[tier], &table->tiers[tier]);
    job->schema = schema_retain(table->schema);
    job->recipe = recipe_retain(table->recipe);
    job->described = memory_copy_text(table->described ? table->described : "");
    job->horizon = table->horizon;
    job->is_stale = table->staleness != STALE_NOTHING;
    pthread_mutex_unlock(&lake->lock);
}

static void close_job(struct upkeep_job *job)
{
    revision_end(&job->revision);
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_clear(&job->tiers[tier]);
    schema_release(job->schema);
    recipe_release(job->recipe);
    free(job->described);
}

int upkeep_check_wanted(const struct upkeep_job *job, struct error *err)
{
    const struct lake_table *table = job->revision.table;
    pthread_mutex_lock(&table->lake->lock);
    bool is_wanted =
        !table->lake->stopping && table->upkeep_bars == 0 && table->recipe == job->recipe;
    pthread_mutex_unlock(&table->lake->lock);
    return is_wanted ? 0 : error_set(err, ERROR_BUSY, "the job was called off");
}

static int commit(struct upkeep_job *job, struct error *err)
{
    struct lake_table *table = job->revision.table;
    pthread_mutex_lock(&table->lake->flush_lock);
    bool done = upkeep_check_wanted(job, err) == 0 &&
                revision_commit(&job->revision, 1, err) == 0 && revision_publish(table, err) == 0;
    pthread_mutex_unlock(&table->lake->flush_lock);
    return done ? 1 : -1;
}

/* Each of the three kinds of job returns 1 once it is done, 0 if it is not due, or -1. */

static int rebuild(struct upkeep_job *job, struct error *err)
{
    if (!job->is_stale)
        return 0;
    job->revision.kind = REVISION_REBUILD;
    return rebuild_rollups(job, err) < 0 ? -1 : commit(job, err);
}

/* Files that are wholly too old, which go even on a full disk; or else one that is partly so. */
static struct file_set choose_expired(const struct file_set *files, int64_t cutoff, int64_t keep,
                                      int64_t *wait)
{
    struct file_set expired = {0};
    struct lake_file *overdue = NULL;
    int64_t slack = MIN(keep / SLACK_DIVISOR, DAY);
    for (size_t i = 0; i < files->count; i++) {
        struct lake_file *file = files->files[i];
        if (file->newest < cutoff)
            file_set_add(&expired, file);
        else if (file->oldest + slack < cutoff)
            overdue = file;
        else
            *wait = MIN(*wait, MIN(file->newest, file->oldest + slack) + 1 - cutoff);
    }
    if (expired.count == 0 && overdue)
        file_set_add(&expired, overdue);
    return expired;
}

static int expire(struct upkeep_job *job, enum tier tier, struct upkeep_time now, int64_t *due,
                  struct error *err)
{
    int64_t cutoff = recipe_cutoff(job->recipe, tier, now.wall);
    if (cutoff == INT64_MIN || job->tiers[tier].count == 0)
        return 0;
    int64_t wait = WALL_WAIT_MAX;
    struct file_set expired =
        choose_expired(&job->tiers[tier], cutoff, job->recipe->keep[tier], &wait);
    *due = MIN(*due, now.steady + wait);
    if (expired.count == 0)
        return 0;
    job->revision.kind = REVISION_EXPIRE;
    for (size_t i = 0; tier == TIER_RAW && i < expired.count; i++)
        job->revision.horizon.readings =
            MAX(job->revision.horizon.readings, MIN(expired.files[i]->newest + 1, cutoff));
    int result = rewrite_trim(job, &(struct rewrite){tier, &expired, cutoff, NEVER, 0}, err);
    file_set_clear(&expired);
    return result < 0 ? -1 : commit(job, err);
}

static int check_room(const struct lake *lake, struct error *err)
{
    int64_t room = fs_available(lake->options.fs, lake->options.directory, err);
    if (room >= 0 && room < ROOM_NEEDED)
        return error_set(err, ERROR_FULL, "the disk is too full for files to be merged");
    return room < 0 ? -1 : 0;
}

static int merge(struct upkeep_job *job, enum tier tier, struct upkeep_time now, int64_t *due,
                 struct error *err)
{
    struct merge_limits limits = {
        .keep = job->recipe->keep[tier],
        .span = tier == TIER_RAW ? job->revision.table->lake->options.merge_span : 0};
    struct merge chosen = merge_choose(&job->tiers[tier], tier, limits, now.steady);
    *due = MIN(*due, chosen.due);
    if (chosen.files.count == 0)
        return 0;
    /* The old files would stay on the disk beside the new, until both had been shipped. */
    if (mirror_is_cut_off(job->revision.table->lake->mirror)) {
        *due = MIN(*due, now.steady + STORE_INTERVAL);
        file_set_clear(&chosen.files);
        return 0;
    }
    struct rewrite rewrite = {tier, &chosen.files, INT64_MIN, NEVER, chosen.window};
    int result =
        check_room(job->revision.table->lake, err) < 0 ? -1 : rewrite_files(job, &rewrite, err);
    /* Files with different columns can weigh far more together than apart. */
    const struct file_set *made = &job->revision.added[tier];
    for (size_t i = 0; !chosen.window && made->count >= chosen.files.count && i < made->count; i++)
        made->files[i]->is_settled = true;
    file_set_clear(&chosen.files);
    return result < 0 ? -1 : commit(job, err);
}

/* Returns whether any remain. */
static bool remove_retired(struct lake_table *table)
{
    bool remain = false;
    for (enum tier tier = 0; tier < TIERS; tier++) {
        struct file_set *retired = &table->retired[tier];
        struct file_set unused = {0};
        pthread_mutex_lock(&table->lake->lock);
        for (size_t i = 0; i < retired->count; i++)
            if (retired->files[i]->references == 1)
                file_set_add(&unused, retired->files[i]);
        file_set_remove_all(retired, &unused);
        remain |= retired->count > 0;
        pthread_mutex_unlock(&table->lake->lock);
        for (size_t i = 0; i < unused.count; i++)
            folder_remove_file(table, tier, unused.files[i]);
        file_set_clear(&unused);
    }
    return remain;
}

/* After a rebuild has failed: old readings may be the damaged ones, or what fills the disk. Returns
 * whether any have gone. */
static bool make_way(struct upkeep_job *job, struct upkeep_time now)
{
    revision_end(&job->revision);
    job->revision = revision_begin(job->revision.table, job->revision.workshop, REVISION_EXPIRE);
    return expire(job, TIER_RAW, now, &(int64_t){NEVER}, &(struct error){0}) > 0;
}

int upkeep_tend(struct lake_table *table, struct workshop *workshop, struct upkeep_time now,
                int64_t *due, struct error *err)
{
    struct upkeep_job job;
    open_job(&job, table, workshop);
    *due = NEVER;
    workshop->reader.is_cut_off = false;
    /* Readings are summarised before they go. */
    int result = rebuild(&job, err);
    if (result < 0 && err->code != ERROR_BUSY && !workshop->reader.is_cut_off &&
        make_way(&job, now))
        result = 1;
    for (enum tier tier = 0; result == 0 && tier < TIERS; tier++)
        result = expire(&job, tier, now, due, err);
    /* The smallest tiers first, so that they do not wait for a long backlog of the others. */
    for (enum tier tier = TIERS; result == 0 && tier-- > 0;)
        result = merge(&job, tier, now, due, err);
    close_job(&job);
    int64_t pause = workshop->reader.is_cut_off ? STORE_INTERVAL : RETRY_INTERVAL;
    if (result != 0)
        *due = now.steady + (result < 0 && err->code != ERROR_BUSY ? pause : 0);
    if (remove_retired(table) && result >= 0)
        *due = MIN(*due, now.steady + RETIRED_INTERVAL);
    /* Neither a backlog of jobs nor their failure holds up checkpoints, nor the other way round. */
    bool failed = result < 0 && err->code != ERROR_BUSY;
    if (checkpoint_tend(table, failed ? &(struct error){0} : err) < 0) {
        *due = MIN(*due, now.steady + RETRY_INTERVAL);
        failed = true;
    }
    return failed ? -1 : 0;
}

/* The table that is due first. With the lock. */
static struct lake_table *choose_table(const struct lake *lake)
{
    struct lake_table *first = NULL;
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table))
        if (table->recipe && table->upkeep_bars == 0 &&
            (!first || table->upkeep_due < first->upkeep_due))
            first = table;
    return first;
}

/* With the lock, though it lets go of it while it works. */
static void tend(struct lake_table *table, struct workshop *workshop)
{
    struct lake *lake = table->lake;
    struct error err;
    int64_t due = NEVER;
    bool has_failed = table->upkeep_fails;
    lake->tended = table;
    table->upkeep_due = NEVER;
    pthread_mutex_unlock(&lake->lock);
    struct upkeep_time now = {clock_now(), clock_steady()};
    int result = upkeep_tend(table, workshop, now, &due, &err);
    if (result < 0 && !has_failed)
        report(REPORT_ERROR, "the upkeep of the table \"%s\" fails: %s", table->name, err.message);
    pthread_mutex_lock(&lake->lock);
    table->upkeep_fails = result < 0;
    table->upkeep_due = MIN(table->upkeep_due, due);
    lake->tended = NULL;
    pthread_cond_broadcast(&lake->upkeep_changed);
}

void *upkeep_run(void *argument)
{
    struct lake *lake = argument;
    struct workshop workshop = {.reader.directory = lake->options.directory};
    pthread_mutex_lock(&lake->lock);
    while (!lake->stopping) {
        struct lake_table *table = choose_table(lake);
        int64_t due = table ? table->upkeep_due : NEVER;
        if (table && due <= clock_steady()) {
            tend(table, &workshop);
        } else if (workshop.writer && due > clock_steady() + SECOND) {
            pthread_mutex_unlock(&lake->lock);
            workshop_close(&workshop);
            pthread_mutex_lock(&lake->lock);
        } else {
            thread_wait_until(&lake->upkeep_changed, &lake->lock, due);
        }
    }
    pthread_mutex_unlock(&lake->lock);
    workshop_close(&workshop);
    return NULL;
}

void upkeep_wake(struct lake_table *table)
{
    table->upkeep_due = MIN(table->upkeep_due, clock_steady());
    pthread_cond_broadcast(&table->lake->upkeep_changed);
}

void upkeep_bar(struct lake_table *table)
{
    struct lake *lake = table->lake;
    pthread_mutex_lock(&lake->lock);
    table->upkeep_bars++;
    while (lake->tended == table)
        pthread_cond_wait(&lake->upkeep_changed, &lake->lock);
    pthread_mutex_unlock(&lake->lock);
}

void upkeep_allow(struct lake_table *table)
{
    table->upkeep_bars--;
    upkeep_wake(table);
}
