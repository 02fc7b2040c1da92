#include "lake/replay.h"

#include "base/clock.h"
#include "base/memory.h"
#include "lake/excerpt.h"
#include "lake/internal.h"

#include <utlist.h>

#define KEPT_BYTES_MAX (64 * MIB)
#define KEPT_EXCERPTS_MAX 4096
/* Less, because an excerpt's size is guessed before it is read. */
#define SHARED_BYTES (KEPT_BYTES_MAX / 4 * 3)
#define EXCERPT_BYTES_MAX (16 * MIB)
/* An excerpt that has not been used for this long is taken to have no reader. */
#define ABANDONED_AFTER (30 * SECOND)

struct lake_replay {
    struct lake_reader reader;
    struct excerpt *excerpts; /* the one that was used longest ago is first */
    size_t excerpt_count, excerpt_bytes;
    struct sequence of_chunk;
};

struct lake_replay *lake_replay_new(struct lake *lake)
{
    struct lake_replay *replay = memory_new(1, sizeof *replay);
    replay->reader.directory = lake->options.directory;
    return replay;
}

static void unlist(struct lake_replay *replay, struct excerpt *excerpt)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone item is its own `prev` */
    DL_DELETE(replay->excerpts, excerpt);
    replay->excerpt_count--;
    replay->excerpt_bytes -= excerpt_memory(excerpt);
}

/* What a fast reader leaves behind must not push out what a slow one still needs. */
static void drop_one(struct lake_replay *replay)
{
    struct excerpt *excerpt = replay->excerpts;
    while (excerpt && !excerpt->is_spent)
        excerpt = excerpt->next;
    excerpt = excerpt ? excerpt : replay->excerpts;
    unlist(replay, excerpt);
    excerpt_free(excerpt);
}

static void list_as_newest(struct lake_replay *replay, struct excerpt *excerpt)
{
    size_t bytes = excerpt_memory(excerpt);
    while (replay->excerpts && (replay->excerpt_count >= KEPT_EXCERPTS_MAX ||
                                replay->excerpt_bytes + bytes > KEPT_BYTES_MAX))
        drop_one(replay);
    excerpt->used_at = clock_steady();
    excerpt->is_spent = false;
    DL_APPEND(replay->excerpts, excerpt);
    replay->excerpt_count++;
    replay->excerpt_bytes += bytes;
}

void lake_replay_forget(struct lake_replay *replay)
{
    while (replay->excerpts)
        drop_one(replay);
    sequence_free(&replay->of_chunk);
    lake_reader_close(&replay->reader);
}

void lake_replay_free(struct lake_replay *replay)
{
    lake_replay_forget(replay);
    free(replay);
}

static struct replay_rows rows_from(const struct sequence *sequence, log_position from,
                                    log_position end)
{
    size_t low = 0;
    for (size_t high = sequence->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sequence->entries[middle].position < from)
            low = middle + 1;
        else
            high = middle;
    }
    size_t count = sequence->count - low;
    return (struct replay_rows){count > 0 ? sequence->entries + low : NULL, count, end, 0};
}

/* A schema belongs to one table. */
static void mark_spent(struct lake_replay *replay, const struct replay_request *request)
{
    for (struct excerpt *excerpt = replay->excerpts; excerpt; excerpt = excerpt->next)
        if (excerpt->end == request->from && excerpt->schema == request->table->schema)
            excerpt->is_spent = true;
}

/* How large a new excerpt may be. */
static size_t fair_share(const struct lake_replay *replay)
{
    int64_t recently = clock_steady() - ABANDONED_AFTER;
    size_t readers = 1;
    for (const struct excerpt *excerpt = replay->excerpts; excerpt; excerpt = excerpt->next)
        readers += !excerpt->is_spent && excerpt->used_at > recently;
    return MIN(SHARED_BYTES / readers, EXCERPT_BYTES_MAX);
}

static int read_files(struct lake_replay *replay, const struct replay_request *request,
                      struct replay_rows *rows, struct error *err)
{
    struct excerpt *excerpt = replay->excerpts;
    while (excerpt && !excerpt_serves(excerpt, request))
        excerpt = excerpt->next;
    bool is_new = !excerpt;
    if (is_new)
        excerpt = excerpt_read(&replay->reader, request, fair_share(replay), err);
    else
        unlist(replay, excerpt);
    if (!excerpt)
        return -1;
    list_as_newest(replay, excerpt);
    *rows = rows_from(&excerpt->sequence, request->from, excerpt->end);
    rows->cost = is_new ? excerpt->cost : 0;
    return 0;
}

static struct replay_rows read_chunk(struct lake_replay *replay, const struct lake_chunk *chunk,
                                     log_position from)
{
    size_t first = chunk->batch.rows;
    while (first > 0 && reading_position(&chunk->batch, first - 1) >= from)
        first--;
    replay->of_chunk.count = 0;
    sequence_add(&replay->of_chunk, &chunk->batch, first, 0);
    sequence_sort(&replay->of_chunk);
    return rows_from(&replay->of_chunk, from, chunk->log_end);
}

static bool may_have_rows(const struct lake_file *file, const struct replay_request *request)
{
    if (file->log_end <= request->from)
        return false;
    const struct bounds *received =
        lake_file_bounds(file, request->table->schema->columns[READING_RECEIVED].name);
    return !request->since || !received || received->maximum.cell.integer >= request->since;
}

int lake_replay_next(struct lake_replay *replay, const struct replay_request *request,
                     struct replay_rows *rows, struct error *err)
{
    const struct lake_snapshot *table = request->table;
    *rows = (struct replay_rows){.end = request->to};
    mark_spent(replay, request);
    /* Once files have been merged, their ranges of the log can overlap, and are in no order. */
    log_position first = UINT64_MAX;
    for (size_t i = 0; i < table->file_count; i++)
        if (may_have_rows(table->files[i], request))
            first = MIN(first, table->files[i]->log_start);
    if (first <= request->from)
        return read_files(replay, request, rows, err);
    if (first < UINT64_MAX) {
        rows->end = first;
        return 0;
    }
    for (size_t i = 0; i < table->chunk_count; i++) {
        if (table->chunks[i]->log_end > request->from) {
            *rows = read_chunk(replay, table->chunks[i], request->from);
            break;
        }
    }
    return 0;
}
