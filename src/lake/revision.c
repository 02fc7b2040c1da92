#include "lake/revision.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "lake/internal.h"
#include "lake/upkeep/upkeep.h"

#include <inttypes.h>

/* A query of one device reads a whole row group of each column, and rollups have many columns. */
static const size_t group_rows[TIERS] = {
    [TIER_MINUTE] = 16384, [TIER_HOUR] = 8192, [TIER_DAY] = 2048};

void workshop_close(struct workshop *workshop)
{
    lake_reader_close(&workshop->reader);
    parquet_writer_close(workshop->writer);
    workshop->writer = NULL;
}

void horizon_find_seams(struct horizon horizon, const struct zone *zone, int64_t seams[TIERS])
{
    for (enum tier tier = 0; tier < TIERS; tier++)
        seams[tier] = horizon.readings;
    if (horizon.readings == INT64_MIN)
        return;
    for (enum tier tier = TIER_MINUTE; tier <= TIER_HOUR; tier++)
        seams[tier] = bucket_start_from(tier, NULL, horizon.readings);
    seams[TIER_DAY] = bucket_start_from(TIER_DAY, zone, MAX(horizon.readings, horizon.days));
}

struct revision revision_begin(struct lake_table *table, struct workshop *workshop,
                               enum revision_kind kind)
{
    return (struct revision){
        .table = table, .workshop = workshop, .kind = kind, .horizon = HORIZON_OPEN};
}

void revision_end(struct revision *revision)
{
    for (enum tier tier = 0; tier < TIERS; tier++) {
        for (size_t i = 0; !revision->may_be_listed && i < revision->added[tier].count; i++)
            folder_remove_file(revision->table, tier, revision->added[tier].files[i]);
        file_set_clear(&revision->added[tier]);
        file_set_clear(&revision->removed[tier]);
    }
}

void revision_cover(struct revision *revision, const struct file_set *files)
{
    revision->log_start = UINT64_MAX;
    revision->log_end = LOG_START;
    for (size_t i = 0; i < files->count; i++) {
        revision->log_start = MIN(revision->log_start, files->files[i]->log_start);
        revision->log_end = MAX(revision->log_end, files->files[i]->log_end);
    }
}

/* A flush that is tried again gives the same rows the same names, because a listing that seemed to
 * fail may yet be on disk. */
static struct lake_file *name_file(const struct revision *revision, enum tier tier)
{
    const char *word = tier == TIER_RAW ? "part" : tier_names[tier];
    if (revision->kind != REVISION_APPEND) {
        uint64_t number = 0;
        random_fill(&number, sizeof number);
        return lake_file_new(PATH_FORMAT("%s-%016" PRIx64 ".parquet", word, number));
    }
    struct buffer name = {0};
    buffer_printf(&name, "%s-%010" PRId64, word, revision->table->versions);
    mirror_stamp(revision->table->lake->mirror, revision->table, &name);
    if (revision->added[tier].count > 0)
        buffer_printf(&name, "-%zu", revision->added[tier].count + 1);
    buffer_append_text(&name, ".parquet");
    struct lake_file *file = lake_file_new(buffer_text(&name));
    buffer_free(&name);
    return file;
}

static void describe_file(const struct revision *revision, enum tier tier, struct lake_file *file)
{
    const struct bounds *positions = lake_file_bounds(file, "_position");
    file->log_start = revision->log_start;
    file->log_end = revision->log_end;
    if (positions && revision->kind != REVISION_APPEND) {
        file->log_start = (log_position)positions->minimum.cell.integer;
        file->log_end = LOG_AFTER((log_position)positions->maximum.cell.integer);
    }
    file->written_at = clock_steady();
    /* A row's values are only part of its bucket's, so their bounds rule nothing out. */
    if (tier_is_rollup(tier))
        lake_file_drop_bounds(file, BUCKET_DEVICE + 1);
}

int revision_write(struct revision *revision, enum tier tier, const struct schema *schema,
                   const struct ordered_rows *rows, struct error *err)
{
    if (rows->count == 0)
        return 0;
    struct workshop *workshop = revision->workshop;
    if (!workshop->writer)
        workshop->writer = parquet_writer_open(revision->table->lake->options.fs, err);
    if (!workshop->writer || folder_make(revision->table, tier, err) < 0)
        return -1;
    char directory[PATH_MAX];
    struct lake_file *file = name_file(revision, tier);
    int result = parquet_write(
        workshop->writer, folder_path(revision->table, tier, directory),
        &(struct parquet_content){schema, rows, group_rows[tier], tier == TIER_RAW}, file, err);
    if (result == 0) {
        describe_file(revision, tier, file);
        file_set_add(&revision->added[tier], file);
    }
    lake_file_release(file);
    return result;
}

int revision_sort_and_write(struct revision *revision, enum tier tier, const struct schema *schema,
                            const struct batch *rows, struct error *err)
{
    struct ordered_rows sorted = order_as_given(&rows, 1);
    if (schema->holds_readings || tier_is_rollup(tier))
        order_sort(&sorted, schema->holds_readings);
    int result = revision_write(revision, tier, schema, &sorted, err);
    order_free(&sorted);
    return result;
}

