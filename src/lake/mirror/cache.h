/* Which files of a lake that is in a store are on the hub's disk too. A file lies there under its
 * usual path from when it is written or fetched until it is in the store, no one is reading it,
 * and its room is wanted. Any thread may call. */
#pragma once

#include "lake/loan.h"
#include "remote/store/store.h"

struct cache;

struct cache_status {
    uint64_t bytes;                        /* on the disk, of files that are in the store */
    uint64_t waiting_files, waiting_bytes; /* that are only on the disk */
    uint64_t fetches;
};

/* `directory` is the lake's. Blocks. */
struct cache *cache_open(struct fs *fs, const char *directory, uint64_t bytes_max,
                         struct error *err);
/* It lasts for as long as any of its entries does. */
void cache_release(struct cache *cache);
struct cache_status cache_status(struct cache *cache);

struct cache_place {
    struct store *store; /* which must outlast all reading */
    const char *folder;  /* within the lake, and within the store */
    bool is_on_disk;     /* or else it is taken to be in the store */
    bool stays;          /* it is never evicted */
};

/* Gives a file its `entry`, before anyone else can see the file. */
void cache_track(struct cache *cache, struct lake_file *file, const struct cache_place *place);

/* For one who must know what becomes of a file, without keeping it from being removed. */
struct cache_entry *cache_entry_retain(struct cache_entry *entry);
void cache_entry_release(struct cache_entry *entry);
/* The file's own release of it. */
void cache_entry_abandon(struct cache_entry *entry);
/* Whether that has happened, so that no one can ask for the file again. */
bool cache_entry_is_abandoned(const struct cache_entry *entry);

bool cache_is_stored(const struct lake_file *file);
/* Says that the file is in the store. May block on the disk. */
void cache_set_stored(const struct lake_file *file);

/* The next two are a lender's functions for files as the hub has them, whether or
 * not they are tracked. A file that the store has lost is ERROR_NOT_FOUND. */
int cache_lend(struct loan *loan, struct error *err);
void cache_take_back(const struct loan *loan);
