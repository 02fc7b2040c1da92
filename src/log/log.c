/* The log as other threads see it: appending, waiting and trimming. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "log/internal.h"

#define DEFAULT_SEGMENT_BYTES (64 * MIB)
#define DEFAULT_GROUP_BYTES (5 * MIB)
#define DEFAULT_RESERVE_BYTES (32 * MIB)
#define DEFAULT_BACKLOG_BYTES (32 * MIB)
#define DEFAULT_STRETCH_BYTES (64 * KIB)

_Static_assert(LOG_RECORD_MAX < DEFAULT_GROUP_BYTES, "any record fits in a group");

static struct log_options with_defaults(struct log_options options)
{
    options.directory = memory_copy_text(options.directory);
    if (!options.segment_bytes)
        options.segment_bytes = MIN(DEFAULT_SEGMENT_BYTES, (size_t)options.keep_bytes / 4);
    if (!options.group_bytes)
        options.group_bytes = DEFAULT_GROUP_BYTES;
    if (!options.reserve_bytes)
        options.reserve_bytes = DEFAULT_RESERVE_BYTES;
    if (!options.backlog_bytes)
        options.backlog_bytes = DEFAULT_BACKLOG_BYTES;
    if (!options.stretch_bytes)
        options.stretch_bytes = DEFAULT_STRETCH_BYTES;
    return options;
}

static void log_free(struct log *log)
{
    file_close(&log->active.file);
    buffer_free(&log->filling);
    free(log->segments);
    free((char *)log->options.directory);
    free(log);
}

struct log *log_open(const struct log_options *options, struct error *err)
{
    struct log *log = memory_new(1, sizeof *log);
    log->options = with_defaults(*options);
    pthread_mutex_init(&log->files_lock, NULL);
    pthread_mutex_init(&log->lock, NULL);
    pthread_cond_init(&log->work, NULL);
    pthread_cond_init(&log->progress, NULL);
    if (log_recover(log, err) < 0) {
        log_free(log);
        return NULL;
    }
    log_writer_make_room(log);
    log->thread = thread_start("log", log_writer_run, log);
    return log;
}

void log_close(struct log *log)
{
    if (!log)
        return;
    pthread_mutex_lock(&log->lock);
    log->stopping = true;
    pthread_cond_signal(&log->work);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->thread, NULL);
    log_free(log);
}

void log_announce(struct log *log)
{
    log->turned_away = false;
    pthread_cond_broadcast(&log->progress);
    if (log->changed)
        log->changed(log->changed_context);
}

void log_watch(struct log *log, void (*changed)(void *context), void *context)
{
    pthread_mutex_lock(&log->lock);
    log->changed = changed;
    log->changed_context = context;
    pthread_mutex_unlock(&log->lock);
}

/* When it is not, the next change is announced. */
static bool has_room(struct log *log, size_t bytes)
{
    if (log->filling.length + bytes <= log->options.group_bytes &&
        log->backlog <= log->options.backlog_bytes)
        return true;
    log->turned_away = true;
    pthread_cond_signal(&log->work);
    return false;
}

static int check_room(struct log *log, size_t bytes, struct error *err)
{
    if (log->status.state != LOG_RUNNING) {
        *err = log->refusal;
        return -1;
    }
    if (bytes > log->options.group_bytes)
        return error_set(err, ERROR_TOO_LARGE, "the message is too large for the log");
    if (!has_room(log, bytes))
        return error_set(err, ERROR_BUSY, "the hub is behind with storing messages");
    return 0;
}

static void fill(struct log *log, const struct log_record *record)
{
    if (log->filling_count++ == 0)
        buffer_append(&log->filling, &(struct block_header){0}, sizeof(struct block_header));
    size_t before = log->filling.length;
    log_record_encode(record, &log->filling);
    log->backlog += log->is_excused ? 0 : log->filling.length - before;
    log->status.appended_bytes += log->filling.length - before;
    log->latest = MAX(log->latest, record->time);
    log->status.end++;
}

static size_t bound_of(const struct log_record *records, size_t count)
{
    size_t bound = 0;
    for (size_t i = 0; i < count; i++)
        bound += log_record_bound(&records[i]);
    return bound;
}

int log_append_all(struct log *log, const struct log_record *records, size_t count,
                   log_position *first, struct error *err)
{
    size_t bound = bound_of(records, count);
    pthread_mutex_lock(&log->lock);
    int result = check_room(log, bound, err);
    if (result == 0)
        *first = log->status.end;
    for (size_t i = 0; result == 0 && i < count; i++)
        fill(log, &records[i]);
    pthread_mutex_unlock(&log->lock);
    return result;
}

int log_append(struct log *log, const struct log_record *record, log_position *position,
               struct error *err)
{
    return log_append_all(log, record, 1, position, err);
}

void log_submit(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    bool has_records = log->filling_count > 0;
    pthread_mutex_unlock(&log->lock);
    if (has_records)
        pthread_cond_signal(&log->work);
}

log_position log_oldest(const struct log *log)
{
    return log->segment_count > 0 ? log->segments[0].first : log->status.synced;
}

