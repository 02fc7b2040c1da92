#include "log/walk.h"

#include "base/clock.h"
#include "base/memory.h"

static struct span span_of(const struct log *log, log_position position)
{
    size_t index = log->segment_count - 1;
    while (log->segments[index].first > position)
        index--;
    const struct segment *segment = &log->segments[index];
    if (index == log->segment_count - 1)
        return (struct span){*segment, log->status.synced, false, NEVER};
    const struct segment *after = segment + 1;
    return (struct span){*segment, after->first, true,
                         after->flags & FILE_POSTDATES_PREVIOUS ? after->created : NEVER};
}

bool log_locate(struct log *log, log_position *next, struct span *span)
{
    pthread_mutex_lock(&log->lock);
    *next = MAX(*next, log_oldest(log));
    bool has_more = *next < log->status.synced;
    if (has_more)
        *span = span_of(log, *next);
    pthread_mutex_unlock(&log->lock);
    return has_more;
}

/* The records from the walk's place up to `end` are not where they should be. */
static void step_over(struct walk *walk, log_position end, uint64_t end_offset)
{
    if (walk->next >= end)
        return;
    log_set_aside(walk->log,
                  &(struct damage){walk->segment, walk->sound_offset, end_offset, walk->next, end});
    walk->next = end;
}

static void start_segment(struct walk *walk, log_position first)
{
    file_close(&walk->file);
    walk->segment = first;
    walk->scanner.file = &walk->file;
    walk->scanner.salt = walk->log->salt;
    walk->scanner.offset = walk->sound_offset = sizeof(struct file_header);
    walk->scanner.window.length = 0;
}

int walk_enter(struct walk *walk, const struct span *span, struct error *err)
{
    struct log *log = walk->log;
    if (walk->segment != span->segment.first)
        start_segment(walk, span->segment.first);
    if (walk->patches != span->segment.patches)
        walk_leave(walk);
    walk->patches = span->segment.patches;
    walk->scanner.limit = span->segment.length;
    walk->scanner.salvages = log_gives_up_on(log, walk->next);

    char path[PATH_MAX];
    if (walk->file.fs || file_open(&walk->file, log->options.fs,
                                   log_segment_path(log, walk->segment, path), FS_READ, err) == 0)
        return 1;
    if (err->code != ERROR_NOT_FOUND)
        return -1;
    if (log_status(log).oldest <= walk->segment)
        step_over(walk, span->end, 0);
    return 0;
}

int walk_step(struct walk *walk, const struct span *span, struct block *block, struct error *err)
{
    int found = scanner_next(&walk->scanner, block, err);
    if (found == 0)
        step_over(walk, span->end, span->segment.length);
    if (found <= 0)
        return found;
    block->sound = block->sound && block_end(block) <= span->end;
    if (block->sound) {
        step_over(walk, block->header.first, block->offset);
        walk->sound_offset = block_end_offset(block);
        block->sound = block_end(block) > walk->next;
    }
    return 1;
}

void walk_leave(struct walk *walk)
{
    file_close(&walk->file);
    buffer_free(&walk->scanner.window);
}
