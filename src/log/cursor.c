#include "base/memory.h"
#include "log/walk.h"

/* A batch takes no further block once it has this many records. */
#define BATCH_RECORDS 16384

struct log_cursor {
    struct walk walk;
    log_position returned; /* the end of the last batch */
    bool interrupted;      /* under the log's lock */

    struct log_record *records;
    size_t count, capacity;
    size_t bytes;
};

struct log_cursor *log_cursor_open(struct log *log, log_position from)
{
    struct log_cursor *cursor = memory_new(1, sizeof *cursor);
    cursor->walk.log = log;
    cursor->walk.next = cursor->returned = from;
    return cursor;
}

void log_cursor_close(struct log_cursor *cursor)
{
    if (!cursor)
        return;
    walk_leave(&cursor->walk);
    free(cursor->records);
    free(cursor);
}

static void read_block(struct log_cursor *cursor, const struct block *block)
{
    cursor->records = memory_grow(cursor->records, &cursor->capacity,
                                  cursor->count + block->header.count, sizeof *cursor->records);
    struct reader reader = {.rest = block->records};
    for (log_position position = block->header.first; position < block_end(block); position++) {
        struct log_record *record = &cursor->records[cursor->count];
        if (!log_record_decode(&reader, record))
            break;
        if (position < cursor->walk.next)
            continue;
        record->position = cursor->walk.next++;
        cursor->count++;
    }
    cursor->bytes += block->records.length;
}

/* The batch points into the scanner's window, which another read of the file would move. */
static bool takes_more(const struct log_cursor *cursor)
{
    return cursor->count == 0 ||
           (cursor->count < BATCH_RECORDS && scanner_has_buffered_block(&cursor->walk.scanner));
}

static int read_span(struct log_cursor *cursor, const struct span *span, struct error *err)
{
    struct walk *walk = &cursor->walk;
    int result = walk_enter(walk, span, err);
    if (result == 0)
        walk->next = MAX(walk->next, span->end);
    while (result > 0 && walk->next < span->end && takes_more(cursor)) {
        struct block block;
        result = walk_step(walk, span, &block, err);
        if (result > 0 && block.sound)
            read_block(cursor, &block);
    }
    return result;
}

int log_cursor_next(struct log_cursor *cursor, struct log_batch *batch, struct error *err)
{
    struct walk *walk = &cursor->walk;
    struct span span;
    cursor->count = cursor->bytes = 0;
    if (log_locate(walk->log, &walk->next, &span) && read_span(cursor, &span, err) < 0)
        return -1;
    *batch = (struct log_batch){cursor->records, cursor->count, walk->next, cursor->bytes};
    bool moved = walk->next > cursor->returned;
    cursor->returned = walk->next;
    return moved;
}

void log_cursor_wait(struct log_cursor *cursor)
{
    struct log *log = cursor->walk.log;
    pthread_mutex_lock(&log->lock);
    while (!cursor->interrupted && cursor->walk.next >= log->status.synced)
        pthread_cond_wait(&log->progress, &log->lock);
    cursor->interrupted = false;
    pthread_mutex_unlock(&log->lock);
}

void log_cursor_interrupt(struct log_cursor *cursor)
{
    pthread_mutex_lock(&cursor->walk.log->lock);
    cursor->interrupted = true;
    pthread_cond_broadcast(&cursor->walk.log->progress);
    pthread_mutex_unlock(&cursor->walk.log->lock);
}
