/* The store's copy of a table's Delta log. The log on the hub's disk is the original. */
#include "base/memory.h"
#include "lake/mirror/state.h"

#define POINTER_BYTES_MAX (64 * KIB)

#define LOG_KEY(consignment, name) \
    PATH_FORMAT("%s/" DELTA_LOG_DIRECTORY "/%s", (consignment)->address.table, name)
#define LOG_PATH(mirror, consignment, name) \
    PATH_JOIN((mirror)->options->directory, LOG_KEY(consignment, name))

void log_copy_note(struct log_copy *copy, const char *name, uint64_t bytes)
{
    int64_t version = -1;
    enum log_part part = layout_read_log_name(name, &version);
    if (part != LOG_PART_COMMIT && part != LOG_PART_CHECKPOINT)
        return;
    uint64_t *size = map_find(&copy->sizes, slice_of(name));
    *(size ? size : (uint64_t *)map_add(&copy->sizes, slice_of(name), sizeof *size)) = bytes;
    if (part == LOG_PART_COMMIT)
        copy->versions = MAX(copy->versions, MIN(version, INT64_MAX - 1) + 1);
}

void log_copy_clear(struct log_copy *copy)
{
    map_clear(&copy->sizes);
    free(copy->pointer);
    *copy = (struct log_copy){0};
}

int log_copy_compare(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    struct map *sizes = &consignment->log.sizes;
    for (uint64_t *size = map_first(sizes); size; size = map_next(size)) {
        struct file file;
        if (file_open(&file, mirror->options->fs, LOG_PATH(mirror, consignment, map_key(size).data),
                      FS_READ, err) < 0) {
            if (err->code == ERROR_NOT_FOUND)
                continue;
            return -1;
        }
        int64_t bytes = file_size(&file, err);
        file_close(&file);
        if (bytes < 0)
            return -1;
        *size = *size == (uint64_t)bytes ? *size : LOG_COPY_OUTDATED;
    }
    return 0;
}

int log_copy_write_missing(struct mirror *mirror, const struct consignment *consignment,
                           struct buffer *head, struct error *err)
{
    struct buffer commit = {0};
    int result = 0;
    int64_t last = consignment->manifest->versions - 1;
    for (int64_t version = last; result == 0 && version >= consignment->log.versions; version--) {
        char path[PATH_MAX];
        delta_path(PATH_JOIN(mirror->options->directory, consignment->address.table), DELTA_COMMIT,
                   version, path);
        commit.length = 0;
        result = fs_read_file(mirror->options->fs, path, DELTA_COMMIT_BYTES_MAX, &commit, err);
        /* A log that was trimmed before it had a store begins with a checkpoint. */
        if (result < 0 && err->code == ERROR_NOT_FOUND && version < last) {
            result = 0;
            break;
        }
        if (result == 0)
            manifest_write_commit(version, buffer_slice(&commit), head);
    }
    buffer_free(&commit);
    return result;
}

struct pass {
    struct mirror *mirror;
    struct consignment *consignment;
    struct fs_names names; /* of the original */
    bool is_whole;         /* the copy lacks no checkpoint of the original's */
};

/* In order, for a reader must find no gap. */
static int ship_parts(struct pass *pass, enum log_part wanted, struct error *err)
{
    struct consignment *consignment = pass->consignment;
    for (size_t i = 0; i < pass->names.count; i++) {
        const char *name = pass->names.names[i];
        const uint64_t *size = map_find(&consignment->log.sizes, slice_of(name));
        int64_t version = 0;
        uint64_t bytes = 0;
        if (layout_read_log_name(name, &version) != wanted || (size && *size != LOG_COPY_OUTDATED))
            continue;
        if (version >= consignment->manifest->versions) {
            pass->is_whole &= wanted != LOG_PART_CHECKPOINT;
        } else if (ship_file(pass->mirror, consignment, LOG_KEY(consignment, name),
                             (struct store_upload){0}, &bytes, err) == 0) {
            log_copy_note(&consignment->log, name, bytes);
        } else {
            /* The put may have been done, and upkeep may remove the original before the next. */
            if (wanted == LOG_PART_CHECKPOINT)
                log_copy_note(&consignment->log, name, LOG_COPY_OUTDATED);
            if (fs_exists(pass->mirror->options->fs, LOG_PATH(pass->mirror, consignment, name),
                          &(struct error){0}) != 0)
                return -1;
            pass->is_whole = false; /* upkeep has removed it, and will nudge */
        }
    }
    return 0;
}

