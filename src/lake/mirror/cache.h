/* Which files of a lake that is in a store are on the hub's disk too. A file lies there under its
 * usual path from when it is written or fetched until it is in the store, no one is reading it,
 * and its room is wanted. Any thread may call. */
#pragma once

#include "lake/loan.h"
#include "lake/mirror/fetch.h"

struct cache;

struct cache_status {
    uint64_t bytes;                        /* on the disk, of files that are in the store */
    uint64_t waiting_files, waiting_bytes; /* that are only on the disk */
    uint64_t fetches;
};

/* The site's directory must last until the cache is closed. Blocks. */
struct cache *cache_open(const struct fetch_site *site, uint64_t bytes_max, struct error *err);
/* From now on a fetch is waited for only for a few seconds. */
void cache_hurry(struct cache *cache);
/* Waits for the fetches that are under way, so cancel the store first. Files may outlast it, but
 * may not be borrowed. */
void cache_close(struct cache *cache);
/* Evicts files if something else has made the disk short of room. May block on the disk. */
void cache_trim(struct cache *cache);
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

/* The rest are for files as the hub has them, whether or not they are tracked. Their errors are
 * fit for any caller to see: the cause, which names the store and the file, is only reported. */

/* Takes the first files, at least one, and lowers `count` to how many. Once here, they stay until
 * they are taken back. */
void cache_reserve(struct loan *loan);
/* Fetches those that are absent, and waits for them until the steady `deadline`. A file that the
 * store has lost is ERROR_NOT_FOUND. It may be called again after a failure. */
int cache_await(const struct loan *loan, int64_t deadline, struct error *err);
/* Both, as a lender's function. Many readers share a thread, so it waits only briefly for a file
 * whose last fetch has failed. */
int cache_lend(struct loan *loan, struct error *err);
void cache_take_back(const struct loan *loan);
