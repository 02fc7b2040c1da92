#include "lake/mirror/cache.h"

#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"

#include <inttypes.h>
#include <utlist.h>

/* Not in a table's folder, where an erasure would take a file that is arriving for a stray. */
#define ARRIVALS "_fetching"
#define FETCHES_AT_ONCE 8
/* A loan is at most this share of the cache, so that several fit, unless it is of one file. */
#define LOANS_TO_FILL 8
#define LOAN_BYTES_MAX (256 * MIB)

enum presence {
    PRESENCE_ABSENT,
    PRESENCE_ARRIVING,
    PRESENCE_HERE,
};

struct cache_entry {
    atomic_int references;
    struct cache *cache;
    struct store *store;
    char *key; /* its path within the lake */
    uint64_t bytes;
    bool stays;
    atomic_bool is_stored, is_abandoned; /* changed under the lock */

    /* Under the lock. */
    enum presence presence;
    int loans;
    struct cache_entry *prev, *next; /* among the idle ones; `prev` is NULL if it is not */
};

struct cache {
    atomic_int references;
    struct fs *fs;
    char *directory;
    uint64_t bytes_max;

    pthread_mutex_t lock;
    pthread_cond_t arrived;
    struct cache_status status;
    struct cache_entry *idle; /* those that may be evicted, the longest unused first */
};

struct cache *cache_open(struct fs *fs, const char *directory, uint64_t bytes_max,
                         struct error *err)
{
    const char *arrivals = PATH_JOIN(directory, ARRIVALS);
    int exists = fs_exists(fs, arrivals, err);
    if (exists < 0 || (exists && fs_remove_tree(fs, arrivals, err) < 0) ||
        fs_make_directory(fs, arrivals, err) < 0)
        return NULL;
    struct cache *cache = memory_new(1, sizeof *cache);
    cache->references = 1;
    cache->fs = fs;
    cache->directory = memory_copy_text(directory);
    cache->bytes_max = bytes_max;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->arrived, NULL);
    return cache;
}

void cache_release(struct cache *cache)
{
    if (!cache || !references_drop(&cache->references))
        return;
    free(cache->directory);
    free(cache);
}

struct cache_status cache_status(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_status status = cache->status;
    pthread_mutex_unlock(&cache->lock);
    return status;
}

/* Every change to an entry lies between these two, which keep the totals and the idle list in step
 * with it. With the lock. */

static void count_out(struct cache_entry *entry)
{
    struct cache *cache = entry->cache;
    if (entry->prev)
        DL_DELETE(cache->idle, entry);
    entry->prev = NULL;
    if (entry->presence == PRESENCE_ABSENT)
        return;
    *(entry->is_stored ? &cache->status.bytes : &cache->status.waiting_bytes) -= entry->bytes;
    cache->status.waiting_files -= !entry->is_stored;
}

static void count_in(struct cache_entry *entry)
{
    struct cache *cache = entry->cache;
    if (entry->presence == PRESENCE_ABSENT)
        return;
    *(entry->is_stored ? &cache->status.bytes : &cache->status.waiting_bytes) += entry->bytes;
    cache->status.waiting_files += !entry->is_stored;
    if (entry->presence == PRESENCE_HERE && entry->is_stored && entry->loans == 0 && !entry->stays)
        DL_APPEND(cache->idle, entry);
}

static void set_presence(struct cache_entry *entry, enum presence presence)
{
    count_out(entry);
    entry->presence = presence;
    count_in(entry);
}

static void add_loans(struct cache_entry *entry, int change)
{
    count_out(entry);
    entry->loans += change;
    count_in(entry);
}

/* With the lock, so that a file cannot be fetched again before it has gone. */
static void make_room(struct cache *cache)
{
    while (cache->idle && cache->status.bytes > cache->bytes_max) {
        struct cache_entry *entry = cache->idle;
        struct error err;
        if (fs_remove(cache->fs, PATH_JOIN(cache->directory, entry->key), &err) < 0)
            report(REPORT_WARNING, "the lake's cache cannot be trimmed: %s", err.message);
        set_presence(entry, PRESENCE_ABSENT);
    }
}

void cache_track(struct cache *cache, struct lake_file *file, const struct cache_place *place)
{
    struct cache_entry *entry = file->entry = memory_new(1, sizeof *entry);
    references_add(&cache->references);
    entry->references = 1;
    entry->cache = cache;
    entry->store = place->store;
    entry->key = memory_printf("%s/%s", place->folder, file->name);
    entry->bytes = (uint64_t)file->bytes;
    entry->stays = place->stays;
    entry->is_stored = !place->is_on_disk;
    pthread_mutex_lock(&cache->lock);
    set_presence(entry, place->is_on_disk ? PRESENCE_HERE : PRESENCE_ABSENT);
    pthread_mutex_unlock(&cache->lock);
}

struct cache_entry *cache_entry_retain(struct cache_entry *entry)
{
    references_add(&entry->references);
    return entry;
}

void cache_entry_release(struct cache_entry *entry)
{
    if (!entry || !references_drop(&entry->references))
        return;
    cache_release(entry->cache);
    free(entry->key);
    free(entry);
}

