#include "base/fs.h"

#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *path_format(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
        path[0] = '\0';
    va_end(arguments);
    return path;
}

static const char *parent_of(const char *path, char parent[PATH_MAX])
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    const char *slash = memrchr(path, '/', length);
    if (!slash)
        return ".";
    return path_format(parent, "%.*s", (int)MAX(slash - path, 1), path);
}

static int check(int64_t result, const char *verb, const char *path, struct error *err)
{
    return result < 0 ? error_system(err, (int)-result, "cannot %s %s", verb, path) : 0;
}

int file_open(struct file *file, struct fs *fs, const char *path, enum fs_mode mode,
              struct error *err)
{
    *file = (struct file){0};
    int handle = fs->operations->open(fs, path, mode);
    if (check(handle, "open", path, err) < 0)
        return -1;
    *file = (struct file){fs, handle, memory_copy_text(path)};
    return 0;
}

void file_close(struct file *file)
{
    if (file->fs)
        file->fs->operations->close(file->fs, file->handle);
    free(file->path);
    *file = (struct file){0};
}

int64_t file_read(struct file *file, void *data, size_t length, uint64_t offset, struct error *err)
{
    size_t done = 0;
    while (done < length) {
        int64_t count = file->fs->operations->read(file->fs, file->handle, (char *)data + done,
                                                   length - done, offset + done);
        if (check(count, "read", file->path, err) < 0)
            return -1;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (int64_t)done;
}

int file_write(struct file *file, struct slice data, uint64_t offset, struct error *err)
{
    while (data.length > 0) {
        int64_t count =
            file->fs->operations->write(file->fs, file->handle, data.data, data.length, offset);
        if (check(count, "write", file->path, err) < 0)
            return -1;
        data = slice_after(data, (size_t)count);
        offset += (uint64_t)count;
    }
    return 0;
}

int64_t file_size(struct file *file, struct error *err)
{
    int64_t size = file->fs->operations->size(file->fs, file->handle);
    return check(size, "measure", file->path, err) < 0 ? -1 : size;
}

int file_sync(struct file *file, struct error *err)
{
    return check(file->fs->operations->sync(file->fs, file->handle), "sync", file->path, err);
}

int file_drop_cache(struct file *file, struct error *err)
{
    return check(file->fs->operations->drop_cache(file->fs, file->handle), "reread", file->path,
                 err);
}

int file_allocate(struct file *file, uint64_t size, struct error *err)
{
    int result = file->fs->operations->allocate(file->fs, file->handle, size);
    return check(result, "make room in", file->path, err);
}

int file_truncate(struct file *file, uint64_t size, struct error *err)
{
    int result = file->fs->operations->truncate(file->fs, file->handle, size);
    return check(result, "shorten", file->path, err);
}

static int sync_parent(struct fs *fs, const char *path, struct error *err)
{
    char parent[PATH_MAX];
    return fs_sync_directory(fs, parent_of(path, parent), err);
}

int fs_rename(struct fs *fs, const char *from, const char *to, struct error *err)
{
    if (check(fs->operations->rename(fs, from, to), "rename", from, err) < 0)
        return -1;
    return sync_parent(fs, to, err);
}

int file_publish(struct file *file, const char *path, struct error *err)
{
    if (file_sync(file, err) < 0 || fs_rename(file->fs, file->path, path, err) < 0)
        return -1;
    free(file->path);
    file->path = memory_copy_text(path);
    return 0;
}

static int read_all(struct file *file, size_t limit, struct buffer *out, struct error *err)
{
    int64_t size = file_size(file, err);
    if (size < 0)
        return -1;
    if ((uint64_t)size > limit)
        return error_set(err, ERROR_TOO_LARGE, "%s is larger than %zu bytes", file->path, limit);
    int64_t count = file_read(file, buffer_reserve(out, (size_t)size), (size_t)size, 0, err);
    if (count < 0)
        return -1;
    out->length += (size_t)count;
    return 0;
}

int fs_read_file(struct fs *fs, const char *path, size_t limit, struct buffer *out,
                 struct error *err)
{
    struct file file;
    if (file_open(&file, fs, path, FS_READ, err) < 0)
        return -1;
    int result = read_all(&file, limit, out, err);
    file_close(&file);
    return result;
}

static int replace(struct fs *fs, const char *path, enum fs_mode mode, struct slice data,
                   struct error *err)
{
    struct file file;
    if (file_open(&file, fs, PATH_FORMAT("%s.tmp", path), mode, err) < 0)
        return -1;
    int result = file_write(&file, data, 0, err) < 0 ? -1 : file_publish(&file, path, err);
    file_close(&file);
    return result;
}

int fs_write_file(struct fs *fs, const char *path, struct slice data, struct error *err)
{
    return replace(fs, path, FS_REPLACE, data, err);
}

int fs_write_secret(struct fs *fs, const char *path, struct slice data, struct error *err)
{
    return replace(fs, path, FS_REPLACE_SECRET, data, err);
}

int fs_exists(struct fs *fs, const char *path, struct error *err)
{
    int handle = fs->operations->open(fs, path, FS_READ);
    if (handle == -ENOENT || handle == -ENOTDIR)
        return 0;
    if (check(handle, "open", path, err) < 0)
        return -1;
    fs->operations->close(fs, handle);
    return 1;
}

int fs_remove(struct fs *fs, const char *path, struct error *err)
{
    int result = fs->operations->remove(fs, path);
    return result == -ENOENT ? 0 : check(result, "remove", path, err);
}

static int remove_recursively(struct fs *fs, const char *path, struct error *err)
{
    int removed = fs->operations->remove(fs, path);
    if (removed != -ENOTEMPTY)
        return removed == -ENOENT ? 0 : check(removed, "remove", path, err);
    struct fs_names names;
    int result = fs_list(fs, path, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = remove_recursively(fs, PATH_JOIN(path, names.names[i]), err);
    fs_names_free(&names);
    return result < 0 ? -1 : fs_remove(fs, path, err);
}

int fs_remove_tree(struct fs *fs, const char *path, struct error *err)
{
    return remove_recursively(fs, path, err) < 0 ? -1 : sync_parent(fs, path, err);
}

int fs_make_directory(struct fs *fs, const char *path, struct error *err)
{
    char room[PATH_MAX];
    const char *parent = parent_of(path, room);
    int result = fs->operations->make_directory(fs, path);
    if (result == -ENOENT && strcmp(parent, path) != 0) {
        if (fs_make_directory(fs, parent, err) < 0)
            return -1;
        result = fs->operations->make_directory(fs, path);
    }
    if (result != -EEXIST && check(result, "make the directory", path, err) < 0)
        return -1;
    /* Even if it was there: whoever made it may have died before syncing. A parent that we
     * may not read is not one that we made it in. */
    int synced = fs->operations->sync_directory(fs, parent);
    return result == -EEXIST && synced == -EACCES ? 0 : check(synced, "sync", parent, err);
}

int fs_sync_directory(struct fs *fs, const char *path, struct error *err)
{
    return check(fs->operations->sync_directory(fs, path), "sync", path, err);
}

int64_t fs_available(struct fs *fs, const char *path, struct error *err)
{
    int64_t bytes = fs->operations->available(fs, path);
    return check(bytes, "measure the disk of", path, err) < 0 ? -1 : bytes;
}

static void add_name(void *context, const char *name)
{
    struct fs_names *names = context;
    ARRAY_PUSH(names->names, names->count, names->capacity, memory_copy_text(name));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int fs_list(struct fs *fs, const char *path, struct fs_names *names, struct error *err)
{
    *names = (struct fs_names){0};
    if (check(fs->operations->list(fs, path, add_name, names), "list", path, err) < 0) {
        fs_names_free(names);
        return -1;
    }
    if (names->count > 0)
        qsort(names->names, names->count, sizeof *names->names, compare_names);
    return 0;
}

void fs_names_free(struct fs_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->names[i]);
    free(names->names);
    *names = (struct fs_names){0};
}
