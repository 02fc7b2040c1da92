/* A file system in memory that knows what has been synced, and so can lose power. Thread-safe. */
#pragma once

#include "base/fs.h"

struct memory_faults {
    /* Counting calls that change something, from when these are set; zero for never. */
    long dies_at;  /* this call and all later ones fail */
    long fails_at; /* only this one does */
    /* A failed sync also forgets what was waiting to be written, as Linux does. */
    bool fails_next_sync;
    bool ignores_syncs;         /* as if the program never made them */
    uint64_t unreadable_offset; /* in every file; zero for none */
    size_t capacity;            /* bytes in all files; zero for no limit */
};

struct fs *memory_fs_new(void);
void memory_fs_free(struct fs *fs);

void memory_fs_set_faults(struct fs *fs, struct memory_faults faults);
long memory_fs_calls(struct fs *fs);
long memory_fs_syncs(struct fs *fs);
size_t memory_fs_used(struct fs *fs);

/* Each sector written since its file's last sync is kept, dropped or garbled, and each name
 * changed since its directory's last sync is kept or changed back. Clears the faults. */
void memory_fs_lose_power(struct fs *fs, uint64_t *seed);

/* For these two, the file must exist. */
struct slice memory_fs_contents(struct fs *fs, const char *path);
/* Changes synced bytes behind the program's back. */
void memory_fs_overwrite(struct fs *fs, const char *path, size_t offset, struct slice bytes);
