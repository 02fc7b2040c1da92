#include "lake/checkpoint.h"

#include "base/memory.h"
#include "lake/checkpoint_file.h"
#include "lake/internal.h"

/* A checkpoint costs as much as the table has files, so a large table gets them less often. */
#define INTERVAL_MIN 10
#define FILES_PER_COMMIT 20
#define RECENT_CHECKPOINTS 2
#define COMMITS_KEPT 1000
/* A log that has never been cut must not hold up upkeep for long. */
#define REMOVALS_MAX 10000

/* A table as its last commit leaves it. */
struct state {
    struct lake_table *table;
    struct fs *fs;
    char directory[PATH_MAX];
    int64_t version;
    struct schema *schema;
    struct file_set files;
};

/* With the flush lock. Whatever the result, end with close_state. */
static int open_state(struct state *state, struct lake_table *table, struct error *err)
{
    *state = (struct state){.table = table,
                            .fs = table->lake->options.fs,
                            .version = table->versions - 1,
                            .schema = schema_retain(table->committed_schema)};
    folder_path(table, TIER_RAW, state->directory);
    file_set_add_all(&state->files, &table->tiers[TIER_RAW]);
    return revision_publish(table, err);
}

static void close_state(struct state *state)
{
    schema_release(state->schema);
    file_set_clear(&state->files);
    mirror_nudge(state->table->lake->mirror, state->table);
}

static int write_checkpoint(const struct state *state, struct error *err)
{
    struct delta_commit whole = {.version = state->version,
                                 .table = state->table->name,
                                 .id = state->table->delta_id,
                                 .schema = state->schema,
                                 .added = &state->files};
    if (checkpoint_file_write(state->fs, state->directory, &whole, err) < 0 ||
        delta_name_checkpoint(state->fs, state->directory, &whole, err) < 0)
        return -1;
    state->table->checkpointed = state->version;
    return 0;
}

/* The protocol wants a checkpoint at the oldest commit that is kept, so the log is cut only at
 * one. Returns that version. */
static int64_t choose_start(const struct state *state, const struct delta_versions *checkpoints)
{
    struct lake *lake = state->table->lake;
    pthread_mutex_lock(&lake->lock);
    int64_t latest = MIN(state->version + 1 - COMMITS_KEPT, state->table->versions_needed);
    pthread_mutex_unlock(&lake->lock);
    int64_t start = 0;
    for (size_t i = 0; i < checkpoints->count && checkpoints->each[i] <= latest; i++)
        start = checkpoints->each[i];
    return start;
}

/* The first of each COMMITS_KEPT versions is kept, for the log to be cut at in its turn. */
static bool is_milestone(const struct delta_versions *checkpoints, size_t index)
{
    return index == 0 ||
           checkpoints->each[index - 1] / COMMITS_KEPT < checkpoints->each[index] / COMMITS_KEPT;
}

static int remove_before(const struct state *state, const struct delta_log *log,
                         enum delta_entry kind, int64_t version, struct error *err)
{
    const struct delta_versions *versions = &log->entries[kind];
    for (size_t i = 0; i < MIN(versions->count, REMOVALS_MAX) && versions->each[i] < version; i++)
        if (delta_remove(state->fs, state->directory, kind, versions->each[i], err) < 0)
            return -1;
    return 0;
}

/* With `is_purge`, only the newest checkpoint keeps any statistics. */
static int thin_checkpoints(const struct state *state, const struct delta_versions *checkpoints,
                            int64_t start, bool is_purge, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i + 1 < checkpoints->count; i++) {
        int64_t version = checkpoints->each[i];
        bool is_recent = !is_purge && i + RECENT_CHECKPOINTS >= checkpoints->count;
        if (version < start || (version > start && !is_recent && !is_milestone(checkpoints, i)))
            result = delta_remove(state->fs, state->directory, DELTA_CHECKPOINT, version, err);
        else if (is_purge)
            result = checkpoint_file_strip(state->fs, state->directory, version, err);
    }
    return result;
}

static int tidy(const struct state *state, bool is_purge, struct error *err)
{
    struct delta_log log;
    if (delta_list(state->fs, state->directory, &log, err) < 0)
        return -1;
    const struct delta_versions *checkpoints = &log.entries[DELTA_CHECKPOINT];
    int64_t start = choose_start(state, checkpoints);
    /* A later commit may be being written. */
    bool failed = remove_before(state, &log, DELTA_UNFINISHED, state->version + 1, err) < 0 ||
                  remove_before(state, &log, DELTA_COMMIT, start, err) < 0 ||
                  thin_checkpoints(state, checkpoints, start, is_purge, err) < 0;
    delta_log_free(&log);
    return failed ? -1 : delta_sync(state->fs, state->directory, err);
}

static int64_t interval_of(const struct lake_table *table)
{
    pthread_mutex_lock(&table->lake->lock);
    size_t files = table->tiers[TIER_RAW].count;
    pthread_mutex_unlock(&table->lake->lock);
    return MAX(INTERVAL_MIN, (int64_t)(files / FILES_PER_COMMIT));
}

/* Returns 1 or 0, or -1. */
static int is_due(struct lake_table *table, struct error *err)
{
    char directory[PATH_MAX];
    int64_t due_if_before = table->versions - interval_of(table);
    if (table->checkpointed == 0 && due_if_before > 0 &&
        delta_last_checkpoint(table->lake->options.fs, folder_path(table, TIER_RAW, directory),
                              &table->checkpointed, err) < 0)
        return -1;
    return table->checkpointed < due_if_before;
}

int checkpoint_tend(struct lake_table *table, struct error *err)
{
    int result = is_due(table, err);
    if (result <= 0)
        return result;
    struct state state;
    pthread_mutex_lock(&table->lake->flush_lock);
    result = open_state(&state, table, err);
    pthread_mutex_unlock(&table->lake->flush_lock);
    if (result == 0)
        result = write_checkpoint(&state, err) < 0 ? -1 : tidy(&state, false, err);
    close_state(&state);
    return result < 0 ? error_prefix(err, "cannot make a checkpoint of its Delta log") : 0;
}

int checkpoint_purge(struct lake_table *table, struct error *err)
{
    if (table->versions == 0)
        return 0;
    struct state state;
    struct delta_log log = {0};
    bool failed = open_state(&state, table, err) < 0 ||
                  checkpoint_file_remove_draft(state.fs, state.directory, err) < 0 ||
                  delta_list(state.fs, state.directory, &log, err) < 0 ||
                  (log.entries[DELTA_CHECKPOINT].count > 0 && write_checkpoint(&state, err) < 0) ||
                  tidy(&state, true, err) < 0;
    delta_log_free(&log);
    close_state(&state);
    return failed ? -1 : 0;
}
