/* Appending to a table's tail. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "lake/internal.h"

/* A chunk takes no more once it is this large, so that growing one never copies much. */
#define CHUNK_BYTES (512 * KIB)
/* Tails may hold this many files' worth before the feeder has to wait. */
#define TAIL_LIMIT_FILES 3
#define COUNTER_BYTES_MAX (64 * MIB)

const struct schema *lake_table_schema(const struct lake_table *table)
{
    return (table->original ? table->original : table)->schema;
}

log_position lake_table_stored_end(const struct lake_table *table)
{
    return table->stored_end_when_defined;
}

void lake_table_add_column(struct lake_table *table, const char *name, enum column_type type,
                           const char *source)
{
    table = table->original ? table->original : table;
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

static int read_latest(void *table, struct readback readback, struct error *err)
{
    return lake_table_read_latest(table, readback, err);
}

static void snapshot_readings(void *context, struct lake_snapshot *readings, int64_t *whole_from)
{
    const struct lake_table *table = context;
    pthread_mutex_lock(&table->lake->lock);
    lake_table_snapshot_locked(table, TIER_RAW, LOG_START, readings);
    *whole_from = table->horizon.readings;
    pthread_mutex_unlock(&table->lake->lock);
}

static void forget_counters(struct lake *lake)
{
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table)) {
        counters_forget(&table->counters);
        table->counters.are_too_many = true;
    }
    lake->counter_bytes = 0;
}

static void find_rises(struct lake_table *table, const struct batch *batch, struct batch *rises,
                       struct batch *repairs)
{
    struct lake *lake = table->lake;
    struct past past = {table->schema, &lake->reader, read_latest, snapshot_readings, table};
    struct error err;
    lake->counter_bytes -= table->counters.bytes;
    /* One unreadable file must not stop the whole hub. */
    if (rises_find(&table->counters, batch, &past, rises, repairs, &err) < 0)
        report(REPORT_ERROR, "counters' deltas may be wrong in \"%s\": %s", table->name,
               err.message);
    lake->counter_bytes += table->counters.bytes;
    if (lake->counter_bytes > COUNTER_BYTES_MAX)
        forget_counters(lake);
}

/* With the lock. */
static void count_added(struct lake_table *table, size_t bytes)
{
    struct lake *lake = table->lake;
    table->open.bytes += bytes;
    /* A draft is written by its owner, and has just been given rows in the original's columns. */
    if (table->original) {
        schema_release(table->schema);
        table->schema = schema_retain(table->original->schema);
        return;
    }
    /* The lake's thread sleeps until a tail is due, or one has grown too large. */
    if (table->open.bytes == bytes || lake->status.tail_bytes + bytes >= LAKE_FILE_BYTES)
        pthread_cond_signal(&lake->work);
    lake->status.tail_bytes += bytes;
}

void lake_append(struct lake_table *table, const struct batch *batch, log_position start,
                 log_position end)
{
    if (batch->rows == 0)
        return;
    struct batch rises = {0};
    struct batch repairs = {0};
    if (table->counters.count > 0)
        find_rises(table, batch, &rises, &repairs);
    struct tail *tail = &table->open;
    pthread_mutex_lock(&table->lake->lock);
    if (tail->count == 0)
        *tail = (struct tail){.start = start, .began = clock_steady()};
    tail->end = end;
    struct lake_chunk *chunk = chunk_to_fill(tail);
    size_t before = lake_chunk_memory(chunk);
    lake_chunk_append(chunk, batch);
    batch_append(&chunk->rises, &rises);
    batch_append(&chunk->repairs, &repairs);
    chunk->log_end = end;
    count_added(table, lake_chunk_memory(chunk) - before);
    pthread_mutex_unlock(&table->lake->lock);
    batch_free(&rises);
    batch_free(&repairs);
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
    while (in_time &&
           (lake->status.tail_bytes >= TAIL_LIMIT_FILES * LAKE_FILE_BYTES || lake->is_spoiled))
        in_time = thread_wait_until(&lake->room, &lake->lock, deadline);
    pthread_mutex_unlock(&lake->lock);
    return in_time;
}
