/* The log's thread. It writes and syncs one group at a time, and keeps room allocated for two
 * more: so whatever was accepted can be written, even if the disk fills meanwhile. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "log/internal.h"

#define RETRY_INTERVAL (250 * MILLISECOND)

struct writer {
    struct log *log;
    struct buffer group;
    log_position written;
    uint64_t unsynced_bytes;
    int64_t sync_due;
    int64_t retry_due;
};

/* Only this thread changes the state, `synced` and `acknowledged`, so it reads them unlocked. */

static void set_state(struct log *log, enum log_state state, const struct error *cause)
{
    if (state == log->status.state)
        return;
    pthread_mutex_lock(&log->lock);
    log->status.state = state;
    if (cause)
        log->refusal = *cause;
    if (state == LOG_FULL)
        error_format_prefix(&log->refusal, "messages are refused until the log has room");
    if (state == LOG_FAILED)
        error_format_prefix(&log->refusal, "messages are refused until the hub is restarted");
    log->refusal.code = state == LOG_FULL ? ERROR_FULL : ERROR_IO;
    log_announce(log);
    pthread_mutex_unlock(&log->lock);
    if (state == LOG_RUNNING)
        report(REPORT_INFO, "the log has room again");
    else
        report(REPORT_ERROR, "%s", log->refusal.message);
}

static uint64_t headroom(const struct log *log)
{
    return 2 * (log->options.group_bytes + sizeof(struct block_header));
}

static int extend_active(struct log *log, struct error *err)
{
    struct active_segment *active = &log->active;
    if (active->allocated >= active->length + headroom(log))
        return 0;
    uint64_t size = active->length + 2 * headroom(log);
    if (file_allocate(&active->file, size, err) < 0)
        return -1;
    active->allocated = size;
    return 0;
}

/* Gives back the room that the active segment did not use. Cursors cope if that fails. */
static void seal_active(struct log *log)
{
    struct error ignored;
    if (log->active.file.fs)
        file_truncate(&log->active.file, log->active.length, &ignored);
    file_close(&log->active.file);
}

static struct segment plan_segment(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    int64_t now = clock_now();
    /* The clock can be set back, and the times in a recovered segment are not known. */
    bool postdates = log->active.is_new && log->latest <= now;
    pthread_mutex_unlock(&log->lock);
    return (struct segment){
        .first = log->status.synced,
        .created = now,
        .length = sizeof(struct file_header),
        .version = LOG_FORMAT_VERSION,
        .flags = postdates ? FILE_POSTDATES_PREVIOUS : 0,
    };
}

static void list_segment(struct log *log, struct segment segment)
{
    pthread_mutex_lock(&log->lock);
    /* An empty segment of an older format has just been replaced by its namesake. */
    if (log->segment_count > 0 && log->segments[log->segment_count - 1].first == segment.first)
        log->segment_count--;
    ARRAY_PUSH(log->segments, log->segment_count, log->segment_capacity, segment);
    log->roll_wanted = false;
    log_announce(log);
    pthread_mutex_unlock(&log->lock);
}

/* Everything written must have been synced. */
static int start_segment(struct log *log, struct error *err)
{
    struct fs *fs = log->options.fs;
    struct segment segment = plan_segment(log);
    struct file_header header =
        file_header_make(log->salt, segment.first, segment.created, segment.flags);
    struct active_segment next = {
        .length = segment.length, .allocated = 2 * headroom(log), .is_new = true};
    const char *draft = PATH_JOIN(log->options.directory, "segment.tmp");
    if (file_open(&next.file, fs, draft, FS_REPLACE, err) < 0 ||
        file_allocate(&next.file, next.allocated, err) < 0 ||
        file_write(&next.file, (struct slice){(char *)&header, sizeof header}, 0, err) < 0) {
        file_close(&next.file);
        fs_remove(fs, draft, &(struct error){0});
        return -1;
    }
    char path[PATH_MAX];
    if (file_publish(&next.file, log_segment_path(log, segment.first, path), err) < 0) {
        /* It may have its name, and then nothing more may follow in the segment before it. */
        set_state(log, LOG_FAILED, err);
        file_close(&next.file);
        return -1;
    }
    seal_active(log);
    log->active = next;
    list_segment(log, segment);
    return 0;
}

static int set_reserve(struct log *log, bool held, struct error *err)
{
    if (held && log->holds_reserve)
        return 0;
    struct file file;
    const char *path = PATH_JOIN(log->options.directory, "reserve");
    int result = file_open(&file, log->options.fs, path, held ? FS_UPDATE : FS_REPLACE, err);
    if (result == 0 && held)
        result = file_allocate(&file, log->options.reserve_bytes, err);
    file_close(&file);
    log->holds_reserve = held && result == 0;
    return result;
}

/* Call it with the lock held. */
static bool roll_is_due(const struct log *log)
{
    bool has_records = log->active.length > sizeof(struct file_header);
    return !log->active.file.fs ||
           (has_records && (log->active.length >= log->options.segment_bytes || log->roll_wanted));
}

/* The lake and the catalogue must not be the first to run out, for the log may have room allocated
 * for days. Once full, it waits for enough that it will not be full again at once. */
