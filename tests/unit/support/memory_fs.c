#include "memory_fs.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/random.h"

#include <errno.h>
#include <pthread.h>

#define SECTOR 512

struct inode {
    struct buffer cached, on_disk;
    struct buffer is_dirty; /* a byte for each of `cached` */
};

/* Inode numbers start at 1; 0 is no file. */
struct name {
    int cached, on_disk;
};

/* Directories are only prefixes of names, and always exist. */
struct memory_fs {
    struct fs fs;
    pthread_mutex_t lock;
    struct map names;
    struct inode **inodes;
    size_t inode_count, inode_capacity;
    struct memory_faults faults;
    long calls, syncs;
};

static struct memory_fs *enter(struct fs *fs)
{
    struct memory_fs *self = (struct memory_fs *)fs;
    pthread_mutex_lock(&self->lock);
    return self;
}

static int64_t leave(struct memory_fs *self, int64_t result)
{
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* Counts a call that changes something. */
static bool fails(struct memory_fs *self)
{
    self->calls++;
    return self->calls == self->faults.fails_at ||
           (self->faults.dies_at && self->calls >= self->faults.dies_at);
}

static struct name *name_of(struct memory_fs *self, const char *path)
{
    struct name *name = map_find(&self->names, slice_of(path));
    return name ? name : map_add(&self->names, slice_of(path), sizeof *name);
}

static struct inode *inode_of(const struct memory_fs *self, int handle)
{
    return self->inodes[handle - 1];
}

static void set_length(struct buffer *buffer, size_t length)
{
    size_t added = length > buffer->length ? length - buffer->length : 0;
    memset(buffer_reserve(buffer, added), 0, added);
    buffer->length = length;
}

static size_t used(const struct memory_fs *self)
{
    size_t bytes = 0;
    for (const struct name *name = map_first(&self->names); name; name = map_next(name))
        bytes += name->cached ? inode_of(self, name->cached)->cached.length : 0;
    return bytes;
}

static int resize(struct memory_fs *self, struct inode *inode, size_t length)
{
    if (self->faults.capacity && length > inode->cached.length &&
        used(self) + length - inode->cached.length > self->faults.capacity)
        return -ENOSPC;
    set_length(&inode->cached, length);
    set_length(&inode->is_dirty, length);
    return 0;
}

static int memory_open(struct fs *fs, const char *path, enum fs_mode mode)
{
    struct memory_fs *self = enter(fs);
    struct name *name = name_of(self, path);
    if (mode == FS_READ)
        return (int)leave(self, name->cached ? name->cached : -ENOENT);
    if (fails(self))
        return (int)leave(self, -EIO);
    if (!name->cached) {
        ARRAY_PUSH(self->inodes, self->inode_count, self->inode_capacity,
                   memory_new(1, sizeof(struct inode)));
        name->cached = (int)self->inode_count;
    }
    if (mode != FS_UPDATE)
        resize(self, inode_of(self, name->cached), 0);
    return (int)leave(self, name->cached);
}

static void memory_close(struct fs *fs, int handle)
{
    (void)fs;
    (void)handle;
}

static int64_t memory_read(struct fs *fs, int handle, void *data, size_t length, uint64_t offset)
{
    struct memory_fs *self = enter(fs);
    const struct buffer *cached = &inode_of(self, handle)->cached;
    size_t count = offset < cached->length ? MIN(length, cached->length - offset) : 0;
    uint64_t bad = self->faults.unreadable_offset;
    if (bad && bad >= offset && bad < offset + count)
        return leave(self, -EIO);
    if (count > 0)
        memcpy(data, cached->data + offset, count);
    return leave(self, (int64_t)count);
}

static int64_t memory_write(struct fs *fs, int handle, const void *data, size_t length,
                            uint64_t offset)
{
    struct memory_fs *self = enter(fs);
    struct inode *inode = inode_of(self, handle);
    int result =
        fails(self) ? -EIO : resize(self, inode, MAX(inode->cached.length, offset + length));
    if (result < 0)
        return leave(self, result);
    memcpy(inode->cached.data + offset, data, length);
    memset(inode->is_dirty.data + offset, 1, length);
    return leave(self, (int64_t)length);
}

static int64_t memory_size(struct fs *fs, int handle)
{
    struct memory_fs *self = enter(fs);
    return leave(self, (int64_t)inode_of(self, handle)->cached.length);
}

static int memory_sync(struct fs *fs, int handle)
{
    struct memory_fs *self = enter(fs);
    struct inode *inode = inode_of(self, handle);
    bool is_dead = fails(self) && self->calls != self->faults.fails_at;
    bool failed = self->calls == self->faults.fails_at || self->faults.fails_next_sync;
    self->syncs++;
    self->faults.fails_next_sync = false;
    if (is_dead || self->faults.ignores_syncs)
        return (int)leave(self, is_dead ? -EIO : 0);
    if (!failed)
        set_length(&inode->on_disk, inode->cached.length);
    for (size_t i = 0; i < inode->cached.length; i++) {
        if (inode->is_dirty.data[i] && !failed)
            inode->on_disk.data[i] = inode->cached.data[i];
        inode->is_dirty.data[i] = 0;
    }
    return (int)leave(self, failed ? -EIO : 0);
}

static int memory_drop_cache(struct fs *fs, int handle)
{
    struct memory_fs *self = enter(fs);
    struct inode *inode = inode_of(self, handle);
    for (size_t i = 0; i < MIN(inode->cached.length, inode->on_disk.length); i++)
        if (!inode->is_dirty.data[i])
            inode->cached.data[i] = inode->on_disk.data[i];
    return (int)leave(self, 0);
}

static int memory_allocate(struct fs *fs, int handle, uint64_t size)
{
    struct memory_fs *self = enter(fs);
    struct inode *inode = inode_of(self, handle);
    return (int)leave(self,
                      fails(self) ? -EIO : resize(self, inode, MAX(inode->cached.length, size)));
}

static int memory_truncate(struct fs *fs, int handle, uint64_t size)
{
    struct memory_fs *self = enter(fs);
    return (int)leave(self, fails(self) ? -EIO : resize(self, inode_of(self, handle), size));
}

static int memory_rename(struct fs *fs, const char *from, const char *to)
{
    struct memory_fs *self = enter(fs);
    if (fails(self))
        return (int)leave(self, -EIO);
    name_of(self, to)->cached = name_of(self, from)->cached;
    name_of(self, from)->cached = 0;
    return (int)leave(self, 0);
}

static int memory_remove(struct fs *fs, const char *path)
{
    struct memory_fs *self = enter(fs);
    struct name *name = name_of(self, path);
    if (fails(self) || !name->cached)
        return (int)leave(self, name->cached ? -EIO : -ENOENT);
    name->cached = 0;
    return (int)leave(self, 0);
}

static int memory_make_directory(struct fs *fs, const char *path)
{
    (void)path;
    struct memory_fs *self = enter(fs);
    return (int)leave(self, fails(self) ? -EIO : 0);
}

/* The last part of the name, if it lies directly in the directory. */
static const char *name_within(const struct name *name, const char *directory)
{
    const char *path = map_key(name).data;
    const char *slash = strrchr(path, '/');
    return slash && slice_is(slice_between(path, slash), directory) ? slash + 1 : NULL;
}

static int memory_sync_directory(struct fs *fs, const char *path)
{
    struct memory_fs *self = enter(fs);
    if (fails(self))
        return (int)leave(self, -EIO);
    for (struct name *name = map_first(&self->names); name; name = map_next(name))
        if (name_within(name, path) && !self->faults.ignores_syncs)
            name->on_disk = name->cached;
    return (int)leave(self, 0);
}

static int64_t memory_available(struct fs *fs, const char *path)
{
    (void)path;
    struct memory_fs *self = enter(fs);
    size_t capacity = self->faults.capacity;
    return leave(self, capacity ? (int64_t)(capacity - MIN(capacity, used(self))) : INT64_MAX);
}

static int memory_list(struct fs *fs, const char *path, fs_visit *visit, void *context)
{
    struct memory_fs *self = enter(fs);
    for (const struct name *name = map_first(&self->names); name; name = map_next(name))
        if (name->cached && name_within(name, path))
            visit(context, name_within(name, path));
    return (int)leave(self, 0);
}

struct fs *memory_fs_new(void)
{
    static const struct fs_operations operations = {
        .open = memory_open,
        .close = memory_close,
        .read = memory_read,
        .write = memory_write,
        .size = memory_size,
        .sync = memory_sync,
        .drop_cache = memory_drop_cache,
        .allocate = memory_allocate,
        .truncate = memory_truncate,
        .rename = memory_rename,
        .remove = memory_remove,
        .make_directory = memory_make_directory,
        .sync_directory = memory_sync_directory,
        .available = memory_available,
        .list = memory_list,
    };
    struct memory_fs *self = memory_new(1, sizeof *self);
    self->fs.operations = &operations;
    pthread_mutex_init(&self->lock, NULL);
    return &self->fs;
}

void memory_fs_free(struct fs *fs)
{
    struct memory_fs *self = (struct memory_fs *)fs;
    for (size_t i = 0; i < self->inode_count; i++) {
        buffer_free(&self->inodes[i]->cached);
        buffer_free(&self->inodes[i]->on_disk);
        buffer_free(&self->inodes[i]->is_dirty);
        free(self->inodes[i]);
    }
    free(self->inodes);
    map_clear(&self->names);
    free(self);
}

void memory_fs_set_faults(struct fs *fs, struct memory_faults faults)
{
    struct memory_fs *self = enter(fs);
    self->faults = faults;
    self->calls = 0;
    leave(self, 0);
}

long memory_fs_calls(struct fs *fs)
{
    struct memory_fs *self = enter(fs);
    return leave(self, self->calls);
}

long memory_fs_syncs(struct fs *fs)
{
    struct memory_fs *self = enter(fs);
    return leave(self, self->syncs);
}

size_t memory_fs_used(struct fs *fs)
{
    struct memory_fs *self = enter(fs);
    return (size_t)leave(self, (int64_t)used(self));
}

static void crash_inode(struct inode *inode, uint64_t *seed)
{
    enum {
        DROPPED,
        GARBLED,
        KEPT
    };
    if (random_below(seed, 2))
        set_length(&inode->on_disk, inode->cached.length);
    uint32_t fate = DROPPED;
    for (size_t i = 0; i < MIN(inode->on_disk.length, inode->cached.length); i++) {
        if (i % SECTOR == 0)
            fate = random_below(seed, 5);
        if (inode->is_dirty.data[i] && fate != DROPPED)
            inode->on_disk.data[i] =
                (char)(fate >= KEPT ? inode->cached.data[i] : (char)random_next(seed));
    }
    inode->cached.length = inode->is_dirty.length = 0;
    buffer_append_slice(&inode->cached, buffer_slice(&inode->on_disk));
    set_length(&inode->is_dirty, inode->cached.length);
}

void memory_fs_lose_power(struct fs *fs, uint64_t *seed)
{
    struct memory_fs *self = enter(fs);
    for (struct name *name = map_first(&self->names); name; name = map_next(name))
        name->cached = name->on_disk = random_below(seed, 2) ? name->cached : name->on_disk;
    /* Half of a rename may have been kept, but a file does not end up with two names. */
    for (struct name *name = map_first(&self->names); name; name = map_next(name))
        for (struct name *other = map_next(name); name->cached && other; other = map_next(other))
            if (other->cached == name->cached)
                name->cached = name->on_disk = 0;
    for (size_t i = 0; i < self->inode_count; i++)
        crash_inode(self->inodes[i], seed);
    self->faults = (struct memory_faults){0};
    leave(self, 0);
}

struct slice memory_fs_contents(struct fs *fs, const char *path)
{
    struct memory_fs *self = enter(fs);
    struct slice contents = buffer_slice(&inode_of(self, name_of(self, path)->cached)->cached);
    leave(self, 0);
    return contents;
}

void memory_fs_overwrite(struct fs *fs, const char *path, size_t offset, struct slice bytes)
{
    struct memory_fs *self = enter(fs);
    struct inode *inode = inode_of(self, name_of(self, path)->cached);
    memcpy(inode->cached.data + offset, bytes.data, bytes.length);
    memcpy(inode->on_disk.data + offset, bytes.data, bytes.length);
    leave(self, 0);
}
