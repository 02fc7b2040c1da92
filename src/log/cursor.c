#include "base/memory.h"
#include "log/internal.h"
#include "log/scanner.h"

/* A batch takes no further block once it has this many records. */
#define BATCH_RECORDS 16384

struct log_cursor {
    struct log *log;
    log_position next;
    log_position returned; /* the end of the last batch */
    bool interrupted;      /* under the log's lock */

    log_position segment; /* the one that is open */
    struct file file;
    struct scanner scanner;
    uint64_t sound_offset; /* after the last sound block */

    struct log_record *records;
    size_t count, capacity;
    size_t bytes;
};

/* The readable part of the segment that holds the cursor's next record. */
struct span {
    struct segment segment;
    log_position end;
};

struct log_cursor *log_cursor_open(struct log *log, log_position from)
{
    struct log_cursor *cursor = memory_new(1, sizeof *cursor);
    cursor->log = log;
    cursor->next = cursor->returned = from;
    cursor->scanner = (struct scanner){.file = &cursor->file, .salt = log->salt};
    return cursor;
}

void log_cursor_close(struct log_cursor *cursor)
{
    if (!cursor)
        return;
    file_close(&cursor->file);
    buffer_free(&cursor->scanner.window);
    free(cursor->records);
    free(cursor);
}

/* Moves the cursor past what has been trimmed. False if nothing is left to read. */
static bool locate(struct log_cursor *cursor, struct span *span)
{
    struct log *log = cursor->log;
    pthread_mutex_lock(&log->lock);
    size_t count = log->segment_count;
    cursor->next = MAX(cursor->next, log_oldest(log));
    bool has_more = cursor->next < log->status.synced;
    if (has_more) {
        span->end = log->status.synced;
        while (log->segments[count - 1].first > cursor->next)
            span->end = log->segments[--count].first;
        span->segment = log->segments[count - 1];
    }
    pthread_mutex_unlock(&log->lock);
    return has_more;
}

static int enter_segment(struct log_cursor *cursor, const struct segment *segment,
                         struct error *err)
{
    cursor->scanner.limit = segment->length;
    /* A read error may pass, so a record is given up only if a restart has not helped. */
    cursor->scanner.salvages = cursor->next < cursor->log->recovered;

    if (cursor->file.fs && cursor->segment == segment->first)
        return 0;
    char path[PATH_MAX];
    file_close(&cursor->file);
    cursor->segment = segment->first;
    cursor->scanner.offset = cursor->sound_offset = sizeof(struct file_header);
    cursor->scanner.window.length = 0;
    return file_open(&cursor->file, cursor->log->options.fs,
                     log_segment_path(cursor->log, segment->first, path), FS_READ, err);
}

/* The records from the cursor's place up to `end` are not where they should be. */
static void step_over(struct log_cursor *cursor, log_position end, uint64_t end_offset)
{
    if (cursor->next >= end)
        return;
    log_set_aside(cursor->log,
                  &(struct damage){cursor->file.fs ? &cursor->file : NULL, cursor->segment,
                                   cursor->sound_offset, end_offset, cursor->next, end});
    cursor->next = end;
}

static void read_block(struct log_cursor *cursor, const struct block *block)
{
    step_over(cursor, block->header.first, block->offset);
    cursor->sound_offset = block_end_offset(block);
    if (block_end(block) <= cursor->next)
        return;
    cursor->records = memory_grow(cursor->records, &cursor->capacity,
                                  cursor->count + block->header.count, sizeof *cursor->records);
    struct reader reader = {.rest = block->records};
    for (log_position position = block->header.first; position < block_end(block); position++) {
        struct log_record *record = &cursor->records[cursor->count];
        if (!log_record_decode(&reader, record))
            break;
        if (position < cursor->next)
            continue;
        record->position = cursor->next++;
        cursor->count++;
    }
    cursor->bytes += block->records.length;
}

static int read_span(struct log_cursor *cursor, const struct span *span, struct error *err)
{
    if (enter_segment(cursor, &span->segment, err) < 0) {
        if (err->code != ERROR_NOT_FOUND)
            return -1;
        /* Either it was trimmed just now, which is no damage, or someone removed it. */
        struct span now;
        if (locate(cursor, &now) && now.segment.first == span->segment.first)
            step_over(cursor, span->end, 0);
        return 0;
    }
    do {
        struct block block;
        int found = scanner_next(&cursor->scanner, &block, err);
        if (found == 0)
            step_over(cursor, span->end, span->segment.length);
        if (found <= 0)
            return found;
        if (block.sound && block_end(&block) <= span->end)
            read_block(cursor, &block);
    } while (cursor->next < span->end &&
             (cursor->count == 0 ||
              (cursor->count < BATCH_RECORDS && scanner_has_buffered_block(&cursor->scanner))));
    return 0;
}

int log_cursor_next(struct log_cursor *cursor, struct log_batch *batch, struct error *err)
{
    struct span span;
    cursor->count = cursor->bytes = 0;
    if (locate(cursor, &span) && read_span(cursor, &span, err) < 0)
        return -1;
    *batch = (struct log_batch){cursor->records, cursor->count, cursor->next, cursor->bytes};
    bool moved = cursor->next > cursor->returned;
    cursor->returned = cursor->next;
    return moved;
}

void log_cursor_wait(struct log_cursor *cursor)
{
    struct log *log = cursor->log;
    pthread_mutex_lock(&log->lock);
    while (!cursor->interrupted && cursor->next >= log->status.synced)
        pthread_cond_wait(&log->progress, &log->lock);
    cursor->interrupted = false;
    pthread_mutex_unlock(&log->lock);
}

void log_cursor_interrupt(struct log_cursor *cursor)
{
    pthread_mutex_lock(&cursor->log->lock);
    cursor->interrupted = true;
    pthread_cond_broadcast(&cursor->log->progress);
    pthread_mutex_unlock(&cursor->log->lock);
}
