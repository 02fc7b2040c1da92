/* Taking snapshots of tables. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "lake/internal.h"

#define ROLLUP_PATIENCE (20 * SECOND)

static void add_files(struct lake_snapshot *snapshot, const struct file_set *set, log_position from)
{
    snapshot->files = memory_new(set->count, sizeof(struct lake_file *));
    for (size_t i = 0; i < set->count; i++)
        if (from == LOG_START || set->files[i]->log_end > from)
            snapshot->files[snapshot->file_count++] = lake_file_retain(set->files[i]);
}

static void add_chunks(struct lake_snapshot *snapshot, const struct tail *tail, log_position from)
{
    size_t first = tail->count;
    while (first > 0 && tail->chunks[first - 1]->log_end > from)
        first--;
    for (size_t i = first; i < tail->count; i++)
        snapshot->chunks[snapshot->chunk_count++] = lake_chunk_retain(tail->chunks[i]);
}

void lake_table_snapshot_locked(const struct lake_table *table, enum tier tier, log_position from,
                                struct lake_snapshot *out)
{
    *out = (struct lake_snapshot){
        .name = tier_is_rollup(tier) ? memory_printf("%s_%s", table->name, tier_names[tier])
                                     : memory_copy_text(table->name),
        .folder = folder_name(table, tier),
        .tier = tier,
        .recipe = recipe_retain(table->recipe),
        .is_stale = table->staleness != STALE_NOTHING && tier != TIER_RAW,
        .schema = schema_retain(table->schema),
        .chunks = memory_new(table->sealed.count + table->open.count, sizeof(struct lake_chunk *)),
    };
    const struct tail *last = table->open.count > 0 ? &table->open : &table->sealed;
    out->end = MAX(table->stored_end, last->end);
    add_files(out, &table->tiers[tier], from);
    add_chunks(out, &table->sealed, from);
    add_chunks(out, &table->open, from);
}

void lake_table_snapshot(struct lake_table *table, enum tier tier, struct lake_snapshot *out)
{
    pthread_mutex_lock(&table->lake->lock);
    lake_table_snapshot_locked(table, tier, LOG_START, out);
    pthread_mutex_unlock(&table->lake->lock);
}

/* While TIER_LATEST is stale, it holds only for the readings that have been removed. */
int lake_table_read_latest(struct lake_table *table, struct readback readback, struct error *err)
{
    struct lake *lake = table->lake;
    struct lake_snapshot latest;
    struct lake_snapshot readings = {0};
    struct buffer where = {0};
    pthread_mutex_lock(&lake->lock);
    lake_table_snapshot_locked(table, TIER_LATEST, LOG_START, &latest);
    if (table->staleness == STALE_ALL) {
        lake_table_snapshot_locked(table, TIER_RAW, LOG_START, &readings);
        buffer_printf(&where, "c%d < ", READING_TS);
        lake_write_time(&where, MAX(table->horizon.readings, TIMESTAMP_MIN));
    }
    pthread_mutex_unlock(&lake->lock);
    int result = lake_read_back(&lake->reader, &readings, &readback, err);
    readback.where = buffer_text(&where);
    if (lake_read_all(&lake->reader, &latest, &readback, err) < 0)
        result = -1;
    buffer_free(&where);
    lake_snapshot_free(&readings);
    lake_snapshot_free(&latest);
    return result;
}

static bool take(struct lake *lake, const char *name, uint64_t stream, enum tier tier,
                 log_position from, struct lake_snapshot *out)
{
    pthread_mutex_lock(&lake->lock);
    const struct lake_table *table = lake_table_find(lake, name, stream);
    bool found = table && (tier == TIER_RAW || table->recipe);
    if (found)
        lake_table_snapshot_locked(table, tier, from, out);
    pthread_mutex_unlock(&lake->lock);
    return found;
}

bool lake_snapshot(struct lake *lake, const char *name, uint64_t stream, struct lake_snapshot *out)
{
    return take(lake, name, stream, TIER_RAW, LOG_START, out);
}

bool lake_snapshot_from(struct lake *lake, const char *name, uint64_t stream, log_position from,
                        struct lake_snapshot *out)
{
    return take(lake, name, stream, TIER_RAW, from, out);
}

bool lake_snapshot_tier(struct lake *lake, const char *name, uint64_t stream, enum tier tier,
                        struct lake_snapshot *out)
{
    return take(lake, name, stream, tier, LOG_START, out);
}

bool lake_has_schema(struct lake *lake, const char *name, uint64_t stream,
                     const struct schema *schema)
{
    pthread_mutex_lock(&lake->lock);
    const struct lake_table *table = lake_table_find(lake, name, stream);
    bool is_same = schema == (table && table->recipe ? table->schema : NULL);
    pthread_mutex_unlock(&lake->lock);
    return is_same;
}

int lake_wait_for_rollups(struct lake *lake, const char *name, uint64_t stream, struct error *err)
{
    int64_t deadline = clock_steady() + ROLLUP_PATIENCE;
    int result = 0;
    pthread_mutex_lock(&lake->lock);
    for (const struct lake_table *table; result == 0 &&
                                         (table = lake_table_find(lake, name, stream)) &&
                                         table->staleness != STALE_NOTHING;) {
        if (table->upkeep_fails)
            result = error_set(
                err, ERROR_IO,
                "the rollups of \"%s\" cannot be made again: the hub's own output says why", name);
        else if (!thread_wait_until(&lake->upkeep_changed, &lake->lock, deadline))
            result = error_set(
                err, ERROR_BUSY,
                "the rollups of \"%s\" are being made again, after a change: try again soon", name);
    }
    pthread_mutex_unlock(&lake->lock);
    return result;
}