/* Whoever takes a file out of its table removes it from the disk. */
void cache_entry_abandon(struct cache_entry *entry)
{
    if (!entry)
        return;
    pthread_mutex_lock(&entry->cache->lock);
    set_presence(entry, PRESENCE_ABSENT);
    entry->is_abandoned = true;
    pthread_mutex_unlock(&entry->cache->lock);
    cache_entry_release(entry);
}

bool cache_entry_is_abandoned(const struct cache_entry *entry)
{
    return entry->is_abandoned;
}

bool cache_is_stored(const struct lake_file *file)
{
    return file->entry->is_stored;
}

void cache_set_stored(const struct lake_file *file)
{
    struct cache_entry *entry = file->entry;
    if (entry->is_stored)
        return;
    pthread_mutex_lock(&entry->cache->lock);
    count_out(entry);
    entry->is_stored = true;
    count_in(entry);
    make_room(entry->cache);
    pthread_mutex_unlock(&entry->cache->lock);
}

static int fill(const struct cache_entry *entry, struct file *file, struct error *err)
{
    if (store_get_file(entry->store, entry->key, file, err) < 0)
        return -1;
    int64_t bytes = file_size(file, err);
    if (bytes >= 0 && (uint64_t)bytes != entry->bytes)
        return error_set(err, ERROR_NOT_FOUND,
                         "it has %" PRId64 " bytes in the store, and was written with %" PRIu64,
                         bytes, entry->bytes);
    return bytes < 0 ? -1 : 0;
}

/* It is synced, because the next start takes a file that is there for the real one. */
static int download(const struct cache_entry *entry, struct error *err)
{
    const struct cache *cache = entry->cache;
    const char *draft =
        PATH_FORMAT("%s/" ARRIVALS "/%p.tmp", cache->directory, (const void *)entry);
    struct file file;
    if (file_open(&file, cache->fs, draft, FS_REPLACE, err) < 0)
        return -1;
    int result = fill(entry, &file, err) < 0
                     ? -1
                     : file_publish(&file, PATH_JOIN(cache->directory, entry->key), err);
    file_close(&file);
    if (result < 0)
        fs_remove(cache->fs, draft, &(struct error){0});
    return result < 0 ? error_prefix(err, "cannot fetch %s", entry->key) : 0;
}

static int bring(void *entries, size_t index, struct error *err)
{
    struct cache_entry *entry = ((struct cache_entry **)entries)[index];
    struct cache *cache = entry->cache;
    int result = 0;
    pthread_mutex_lock(&cache->lock);
    while (entry->presence == PRESENCE_ARRIVING)
        pthread_cond_wait(&cache->arrived, &cache->lock);
    if (entry->presence == PRESENCE_ABSENT) {
        set_presence(entry, PRESENCE_ARRIVING);
        make_room(cache);
        pthread_mutex_unlock(&cache->lock);
        result = download(entry, err);
        pthread_mutex_lock(&cache->lock);
        set_presence(entry, result == 0 ? PRESENCE_HERE : PRESENCE_ABSENT);
        cache->status.fetches += result == 0;
        pthread_cond_broadcast(&cache->arrived);
    }
    pthread_mutex_unlock(&cache->lock);
    return result;
}

/* A file that a draft or an erasure has written is not tracked until it is committed, and their
 * loans have ended by then. */
static struct cache *cache_of(const struct loan *loan)
{
    for (size_t i = 0; i < loan->count; i++)
        if (loan->files[i]->entry)
            return loan->files[i]->entry->cache;
    return NULL;
}

static size_t count_affordable(const struct cache *cache, const struct loan *loan)
{
    uint64_t allowed = MIN(cache->bytes_max / LOANS_TO_FILL, LOAN_BYTES_MAX);
    uint64_t bytes = (uint64_t)loan->files[0]->bytes;
    size_t taken = 1;
    while (taken < loan->count && (bytes += (uint64_t)loan->files[taken]->bytes) <= allowed)
        taken++;
    return taken;
}

int cache_lend(struct loan *loan, struct error *err)
{
    struct cache *cache = cache_of(loan);
    if (!cache)
        return 0;
    loan->count = count_affordable(cache, loan);
    struct cache_entry **missing = memory_new(loan->count, sizeof(struct cache_entry *));
    size_t missing_count = 0;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < loan->count; i++) {
        struct cache_entry *entry = loan->files[i]->entry;
        if (entry)
            add_loans(entry, 1);
        if (entry && entry->presence != PRESENCE_HERE)
            missing[missing_count++] = entry;
    }
    pthread_mutex_unlock(&cache->lock);
    int result = thread_share_out(missing_count, FETCHES_AT_ONCE, bring, missing, err);
    free(missing);
    if (result < 0)
        cache_take_back(loan);
    return result;
}

void cache_take_back(const struct loan *loan)
{
    struct cache *cache = cache_of(loan);
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < loan->count; i++)
        if (loan->files[i]->entry)
            add_loans(loan->files[i]->entry, -1);
    make_room(cache);
    pthread_mutex_unlock(&cache->lock);
}
