/* The file-system seam, over Linux. */
#include "base/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int64_t outcome(int64_t result)
{
    return result < 0 ? -errno : result;
}

static int system_open(struct fs *fs, const char *path, enum fs_mode mode)
{
    static const int flags[] = {
        [FS_READ] = O_RDONLY,
        [FS_UPDATE] = O_RDWR | O_CREAT,
        [FS_REPLACE] = O_RDWR | O_CREAT | O_TRUNC,
        [FS_REPLACE_SECRET] = O_RDWR | O_CREAT | O_TRUNC,
    };
    (void)fs;
    return (int)outcome(
        open(path, flags[mode] | O_CLOEXEC, mode == FS_REPLACE_SECRET ? 0600 : 0640));
}

static void system_close(struct fs *fs, int handle)
{
    (void)fs;
    close(handle);
}

static int64_t system_read(struct fs *fs, int handle, void *data, size_t length, uint64_t offset)
{
    (void)fs;
    return outcome(TEMP_FAILURE_RETRY(pread(handle, data, length, (off_t)offset)));
}

static int64_t system_write(struct fs *fs, int handle, const void *data, size_t length,
                            uint64_t offset)
{
    (void)fs;
    return outcome(TEMP_FAILURE_RETRY(pwrite(handle, data, length, (off_t)offset)));
}

static int64_t system_size(struct fs *fs, int handle)
{
    (void)fs;
    struct stat status;
    return fstat(handle, &status) < 0 ? -errno : status.st_size;
}

static int system_sync(struct fs *fs, int handle)
{
    (void)fs;
    return (int)outcome(fdatasync(handle));
}

static int system_drop_cache(struct fs *fs, int handle)
{
    (void)fs;
    return -posix_fadvise(handle, 0, 0, POSIX_FADV_DONTNEED);
}

static int system_allocate(struct fs *fs, int handle, uint64_t size)
{
    (void)fs;
    return -posix_fallocate(handle, 0, (off_t)size);
}

static int system_truncate(struct fs *fs, int handle, uint64_t size)
{
    (void)fs;
    return (int)outcome(ftruncate(handle, (off_t)size));
}

static int system_rename(struct fs *fs, const char *from, const char *to)
{
    (void)fs;
    return (int)outcome(rename(from, to));
}

static int system_remove(struct fs *fs, const char *path)
{
    (void)fs;
    return (int)outcome(remove(path));
}

static int system_make_directory(struct fs *fs, const char *path)
{
    (void)fs;
    return (int)outcome(mkdir(path, 0750));
}

static int system_sync_directory(struct fs *fs, const char *path)
{
    (void)fs;
    int handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0)
        return -errno;
    int result = (int)outcome(fsync(handle));
    close(handle);
    return result;
}

static int64_t system_available(struct fs *fs, const char *path)
{
    (void)fs;
    struct statvfs disk;
    if (statvfs(path, &disk) < 0)
        return -errno;
    /* Some file systems have no size. */
    return disk.f_blocks == 0 ? INT64_MAX : (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int system_list(struct fs *fs, const char *path, fs_visit *visit, void *context)
{
    (void)fs;
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    }
    int result = -errno;
    closedir(directory);
    return result;
}

struct fs *fs_system(void)
{
    static const struct fs_operations operations = {
        .open = system_open,
        .close = system_close,
        .read = system_read,
        .write = system_write,
        .size = system_size,
        .sync = system_sync,
        .drop_cache = system_drop_cache,
        .allocate = system_allocate,
        .truncate = system_truncate,
        .rename = system_rename,
        .remove = system_remove,
        .make_directory = system_make_directory,
        .sync_directory = system_sync_directory,
        .available = system_available,
        .list = system_list,
    };
    static struct fs fs = {&operations};
    return &fs;
}
