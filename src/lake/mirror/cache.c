#include "lake/mirror/cache.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"

#include <utlist.h>

#define FETCHES_AT_ONCE 8
/* A loan is at most this share of the cache, so that several fit, unless it is of one file. */
#define LOANS_TO_FILL 8
#define LOAN_BYTES_MAX (256 * MIB)
/* Whatever its bound, the cache leaves this much of the disk to the log and to new files. */
#define ROOM_LEFT ((int64_t)(256 * MIB))
/* How long after a fetch was asked for it is still waited for: see cache_lend and cache_hurry. */
#define RETRY_PATIENCE SECOND
#define HURRIED_PATIENCE (5 * SECOND)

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
    int64_t asked_at;                /* of the last fetch, by the steady clock */
    enum error_code failure;         /* of the last fetch that has ended, or zero */
    struct cache_entry *prev, *next; /* among the idle ones; `prev` is NULL if it is not */
};

/* Its reference keeps a file that has left its table from being removed, only to arrive again. */
struct order {
    struct lake_file *file;
    struct order *prev, *next;
};

struct cache {
    atomic_int references; /* each entry has one */
    struct fetch_site site;
    uint64_t bytes_max;

    pthread_mutex_t lock;
    pthread_cond_t ordered, arrived;
    struct cache_status status;
    struct cache_entry *idle; /* those that may be evicted, the longest unused first */
    /* Threads of its own do the fetching, so that a reader can give up on a store that hangs. */
    struct order *orders;
    pthread_t fetchers[FETCHES_AT_ONCE];
    size_t fetcher_count;
    enum error_code reported; /* how the last fetch failed, or zero */
    bool is_hurried, is_closing;
};

struct cache *cache_open(const struct fetch_site *site, uint64_t bytes_max, struct error *err)
{
    if (fetch_prepare(site, err) < 0)
        return NULL;
    struct cache *cache = memory_new(1, sizeof *cache);
    cache->references = 1;
    cache->site = *site;
    cache->bytes_max = bytes_max;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->ordered, NULL);
    pthread_cond_init(&cache->arrived, NULL);
    return cache;
}

void cache_hurry(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->is_hurried = true;
    pthread_cond_broadcast(&cache->arrived);
    pthread_mutex_unlock(&cache->lock);
}