static int check_disk(const struct log *log, struct error *err)
{
    uint64_t needed = log->options.reserve_bytes / 4;
    if (log->status.state == LOG_FULL)
        needed += log->options.reserve_bytes + 2 * headroom(log);
    int64_t available = fs_available(log->options.fs, log->options.directory, err);
    if (available >= 0 && (uint64_t)available < needed)
        return error_set(err, ERROR_FULL, "the disk that holds %s is full", log->options.directory);
    return available < 0 ? -1 : 0;
}

void log_writer_make_room(struct log *log)
{
    pthread_mutex_lock(&log->lock);
    bool roll = roll_is_due(log) && log->status.synced == log->status.acknowledged;
    log->check_wanted = false;
    pthread_mutex_unlock(&log->lock);

    struct error err;
    if (check_disk(log, &err) == 0 && set_reserve(log, true, &err) == 0 &&
        (roll ? start_segment(log, &err) : extend_active(log, &err)) == 0) {
        set_state(log, LOG_RUNNING, NULL);
    } else if (log->status.state != LOG_FAILED) {
        set_state(log, LOG_FULL, &err);
        if (err.code == ERROR_FULL)
            set_reserve(log, false, &err);
    }
}

static bool sync_is_due(const struct writer *writer)
{
    const struct log *log = writer->log;
    /* Readers never pass the sync, so waiting with a large backlog would hold up publishers. */
    return writer->written > log->status.synced &&
           (clock_steady() >= writer->sync_due || log->sync_wanted > log->status.synced ||
            log->stopping || writer->unsynced_bytes >= log->options.backlog_bytes / 4 ||
            (roll_is_due(log) && log->status.state == LOG_RUNNING));
}

/* With the lock held. Returns false when it is time to stop. */
static bool wait_for_work(const struct writer *writer)
{
    struct log *log = writer->log;
    while (log->filling_count == 0 && !sync_is_due(writer)) {
        if (log->stopping)
            return false;
        if (log->check_wanted || (log->status.state == LOG_RUNNING && roll_is_due(log)))
            break;
        int64_t retry = log->status.state == LOG_FULL ? writer->retry_due : NEVER;
        if (!thread_wait_until(&log->work, &log->lock, MIN(writer->sync_due, retry)))
            break;
    }
    return true;
}

/* Swaps the filled group for an empty one. */
static bool take_group(struct writer *writer, struct block_header *header)
{
    struct log *log = writer->log;
    pthread_mutex_lock(&log->lock);
    bool go_on = wait_for_work(writer);
    *header = (struct block_header){
        .count = log->filling_count, .first = writer->written, .synced = log->status.synced};
    struct buffer filled = log->filling;
    log->filling = writer->group;
    log->filling.length = 0;
    log->filling_count = 0;
    writer->group = filled;
    if (log->turned_away)
        log_announce(log);
    pthread_mutex_unlock(&log->lock);
    return go_on;
}

static int write_group(struct writer *writer, struct block_header *header, struct error *err)
{
    struct log *log = writer->log;
    if (header->count == 0)
        return 0;
    struct slice block = buffer_slice(&writer->group);
    block_header_seal(header, slice_after(block, sizeof *header), log->salt);
    memcpy(writer->group.data, header, sizeof *header);
    if (file_write(&log->active.file, block, log->active.length, err) < 0)
        return -1;
    log->active.length += block.length;
    writer->written += header->count;
    writer->unsynced_bytes += block.length;
    writer->sync_due = MIN(writer->sync_due, clock_steady() + log->options.sync_interval);
    return 0;
}

/* Syncs if it is time to, and only then lets what was written be acknowledged. */
static int commit(struct writer *writer, struct error *err)
{
    struct log *log = writer->log;
    pthread_mutex_lock(&log->lock);
    bool syncing = sync_is_due(writer);
    pthread_mutex_unlock(&log->lock);
    if (syncing && file_sync(&log->active.file, err) < 0)
        return -1;

    pthread_mutex_lock(&log->lock);
    if (syncing) {
        log->status.synced = writer->written;
        log->status.syncs++;
        log->segments[log->segment_count - 1].length = log->active.length;
        writer->unsynced_bytes = 0;
        writer->sync_due = NEVER;
    }
    log->status.acknowledged = writer->written;
    log_announce(log);
    pthread_mutex_unlock(&log->lock);
    return 0;
}

void *log_writer_run(void *argument)
{
    struct log *log = argument;
    struct writer writer = {.log = log, .written = log->status.synced, .sync_due = NEVER};
    struct block_header header;
    while (log->status.state != LOG_FAILED && take_group(&writer, &header)) {
        struct error err;
        if (write_group(&writer, &header, &err) < 0 || commit(&writer, &err) < 0) {
            /* Never tried again: the kernel marks the pages clean, and a second sync would lie. */
            set_state(log, LOG_FAILED, &err);
            break;
        }
        log_writer_make_room(log);
        writer.retry_due = clock_steady() + RETRY_INTERVAL;
    }
    if (log->status.state != LOG_FAILED) {
        seal_active(log);
        log_write_mark(log, log->status.synced);
    }
    buffer_free(&writer.group);
    return NULL;
}
