/* The log's directory: segments, their summaries, the mark, and damage that has been set aside. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "log/internal.h"
#include "log/scanner.h"

#include <inttypes.h>

#define SEGMENT_DIGITS 20
#define SEGMENT_ENDING ".log"
#define SUMMARY_ENDING ".summary"
#define DAMAGED_DIRECTORY "damaged"

static const char *numbered_path(const struct log *log, log_position first, const char *ending,
                                 char path[PATH_MAX])
{
    return path_format(path, "%s/%0*" PRIu64 "%s", log->options.directory, SEGMENT_DIGITS, first,
                       ending);
}

static bool parse_name(const char *name, const char *ending, log_position *first)
{
    *first = strtoull(name, NULL, 10);
    return strspn(name, "0123456789") == SEGMENT_DIGITS &&
           strcmp(name + SEGMENT_DIGITS, ending) == 0;
}

const char *log_segment_path(const struct log *log, log_position first, char path[PATH_MAX])
{
    return numbered_path(log, first, SEGMENT_ENDING, path);
}

bool log_segment_parse_name(const char *name, log_position *first)
{
    return parse_name(name, SEGMENT_ENDING, first);
}

const char *log_summary_path(const struct log *log, log_position first, char path[PATH_MAX])
{
    return numbered_path(log, first, SUMMARY_ENDING, path);
}

void log_remove_summary(const struct log *log, log_position first)
{
    char path[PATH_MAX];
    fs_remove(log->options.fs, log_summary_path(log, first, path), &(struct error){0});
}

int log_remove_segment(struct log *log, log_position first, struct error *err)
{
    char path[PATH_MAX];
    pthread_mutex_lock(&log->files_lock);
    log_remove_summary(log, first);
    int result = fs_remove(log->options.fs, log_segment_path(log, first, path), err);
    pthread_mutex_unlock(&log->files_lock);
    /* Synced one by one: a crash must not bring back a segment from before a gap. */
    return result < 0 ? -1 : fs_sync_directory(log->options.fs, log->options.directory, err);
}

int log_remove_leftovers(struct log *log, struct error *err)
{
    struct fs *fs = log->options.fs;
    const char *directory = log->options.directory;
    log_position oldest = log_status(log).oldest;
    struct fs_names names;
    int result = fs_list(fs, directory, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *name = names.names[i];
        log_position first = 0;
        if (parse_name(name, SEGMENT_ENDING, &first) && first < oldest)
            result = log_remove_segment(log, first, err);
        else if ((parse_name(name, SUMMARY_ENDING, &first) && first < oldest) ||
                 strcmp(name, LOG_COPY_NAME) == 0)
            result = fs_remove(fs, PATH_JOIN(directory, name), err);
    }
    fs_names_free(&names);
    return result;
}

int log_read_header(const struct log *log, const char *path, struct file_header *header,
                    uint64_t *size, struct error *err)
{
    *header = (struct file_header){0};
    *size = 0;
    struct file file;
    if (file_open(&file, log->options.fs, path, FS_READ, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    int64_t length = scanner_salvage(&file, header, sizeof *header, 0, &(uint64_t){0}, err) < 0
                         ? -1
                         : file_size(&file, err);
    file_close(&file);
    if (length < 0)
        return -1;
    *size = (uint64_t)length;
    return file_header_check(header, path, err);
}

void log_write_mark(const struct log *log, log_position synced)
{
    /* In place, which needs no new room on a full disk. A torn one fails its checksum. */
    const struct log_options *options = &log->options;
    struct file_header mark = file_header_make(log->salt, synced, clock_now(), 0);
    struct file file;
    struct error err;
    if (file_open(&file, options->fs, PATH_JOIN(options->directory, LOG_MARK_NAME), FS_UPDATE,
                  &err) < 0 ||
        file_write(&file, (struct slice){(char *)&mark, sizeof mark}, 0, &err) < 0 ||
        file_sync(&file, &err) < 0 || fs_sync_directory(options->fs, options->directory, &err) < 0)
        report(REPORT_WARNING, "%s", err.message);
    file_close(&file);
}

/* It opens the segment afresh, for the finder's file may be from before a redaction. */
static int copy_aside(const struct log *log, const struct damage *damage, char path[PATH_MAX],
                      struct error *err)
{
    struct fs *fs = log->options.fs;
    struct file file;
    if (file_open(&file, fs, log_segment_path(log, damage->segment, path), FS_READ, err) < 0)
        return -1;
    const char *directory = PATH_JOIN(log->options.directory, DAMAGED_DIRECTORY);
    path_format(path, "%s/%0*" PRIu64 "-%" PRIu64, directory, SEGMENT_DIGITS, damage->segment,
                damage->offset);
    size_t length = MIN(damage->end_offset - damage->offset, LOG_BLOCK_MAX);
    char *bytes = memory_new(length, 1);
    int64_t count = scanner_salvage(&file, bytes, length, damage->offset, &(uint64_t){0}, err);
    int result = count < 0 || fs_make_directory(fs, directory, err) < 0
                     ? -1
                     : fs_write_file(fs, path, (struct slice){bytes, (size_t)count}, err);
    free(bytes);
    file_close(&file);
    return result;
}

/* A range is known by its end, because readers that start inside it see different starts. */
static bool count_if_new(struct log *log, const struct damage *damage)
{
    bool is_new = true;
    pthread_mutex_lock(&log->lock);
    for (size_t i = 0; i < REPORTED_DAMAGE_MAX; i++)
        is_new &= log->reported_damage[i] != damage->end;
    if (is_new)
        log->reported_damage[log->status.damaged_ranges++ % REPORTED_DAMAGE_MAX] = damage->end;
    pthread_mutex_unlock(&log->lock);
    return is_new;
}

void log_set_aside(struct log *log, const struct damage *damage)
{
    if (!count_if_new(log, damage))
        return;
    char path[PATH_MAX];
    report(REPORT_ERROR,
           "the log is damaged in or before %s: positions %" PRIu64 " to %" PRIu64
           " cannot be read, and the rest is kept",
           log_segment_path(log, damage->segment, path), damage->first, damage->end - 1);
    if (damage->end_offset <= damage->offset)
        return;
    struct error err;
    pthread_mutex_lock(&log->files_lock);
    if (copy_aside(log, damage, path, &err) == 0)
        report(REPORT_ERROR, "the damaged bytes are copied to %s", path);
    else
        report(REPORT_ERROR, "cannot copy the damaged bytes: %s", err.message);
    pthread_mutex_unlock(&log->files_lock);
}

static int remove_copies(const struct log *log, bool only_counts, uint64_t *count,
                         struct error *err)
{
    struct fs *fs = log->options.fs;
    const char *directory = PATH_JOIN(log->options.directory, DAMAGED_DIRECTORY);
    struct fs_names names;
    if (fs_list(fs, directory, &names, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        result = only_counts ? 0 : fs_remove(fs, PATH_JOIN(directory, names.names[i]), err);
        *count += result == 0;
    }
    fs_names_free(&names);
    return result < 0 || only_counts ? result : fs_sync_directory(fs, directory, err);
}

int log_remove_damaged(struct log *log, bool only_counts, uint64_t *count, struct error *err)
{
    pthread_mutex_lock(&log->files_lock);
    int result = remove_copies(log, only_counts, count, err);
    pthread_mutex_unlock(&log->files_lock);
    return result;
}
