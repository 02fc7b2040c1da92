/* One table's rows: appending to its tail, and taking snapshots. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "lake/internal.h"

/* A chunk takes no more once it is this large, so that growing one never copies much. */
#define CHUNK_BYTES (512 * KIB)
/* Tails may hold this many files' worth before the feeder has to wait. */
#define TAIL_LIMIT_FILES 3

const struct schema *lake_table_schema(const struct lake_table *table)
{
    return table->schema;
}

log_position lake_table_stored_end(const struct lake_table *table)
{
    return table->stored_end_when_defined;
}

void lake_table_add_column(struct lake_table *table, const char *name, enum column_type type,
                           const char *source)
{
    struct schema *before = table->schema;
    struct schema *schema = schema_copy(before);
    schema_add(schema, name, type, source);
    pthread_mutex_lock(&table->lake->lock);
    table->schema = schema;
    pthread_mutex_unlock(&table->lake->lock);
    schema_release(before);
}

/* A chunk that a snapshot holds must not change. New references are taken only under the lock. */
static struct lake_chunk *chunk_to_fill(struct tail *tail)
{
    struct lake_chunk *last = tail->count > 0 ? tail->chunks[tail->count - 1] : NULL;
    if (last && last->references == 1 && batch_memory(&last->batch) < CHUNK_BYTES)
        return last;
    ARRAY_PUSH(tail->chunks, tail->count, tail->capacity, lake_chunk_new());
    return tail->chunks[tail->count - 1];
}

void lake_append(struct lake_table *table, const struct batch *batch, log_position start,
                 log_position end)
{
    if (batch->rows == 0)
        return;
    struct lake *lake = table->lake;
    struct tail *tail = &table->open;
    pthread_mutex_lock(&lake->lock);
    if (tail->count == 0)
        *tail = (struct tail){.start = start, .began = clock_steady()};
    tail->end = end;
    struct lake_chunk *chunk = chunk_to_fill(tail);
    size_t before = batch_memory(&chunk->batch);
    lake_chunk_append(chunk, batch);
    chunk->log_end = end;
    size_t added = batch_memory(&chunk->batch) - before;

    /* The lake's thread sleeps until the oldest tail is due, or one has grown too large. */
    if (lake->status.tail_bytes == 0 || lake->status.tail_bytes + added >= LAKE_FILE_BYTES)
        pthread_cond_signal(&lake->work);
    tail->bytes += added;
    lake->status.tail_bytes += added;
    pthread_mutex_unlock(&lake->lock);
}

void lake_advance(struct lake *lake, log_position end)
{
    pthread_mutex_lock(&lake->lock);
    lake->advanced = end;
    pthread_mutex_unlock(&lake->lock);
}

bool lake_wait_for_room(struct lake *lake, int64_t deadline)
{
    bool in_time = true;
    pthread_mutex_lock(&lake->lock);
    while (in_time && lake->status.tail_bytes >= TAIL_LIMIT_FILES * LAKE_FILE_BYTES)
        in_time = thread_wait_until(&lake->room, &lake->lock, deadline);
    pthread_mutex_unlock(&lake->lock);
    return in_time;
}

static void add_files(struct lake_snapshot *snapshot, const struct lake_table *table,
                      log_position from)
{
    size_t first = table->file_count;
    while (first > 0 && table->files[first - 1]->log_end > from)
        first--;
    snapshot->files = memory_new(table->file_count - first, sizeof(struct lake_file *));
    for (size_t i = first; i < table->file_count; i++)
        snapshot->files[snapshot->file_count++] = lake_file_retain(table->files[i]);
}

static void add_chunks(struct lake_snapshot *snapshot, const struct tail *tail, log_position from)
{
    size_t first = tail->count;
    while (first > 0 && tail->chunks[first - 1]->log_end > from)
        first--;
    for (size_t i = first; i < tail->count; i++)
        snapshot->chunks[snapshot->chunk_count++] = lake_chunk_retain(tail->chunks[i]);
}

static void take_snapshot(const struct lake_table *table, log_position from,
                          struct lake_snapshot *out)
{
    *out = (struct lake_snapshot){
        .name = memory_copy_text(table->name),
        .schema = schema_retain(table->schema),
        .chunks = memory_new(table->sealed.count + table->open.count, sizeof(struct lake_chunk *)),
    };
    add_files(out, table, from);
    add_chunks(out, &table->sealed, from);
    add_chunks(out, &table->open, from);
}

void lake_table_snapshot(struct lake_table *table, struct lake_snapshot *out)
{
    pthread_mutex_lock(&table->lake->lock);
    take_snapshot(table, LOG_START, out);
    pthread_mutex_unlock(&table->lake->lock);
}

bool lake_snapshot(struct lake *lake, const char *name, uint64_t stream, struct lake_snapshot *out)
{
    return lake_snapshot_from(lake, name, stream, LOG_START, out);
}

bool lake_snapshot_from(struct lake *lake, const char *name, uint64_t stream, log_position from,
                        struct lake_snapshot *out)
{
    pthread_mutex_lock(&lake->lock);
    const struct lake_table *table = map_find(&lake->tables, slice_of(name));
    bool found = table && table->stream == stream;
    if (found)
        take_snapshot(table, from, out);
    pthread_mutex_unlock(&lake->lock);
    return found;
}