int revision_publish(struct lake_table *table, struct error *err)
{
    char directory[PATH_MAX];
    if (table->unpublished &&
        delta_publish(table->lake->options.fs, folder_path(table, TIER_RAW, directory),
                      table->versions - 1, table->unpublished, err) < 0)
        return -1;
    free(table->unpublished);
    table->unpublished = NULL;
    if (table->is_unposted)
        mirror_post(table->lake->mirror, table);
    table->is_unposted = false;
    return 0;
}

/* NULL if the Delta table does not change. */
static char *delta_text(const struct revision *revision, const struct schema *schema)
{
    static const char *const operations[] = {[REVISION_APPEND] = "WRITE",
                                             [REVISION_MERGE] = "OPTIMIZE",
                                             [REVISION_EXPIRE] = "DELETE",
                                             [REVISION_REPLACE] = "UPDATE",
                                             [REVISION_ERASE] = "DELETE"};
    const struct lake_table *table = revision->table;
    if (revision->added[TIER_RAW].count + revision->removed[TIER_RAW].count == 0)
        return NULL;
    return delta_commit_text(&(struct delta_commit){
        .version = table->versions,
        .time = clock_now(),
        .table = table->name,
        .id = table->delta_id,
        .operation = operations[revision->kind],
        .changes_data = revision->kind != REVISION_MERGE,
        .schema = schema,
        .schema_changed = !schema_equal(schema, table->committed_schema),
        .added = &revision->added[TIER_RAW],
        .removed = &revision->removed[TIER_RAW],
    });
}

static struct listing_commit prepare(const struct revision *revision)
{
    struct lake_table *table = revision->table;
    struct listing_commit commit = {.revision = revision};
    pthread_mutex_lock(&table->lake->lock);
    commit.schema = schema_retain(table->schema);
    pthread_mutex_unlock(&table->lake->lock);
    commit.delta_text = delta_text(revision, commit.schema);
    commit.stored_end = revision->kind == REVISION_APPEND ? revision->log_end : table->stored_end;
    commit.horizon = (struct horizon){MAX(table->horizon.readings, revision->horizon.readings),
                                      MAX(table->horizon.days, revision->horizon.days)};
    commit.staleness = revision->kind == REVISION_REBUILD ? STALE_NOTHING : table->staleness;
    if (revision->kind == REVISION_REPLACE && commit.schema->holds_readings)
        commit.staleness = STALE_ALL;
    commit.described = commit.staleness != STALE_NOTHING && table->described
                           ? memory_copy_text(table->described)
                           : recipe_describe(table->recipe, commit.schema);
    return commit;
}

/* With both locks. */
static void move_files(const struct revision *revision)
{
    struct lake_table *table = revision->table;
    for (enum tier tier = 0; tier < TIERS; tier++) {
        mirror_track(table->lake->mirror, table, tier, &revision->added[tier]);
        file_set_remove_all(&table->tiers[tier], &revision->removed[tier]);
        file_set_add_all(&table->retired[tier], &revision->removed[tier]);
        file_set_add_all(&table->tiers[tier], &revision->added[tier]);
    }
    table->lake->status.files_written += revision->added[TIER_RAW].count;
}

/* Takes the commit's texts. */
static void adopt(struct listing_commit *commit)
{
    struct lake_table *table = commit->revision->table;
    struct lake *lake = table->lake;
    if (commit->delta_text) {
        table->versions++;
        table->unpublished = commit->delta_text;
        schema_release(table->committed_schema);
        table->committed_schema = schema_retain(commit->schema);
    }
    table->is_unposted = true;
    struct tail written = {0};
    pthread_mutex_lock(&lake->lock);
    free(table->described);
    table->described = commit->described;
    commit->delta_text = commit->described = NULL;
    move_files(commit->revision);
    if (commit->revision->kind == REVISION_APPEND) {
        written = table->sealed;
        table->sealed = (struct tail){0};
    }
    table->stored_end = commit->stored_end;
    table->horizon = commit->horizon;
    table->staleness = commit->staleness;
    table->upkeep_fails &= commit->revision->kind != REVISION_REPLACE;
    upkeep_wake(table);
    lake->status.high = MAX(lake->status.high, table->stored_end);
    lake->status.tail_bytes -= written.bytes;
    pthread_cond_broadcast(&lake->room);
    pthread_cond_signal(&lake->work);
    pthread_mutex_unlock(&lake->lock);
    tail_clear(&written);
}

int revision_commit(struct revision *revisions, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (revision_publish(revisions[i].table, err) < 0)
            return -1;
    struct listing_commit *commits = memory_new(count, sizeof *commits);
    for (size_t i = 0; i < count; i++) {
        commits[i] = prepare(&revisions[i]);
        revisions[i].may_be_listed = true;
    }
    int result = listing_commit(revisions->table->lake, commits, count, err);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            adopt(&commits[i]);
        schema_release(commits[i].schema);
        free(commits[i].delta_text);
        free(commits[i].described);
    }
    free(commits);
    return result;
}