static void release(struct cache *cache)
{
    if (references_drop(&cache->references))
        free(cache);
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    cache->is_closing = true;
    pthread_cond_broadcast(&cache->ordered);
    pthread_mutex_unlock(&cache->lock);
    for (size_t i = 0; i < cache->fetcher_count; i++)
        pthread_join(cache->fetchers[i], NULL);
    release(cache);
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

static uint64_t bytes_allowed(const struct cache *cache)
{
    int64_t room = fs_available(cache->site.fs, cache->site.directory, &(struct error){0});
    if (room < 0 || room >= ROOM_LEFT)
        return cache->bytes_max;
    uint64_t held = cache->status.bytes;
    return MIN(cache->bytes_max, held - MIN(held, (uint64_t)(ROOM_LEFT - room)));
}

/* With the lock, so that a file cannot be fetched again before it has gone. */
static void make_room(struct cache *cache)
{
    uint64_t allowed = cache->idle ? bytes_allowed(cache) : 0;
    while (cache->idle && cache->status.bytes > allowed) {
        struct cache_entry *entry = cache->idle;
        struct error err;
        if (fs_remove(cache->site.fs, PATH_JOIN(cache->site.directory, entry->key), &err) < 0)
            report(REPORT_WARNING, "the lake's cache cannot be trimmed: %s", err.message);
        set_presence(entry, PRESENCE_ABSENT);
    }
}

void cache_trim(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    make_room(cache);
    pthread_mutex_unlock(&cache->lock);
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
    release(entry->cache);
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

/* With the lock, which it lets go of meanwhile. An outage is reported once, and not by the file. */
static void bring(struct cache *cache, struct cache_entry *entry)
{
    struct error err;
    make_room(cache);
    pthread_mutex_unlock(&cache->lock);
    bool has_arrived = fetch_file(&cache->site, entry->store, entry->key, entry->bytes, &err) == 0;
    pthread_mutex_lock(&cache->lock);
    enum error_code before =
        !has_arrived && err.code == ERROR_NOT_FOUND ? entry->failure : cache->reported;
    if (!has_arrived && err.code != before && !cache->is_hurried)
        report(REPORT_ERROR, "%s", err.message);
    entry->failure = cache->reported = has_arrived ? 0 : err.code;
    cache->status.fetches += has_arrived;
    set_presence(entry, has_arrived ? PRESENCE_HERE : PRESENCE_ABSENT);
    make_room(cache);
    pthread_cond_broadcast(&cache->arrived);
}

/* With the lock, which it lets go of meanwhile. */
static void fill_order(struct cache *cache, struct order *order)
{
    DL_DELETE(cache->orders, order);
    if (order->file->entry->loans > 0)
        bring(cache, order->file->entry);
    else
        set_presence(order->file->entry, PRESENCE_ABSENT);
    pthread_mutex_unlock(&cache->lock);
    lake_file_release(order->file);
    free(order);
    pthread_mutex_lock(&cache->lock);
}

static void *run_fetcher(void *argument)
{
    struct cache *cache = argument;
    pthread_mutex_lock(&cache->lock);
    while (cache->orders || !cache->is_closing) {
        if (cache->orders)
            fill_order(cache, cache->orders);
        else
            pthread_cond_wait(&cache->ordered, &cache->lock);
    }
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

/* With the lock. A file has at most one order. */
static void place_order(struct cache *cache, struct lake_file *file)
{
    struct order *order = memory_new(1, sizeof *order);
    order->file = lake_file_retain(file);
    DL_APPEND(cache->orders, order);
    file->entry->asked_at = clock_steady();
    set_presence(file->entry, PRESENCE_ARRIVING);
    if (cache->fetcher_count < FETCHES_AT_ONCE)
        cache->fetchers[cache->fetcher_count++] = thread_start("fetcher", run_fetcher, cache);
    pthread_cond_signal(&cache->ordered);
}

/* With the lock. */
static int await_entry(const struct cache_entry *entry, int64_t deadline, bool is_impatient,
                       struct error *err)
{
    struct cache *cache = entry->cache;
    for (bool in_time = true; in_time && entry->presence == PRESENCE_ARRIVING;) {
        if (is_impatient && entry->failure)
            deadline = MIN(deadline, entry->asked_at + RETRY_PATIENCE);
        if (cache->is_hurried)
            deadline = MIN(deadline, entry->asked_at + HURRIED_PATIENCE);
        in_time = thread_wait_until(&cache->arrived, &cache->lock, deadline);
    }
    if (entry->presence == PRESENCE_HERE)
        return 0;
    if (entry->presence == PRESENCE_ARRIVING && !entry->failure)
        return error_set(err, ERROR_IO, "the lake's store is slow to answer");
    return error_set(
        err, entry->failure == ERROR_NOT_FOUND ? ERROR_NOT_FOUND : ERROR_IO,
        "a file cannot be fetched from the lake's store: the hub's own output says why");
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

void cache_reserve(struct loan *loan)
{
    struct cache *cache = cache_of(loan);
    if (!cache)
        return;
    loan->count = count_affordable(cache, loan);
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < loan->count; i++)
        if (loan->files[i]->entry)
            add_loans(loan->files[i]->entry, 1);
    pthread_mutex_unlock(&cache->lock);
}

static int await_loan(const struct loan *loan, int64_t deadline, bool is_impatient,
                      struct error *err)
{
    struct cache *cache = cache_of(loan);
    if (!cache)
        return 0;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < loan->count; i++)
        if (loan->files[i]->entry && loan->files[i]->entry->presence == PRESENCE_ABSENT)
            place_order(cache, loan->files[i]);
    int result = 0;
    for (size_t i = 0; result == 0 && i < loan->count; i++)
        if (loan->files[i]->entry)
            result = await_entry(loan->files[i]->entry, deadline, is_impatient, err);
    pthread_mutex_unlock(&cache->lock);
    return result;
}

int cache_await(const struct loan *loan, int64_t deadline, struct error *err)
{
    return await_loan(loan, deadline, false, err);
}

int cache_lend(struct loan *loan, struct error *err)
{
    cache_reserve(loan);
    int result = await_loan(loan, NEVER, true, err);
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