struct log_status log_status(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    struct log_status status = log->status;
    size_t count = log->segment_count;
    status.oldest = log_oldest(log);
    status.newest = count > 0 ? log->segments[count - 1].first : status.oldest;
    pthread_mutex_unlock(&log->lock);
    return status;
}

void log_count_searched(struct log *log, uint64_t bytes)
{
    pthread_mutex_lock(&log->lock);
    log->status.searched_bytes += bytes;
    pthread_mutex_unlock(&log->lock);
}

/* With the lock held. NULL if it has been trimmed. */
static struct segment *find_segment(const struct log *log, log_position first)
{
    for (size_t i = 0; i < log->segment_count; i++)
        if (log->segments[i].first == first)
            return &log->segments[i];
    return NULL;
}

void log_count_patch(struct log *log, log_position segment)
{
    pthread_mutex_lock(&log->lock);
    struct segment *found = find_segment(log, segment);
    if (found)
        found->patches++;
    pthread_mutex_unlock(&log->lock);
}

bool log_segment_is_current(struct log *log, log_position segment, uint64_t patches)
{
    pthread_mutex_lock(&log->lock);
    const struct segment *found = find_segment(log, segment);
    bool is_current = found && found->patches == patches;
    pthread_mutex_unlock(&log->lock);
    return is_current;
}

bool log_wait_for_room(struct log *log, const struct log_record *records, size_t count,
                       int64_t deadline)
{
    size_t bound = bound_of(records, count);
    bool in_time = true;
    pthread_mutex_lock(&log->lock);
    while (in_time && log->status.state == LOG_RUNNING && !has_room(log, bound))
        in_time = thread_wait_until(&log->progress, &log->lock, deadline);
    pthread_mutex_unlock(&log->lock);
    return in_time;
}

void log_hurry(struct log *log, log_position end)
{
    pthread_mutex_lock(&log->lock);
    if (log->status.synced < end) {
        log->sync_wanted = MAX(log->sync_wanted, end);
        pthread_cond_signal(&log->work);
    }
    pthread_mutex_unlock(&log->lock);
}

int log_sync(struct log *log, log_position end, struct error *err)
{
    log_hurry(log, end);
    pthread_mutex_lock(&log->lock);
    while (log->status.synced < end && log->status.state != LOG_FAILED)
        pthread_cond_wait(&log->progress, &log->lock);
    int result = log->status.synced < end ? -1 : 0;
    if (result < 0)
        *err = log->refusal;
    pthread_mutex_unlock(&log->lock);
    return result;
}

void log_pace(struct log *log, const struct log_batch *batch)
{
    pthread_mutex_lock(&log->lock);
    /* Bytes lost to damage are never counted off, so catching up starts the count afresh. */
    log->backlog =
        batch->end == log->status.end ? 0 : log->backlog - MIN(log->backlog, batch->bytes);
    if (log->turned_away)
        log_announce(log);
    pthread_mutex_unlock(&log->lock);
}

void log_excuse(struct log *log, bool is_excused)
{
    pthread_mutex_lock(&log->lock);
    log->is_excused = is_excused;
    log->backlog = 0;
    if (log->turned_away)
        log_announce(log);
    pthread_mutex_unlock(&log->lock);
}

void log_check_room(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    log->check_wanted = true;
    pthread_cond_signal(&log->work);
    pthread_mutex_unlock(&log->lock);
}

void log_expect(struct log *log, log_position needed)
{
    log_position oldest = log_status(log).oldest;
    needed = MAX(needed, LOG_FIRST_POSITION);
    if (needed < oldest)
        log_set_aside(log, &(struct damage){.segment = oldest, .first = needed, .end = oldest});
}

static uint64_t stored_bytes(const struct log *log)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < log->segment_count; i++)
        bytes += log->segments[i].length;
    return bytes;
}

uint64_t log_stored_bytes(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    uint64_t bytes = stored_bytes(log);
    pthread_mutex_unlock(&log->lock);
    return bytes;
}

/* A segment's records are no newer than the segment after it. */
static bool oldest_may_go(const struct log *log, log_position needed, int64_t now)
{
    return log->segment_count >= 2 && log->segments[1].first <= needed &&
           (now - log->segments[1].created >= log->options.keep_age ||
            stored_bytes(log) > (uint64_t)log->options.keep_bytes);
}

/* Only a sealed segment can go, so a quiet log is rolled by age. */
static void roll_if_old(struct log *log, int64_t now)
{
    if (log->segment_count == 0)
        return;
    const struct segment *newest = &log->segments[log->segment_count - 1];
    if (newest->first < log->status.synced && now - newest->created >= log->options.keep_age / 4) {
        log->roll_wanted = true;
        pthread_cond_signal(&log->work);
    }
}

int log_trim(struct log *log, log_position needed, int64_t now, struct error *err)
{
    int result = 0;
    pthread_mutex_lock(&log->lock);
    roll_if_old(log, now);
    while (result == 0 && oldest_may_go(log, needed, now)) {
        log_position first = log->segments[0].first;
        memmove(log->segments, log->segments + 1, --log->segment_count * sizeof *log->segments);
        log_announce(log);
        pthread_mutex_unlock(&log->lock);
        result = log_remove_segment(log, first, err);
        pthread_mutex_lock(&log->lock);
    }
    pthread_mutex_unlock(&log->lock);
    return result;
}
