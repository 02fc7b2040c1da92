#include "log/patch.h"

#include "base/memory.h"

#define PIECE_BYTES MIB

int patch_open(struct patch *patch, struct log *log, log_position segment, struct error *err)
{
    char path[PATH_MAX];
    *patch = (struct patch){log, segment, .salvages = log_gives_up_on(log, segment)};
    if (file_open(&patch->original, log->options.fs, log_segment_path(log, segment, path), FS_READ,
                  err) < 0)
        return -1;
    int64_t size = file_size(&patch->original, err);
    if (size < 0)
        file_close(&patch->original);
    patch->size = (uint64_t)size;
    return size < 0 ? -1 : 0;
}

void patch_close(struct patch *patch)
{
    if (patch->copy.fs)
        fs_remove(patch->copy.fs, patch->copy.path, &(struct error){0});
    file_close(&patch->copy);
    file_close(&patch->original);
    buffer_free(&patch->bytes);
}

static void append_zeroes(struct buffer *buffer, size_t count)
{
    memset(buffer_reserve(buffer, count), 0, count);
    buffer->length += count;
}

/* Reads the next piece into `bytes`. Returns 1, 0 if some of it is unreadable for good, or -1. */
static int read_piece(struct patch *patch, uint64_t offset, uint64_t end, struct error *err)
{
    size_t length = MIN(end - offset, PIECE_BYTES);
    uint64_t lost_end = 0;
    patch->bytes.length = 0;
    append_zeroes(&patch->bytes, length);
    char *room = patch->bytes.data;
    int64_t count = patch->salvages
                        ? scanner_salvage(&patch->original, room, length, offset, &lost_end, err)
                        : file_read(&patch->original, room, length, offset, err);
    return count < 0 ? -1 : lost_end == 0;
}

int patch_is_blank(struct patch *patch, uint64_t offset, uint64_t end, struct error *err)
{
    int result = 1;
    for (; result > 0 && offset < end; offset += patch->bytes.length) {
        result = read_piece(patch, offset, end, err);
        for (size_t i = 0; result > 0 && i < patch->bytes.length; i++)
            result = patch->bytes.data[i] == 0;
    }
    return result;
}

/* The copy must not be what makes the log refuse messages. */
static int check_room(const struct patch *patch, struct error *err)
{
    const struct log_options *options = &patch->log->options;
    int64_t available = fs_available(options->fs, options->directory, err);
    if (available >= 0 && (uint64_t)available < patch->size + options->reserve_bytes / 2)
        return error_set(err, ERROR_FULL, "the disk has no room for a copy of %s",
                         patch->original.path);
    return available < 0 ? -1 : 0;
}

static int make_copy(struct patch *patch, struct error *err)
{
    const struct log_options *options = &patch->log->options;
    if (patch->copy.fs)
        return 0;
    if (check_room(patch, err) < 0 ||
        file_open(&patch->copy, options->fs, PATH_JOIN(options->directory, LOG_COPY_NAME),
                  FS_REPLACE, err) < 0)
        return -1;
    for (uint64_t offset = 0; offset < patch->size; offset += patch->bytes.length)
        if (read_piece(patch, offset, patch->size, err) < 0 ||
            file_write(&patch->copy, buffer_slice(&patch->bytes), offset, err) < 0)
            return -1;
    return 0;
}

int patch_wipe(struct patch *patch, uint64_t offset, uint64_t end, struct error *err)
{
    int result = make_copy(patch, err);
    for (; result == 0 && offset < end; offset += patch->bytes.length) {
        patch->bytes.length = 0;
        append_zeroes(&patch->bytes, MIN(end - offset, PIECE_BYTES));
        result = file_write(&patch->copy, buffer_slice(&patch->bytes), offset, err);
    }
    return result;
}

int patch_block(struct patch *patch, const struct block *block, struct buffer *records,
                struct error *err)
{
    struct block_header header = block->header;
    append_zeroes(records, header.length - records->length);
    block_header_seal(&header, buffer_slice(records), patch->log->salt);
    if (make_copy(patch, err) < 0 ||
        file_write(&patch->copy, (struct slice){(char *)&header, sizeof header}, block->offset,
                   err) < 0)
        return -1;
    return file_write(&patch->copy, buffer_slice(records), block->offset + sizeof header, err);
}

/* With the files' lock. The summary goes first, for it tells which topics the segment had. */
static int replace_original(struct patch *patch, struct error *err)
{
    struct log *log = patch->log;
    struct fs *fs = log->options.fs;
    char path[PATH_MAX];
    if (fs_remove(fs, log_summary_path(log, patch->segment, path), err) < 0 ||
        fs_sync_directory(fs, log->options.directory, err) < 0)
        return -1;
    int result = fs_rename(fs, patch->copy.path, patch->original.path, err);
    /* Even after a failure, the copy may have the name. */
    log_count_patch(log, patch->segment);
    if (result == 0)
        file_close(&patch->copy);
    return result;
}

int patch_commit(struct patch *patch, struct error *err)
{
    struct log *log = patch->log;
    if (!patch->copy.fs)
        return 0;
    if (file_sync(&patch->copy, err) < 0)
        return -1;
    pthread_mutex_lock(&log->files_lock);
    int result = log_status(log).oldest > patch->segment ? 0 : replace_original(patch, err);
    pthread_mutex_unlock(&log->files_lock);
    return result;
}
