/* The one seam to the file system. Tests put a double behind it that loses unsynced writes or
 * fails a chosen call. Every call may block; any thread may call. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <limits.h>

struct fs;

enum fs_mode {
    FS_READ,
    FS_UPDATE,         /* read and write; made if absent */
    FS_REPLACE,        /* the same, and emptied */
    FS_REPLACE_SECRET, /* the same, for the hub's user alone */
};

/* Is given each name in a directory. */
typedef void fs_visit(void *context, const char *name);

/* Each returns 0, or the handle or count that it is asked for, or else -errno. */
struct fs_operations {
    int (*open)(struct fs *fs, const char *path, enum fs_mode mode);
    void (*close)(struct fs *fs, int handle);
    int64_t (*read)(struct fs *fs, int handle, void *data, size_t length, uint64_t offset);
    int64_t (*write)(struct fs *fs, int handle, const void *data, size_t length, uint64_t offset);
    int64_t (*size)(struct fs *fs, int handle);
    int (*sync)(struct fs *fs, int handle);
    int (*drop_cache)(struct fs *fs, int handle);
    int (*allocate)(struct fs *fs, int handle, uint64_t size);
    int (*truncate)(struct fs *fs, int handle, uint64_t size);
    int (*rename)(struct fs *fs, const char *from, const char *to);
    int (*remove)(struct fs *fs, const char *path);
    int (*make_directory)(struct fs *fs, const char *path);
    int (*sync_directory)(struct fs *fs, const char *path);
    int64_t (*available)(struct fs *fs, const char *path);
    int (*list)(struct fs *fs, const char *path, fs_visit *visit, void *context);
};

struct fs {
    const struct fs_operations *operations;
};

/* The real one. What it makes, only the hub's user and group can read. */
struct fs *fs_system(void);

/* An open file. A zeroed one is closed. */
struct file {
    struct fs *fs;
    int handle;
    char *path;
};

int file_open(struct file *file, struct fs *fs, const char *path, enum fs_mode mode,
              struct error *err);
void file_close(struct file *file);
/* Returns the count read, which is short only at the end of the file. */
int64_t file_read(struct file *file, void *data, size_t length, uint64_t offset, struct error *err);
int file_write(struct file *file, struct slice data, uint64_t offset, struct error *err);
int64_t file_size(struct file *file, struct error *err);
/* After a failure the file's state on disk is unknown, whatever a second try says. */
int file_sync(struct file *file, struct error *err);
/* Makes later reads of what has been synced come from the disk. */
int file_drop_cache(struct file *file, struct error *err);
/* Grows the file with zeroes, so that writes below `size` will find room. */
int file_allocate(struct file *file, uint64_t size, struct error *err);
int file_truncate(struct file *file, uint64_t size, struct error *err);
/* Gives a finished file its name, durably: sync, rename, sync the directory. */
int file_publish(struct file *file, const char *path, struct error *err);

/* Appends a whole file of at most `limit` bytes to `out`. */
int fs_read_file(struct fs *fs, const char *path, size_t limit, struct buffer *out,
                 struct error *err);
/* Durably; a crash leaves the old contents or the new. */
int fs_write_file(struct fs *fs, const char *path, struct slice data, struct error *err);
int fs_write_secret(struct fs *fs, const char *path, struct slice data, struct error *err);
/* Returns 1 or 0, or -1 if it cannot tell. */
int fs_exists(struct fs *fs, const char *path, struct error *err);
/* Within one directory, durably. */
int fs_rename(struct fs *fs, const char *from, const char *to, struct error *err);
/* A file or an empty directory. Absence is success, and the removal is not synced. */
int fs_remove(struct fs *fs, const char *path, struct error *err);
/* A directory and all in it, durably. */
int fs_remove_tree(struct fs *fs, const char *path, struct error *err);
/* With any missing parents, durably. One that exists is success. */
int fs_make_directory(struct fs *fs, const char *path, struct error *err);
int fs_sync_directory(struct fs *fs, const char *path, struct error *err);

/* How many more bytes the disk that holds `path` can take, or -1. */
int64_t fs_available(struct fs *fs, const char *path, struct error *err);

struct fs_names {
    char **names; /* sorted */
    size_t count, capacity;
};

int fs_list(struct fs *fs, const char *path, struct fs_names *names, struct error *err);
void fs_names_free(struct fs_names *names);

/* Returns `path`. One that does not fit is left empty, so that using it fails. */
const char *path_format(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);

/* Paths that last until the end of the enclosing block. */
#define PATH_FORMAT(...) path_format((char[PATH_MAX]){0}, __VA_ARGS__)
#define PATH_JOIN(directory, name) PATH_FORMAT("%s/%s", directory, name)