/* `text` was read before the names were, so the checkpoint that it names is among them. */
static int ship_pointer(const struct pass *pass, struct buffer *text, struct error *err)
{
    struct consignment *consignment = pass->consignment;
    struct log_copy *copy = &consignment->log;
    if (text->length == 0 || (copy->pointer && strcmp(copy->pointer, buffer_text(text)) == 0))
        return 0;
    if (store_put(consignment->store, LOG_KEY(consignment, DELTA_POINTER),
                  &(struct store_upload){.bytes = buffer_slice(text)}, err) < 0)
        return -1;
    free(copy->pointer);
    copy->pointer = memory_copy_text(buffer_text(text));
    return 0;
}

static int clear_removed(const struct pass *pass, struct error *err)
{
    struct consignment *consignment = pass->consignment;
    struct map kept = {0};
    for (size_t i = 0; i < pass->names.count; i++)
        map_add(&kept, slice_of(pass->names.names[i]), 1);
    int result = 0;
    for (uint64_t *size = map_first(&consignment->log.sizes), *next; result == 0 && size;
         size = next) {
        next = map_next(size);
        if (!map_find(&kept, map_key(size)) &&
            (result = clear_key(pass->mirror, consignment->store,
                                LOG_KEY(consignment, map_key(size).data), err)) == 0)
            map_remove(&consignment->log.sizes, size);
    }
    map_clear(&kept);
    return result;
}

static int read_original(struct pass *pass, struct buffer *pointer, struct error *err)
{
    struct fs *fs = pass->mirror->options->fs;
    if (fs_read_file(fs, LOG_PATH(pass->mirror, pass->consignment, DELTA_POINTER),
                     POINTER_BYTES_MAX, pointer, err) < 0 &&
        err->code != ERROR_NOT_FOUND)
        return -1;
    if (fs_list(fs, LOG_PATH(pass->mirror, pass->consignment, ""), &pass->names, err) < 0)
        return -1;
    return ship_check_wanted(pass->mirror, pass->consignment, err);
}

/* Upkeep trims no commit that has not been shipped. */
static void release_commits(struct mirror *mirror, const struct consignment *consignment)
{
    pthread_mutex_lock(&mirror->lake->lock);
    struct lake_table *table =
        lake_table_find(mirror->lake, consignment->address.table, consignment->address.stream);
    if (table)
        table->versions_needed = consignment->log.versions;
    pthread_mutex_unlock(&mirror->lake->lock);
}

int log_copy_ship(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    struct pass pass = {mirror, consignment, .is_whole = true};
    struct buffer pointer = {0};
    bool done = read_original(&pass, &pointer, err) == 0 &&
                ship_parts(&pass, LOG_PART_COMMIT, err) == 0 &&
                ship_parts(&pass, LOG_PART_CHECKPOINT, err) == 0 &&
                (!pass.is_whole ||
                 (ship_pointer(&pass, &pointer, err) == 0 && clear_removed(&pass, err) == 0));
    fs_names_free(&pass.names);
    buffer_free(&pointer);
    release_commits(mirror, consignment);
    consignment->needs_log = !done || !pass.is_whole;
    if (done && !pass.is_whole && consignment->is_purging)
        return error_set(err, ERROR_CONFLICT, "its Delta log is changing");
    return done ? 0 : -1;
}
