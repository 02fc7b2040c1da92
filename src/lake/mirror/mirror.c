/* What the lake tells the mirror, and asks of it. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "lake/mirror/knock.h"
#include "lake/mirror/state.h"

#include <inttypes.h>
#include <xxhash.h>

/* How long a caller waits while nothing at all reaches the store. */
#define PATIENCE (30 * SECOND)
/* The same during a stop, and how long it then waits at most. */
#define HURRIED_PATIENCE (5 * SECOND)
#define HURRIED_WAIT_MAX (20 * SECOND)

static struct store *container_for(struct mirror *mirror, const char *stream)
{
    if (!mirror->tenancy.is_per_stream)
        return mirror->options->store;
    struct store **store = map_find(&mirror->containers, slice_of(stream));
    if (!store) {
        store = map_add(&mirror->containers, slice_of(stream), sizeof(struct store *));
        *store = store_open_sibling(mirror->options->store, stream);
    }
    return *store;
}

struct consignment *mirror_consignment(struct mirror *mirror, const char *table, uint64_t stream)
{
    struct table_address address;
    layout_address(&address, table, stream);
    struct consignment *consignment = map_find(&mirror->consignments, slice_of(address.label));
    if (consignment)
        return consignment;
    consignment = map_add(&mirror->consignments, slice_of(address.label), sizeof *consignment);
    consignment->address = address;
    consignment->store = container_for(mirror, address.stream_name);
    consignment->sweep_due = NEVER;
    return consignment;
}

struct stored_file *consignment_note(struct consignment *consignment, const char *key,
                                     const struct lake_file *file)
{
    struct stored_file *stored = map_find(&consignment->stored, slice_of(key));
    if (!stored)
        stored = map_add(&consignment->stored, slice_of(key), sizeof *stored);
    struct cache_entry *entry = cache_entry_retain(file->entry);
    cache_entry_release(stored->entry);
    *stored = (struct stored_file){.bytes = (uint64_t)file->bytes, .entry = entry};
    return stored;
}

void consignment_retire_base(struct consignment *consignment)
{
    if (consignment->base)
        map_add(&consignment->old_bases,
                slice_of(LAYOUT_PART(&consignment->address, consignment->base)), 1);
    free(consignment->base);
    consignment->base = NULL;
    map_clear(&consignment->in_base);
}

void consignment_free(struct mirror *mirror, struct consignment *consignment)
{
    manifest_free(consignment->post.manifest);
    file_set_clear(&consignment->post.passing);
    manifest_free(consignment->manifest);
    file_set_clear(&consignment->passing);
    for (struct stored_file *each = map_first(&consignment->stored); each; each = map_next(each))
        cache_entry_release(each->entry);
    map_clear(&consignment->stored);
    log_copy_clear(&consignment->log);
    consignment_retire_base(consignment);
    map_clear(&consignment->old_bases);
    map_remove(&mirror->consignments, consignment);
}

/* Takes the lock, which hand_in lets go of. */
static struct consignment *take_out(struct mirror *mirror, const struct lake_table *table)
{
    pthread_mutex_lock(&mirror->lock);
    return mirror_consignment(mirror, table->name, table->stream);
}

static void hand_in(struct mirror *mirror)
{
    mirror->has_post = true;
    pthread_cond_signal(&mirror->work);
    pthread_mutex_unlock(&mirror->lock);
}

static int track_loaded(struct mirror *mirror, const struct lake_table *table, struct error *err)
{
    struct consignment *consignment = mirror_consignment(mirror, table->name, table->stream);
    consignment->versions_at_start = table->versions;
    consignment->post.manifest = manifest_of(table);
    for (enum tier tier = 0; tier < TIERS; tier++) {
        const char *folder = layout_folder(&consignment->address, tier);
        for (size_t i = 0; i < table->tiers[tier].count; i++) {
            struct lake_file *file = table->tiers[tier].files[i];
            const char *path =
                PATH_FORMAT("%s/%s/%s", mirror->options->directory, folder, file->name);
            int exists = fs_exists(mirror->options->fs, path, err);
            if (exists < 0)
                return -1;
            struct cache_place place = {consignment->store, folder, exists, tier == TIER_LATEST};
            cache_track(mirror->cache, file, &place);
            /* A merge may replace it before the survey, and a query still want it. */
            if (!exists)
                consignment_note(consignment, PATH_JOIN(folder, file->name), file)->bytes = 0;
        }
    }
    return 0;
}

static int load(struct mirror *mirror, struct error *err)
{
    const struct lake_options *options = mirror->options;
    struct fetch_site site = {options->fs, options->directory, options->store};
    if (database_each(options->database, "SELECT seq FROM sqlite_sequence WHERE name = 'documents'",
                      database_read_integer, &mirror->last_id_at_start, err) < 0 ||
        !(mirror->cache = cache_open(&site, (uint64_t)options->cache_bytes, err)))
        return -1;
    for (const struct lake_table *table = map_first(&mirror->lake->tables); table;
         table = map_next(table))
        if (track_loaded(mirror, table, err) < 0)
            return -1;
    return 0;
}

int mirror_open(struct lake *lake, struct mirror **out, struct error *err)
{
    *out = NULL;
    if (!lake->options.store)
        return 0;
    struct mirror *mirror = *out = memory_new(1, sizeof *mirror);
    mirror->lake = lake;
    mirror->options = &lake->options;
    mirror->has_post = true;
    pthread_mutex_init(&mirror->lock, NULL);
    pthread_cond_init(&mirror->work, NULL);
    pthread_cond_init(&mirror->round_ended, NULL);
    return tenancy_read(&lake->options, &mirror->tenancy, err) < 0 ? -1 : load(mirror, err);
}

/* Not the mirror's own thread, whose rounds can be long. */
static void *listen_for_knocks(void *argument)
{
    struct mirror *mirror = argument;
    int64_t due = clock_steady() + KNOCK_INTERVAL;
    pthread_mutex_lock(&mirror->lock);
    while (!mirror->is_stopping) {
        if (clock_steady() < due && thread_wait_until(&mirror->round_ended, &mirror->lock, due))
            continue;
        pthread_mutex_unlock(&mirror->lock);
        knock_answer(mirror->options->store, &mirror->tenancy);
        due = clock_steady() + KNOCK_INTERVAL;
        pthread_mutex_lock(&mirror->lock);
    }
    pthread_mutex_unlock(&mirror->lock);
    return NULL;
}

void mirror_start(struct mirror *mirror)
{
    if (!mirror)
        return;
    mirror->thread = thread_start("mirror", mirror_run, mirror);
    mirror->listener = thread_start("knocks", listen_for_knocks, mirror);
}

void mirror_hurry(struct mirror *mirror)
{
    if (!mirror)
        return;
    cache_hurry(mirror->cache);
    pthread_mutex_lock(&mirror->lock);
    mirror->is_hurried = true;
    pthread_cond_broadcast(&mirror->round_ended);
    pthread_mutex_unlock(&mirror->lock);
}

void mirror_stop(struct mirror *mirror)
{
    if (!mirror)
        return;
    pthread_mutex_lock(&mirror->lock);
    mirror->is_stopping = true;
    pthread_cond_broadcast(&mirror->round_ended);
    hand_in(mirror);
    store_cancel(mirror->options->store);
    pthread_join(mirror->thread, NULL);
    pthread_join(mirror->listener, NULL);
}

void mirror_close(struct mirror *mirror)
{
    if (!mirror)
        return;
    cache_close(mirror->cache);
    while (map_count(&mirror->consignments) > 0)
        consignment_free(mirror, map_first(&mirror->consignments));
    for (struct store **store = map_first(&mirror->containers); store; store = map_next(store))
        store_close(*store);
    map_clear(&mirror->containers);
    tenancy_free(&mirror->tenancy);
    free(mirror);
}

void mirror_add_status(struct mirror *mirror, struct lake_status *status)
{
    if (!mirror)
        return;
    struct cache_status cache = cache_status(mirror->cache);
    pthread_mutex_lock(&mirror->lock);
    status->store = (struct lake_store_status){true,
                                               mirror->outcome.code != 0,
                                               cache.waiting_files,
                                               cache.waiting_bytes,
                                               cache.bytes,
                                               cache.fetches};
    pthread_mutex_unlock(&mirror->lock);
}

bool mirror_is_cut_off(struct mirror *mirror)
{
    return mirror && mirror->is_cut_off;
}

void mirror_stamp(const struct mirror *mirror, const struct lake_table *table, struct buffer *name)
{
    if (mirror)
        buffer_printf(name, "-%08" PRIx32,
                      (uint32_t)XXH3_64bits_withSeed(&table->stream, sizeof table->stream,
                                                     mirror->tenancy.hub));
}

void mirror_track(struct mirror *mirror, const struct lake_table *table, enum tier tier,
                  const struct file_set *files)
{
    if (!mirror || files->count == 0)
        return;
    const struct consignment *consignment = take_out(mirror, table);
    struct cache_place place = {consignment->store, layout_folder(&consignment->address, tier),
                                true, tier == TIER_LATEST};
    for (size_t i = 0; i < files->count; i++)
        cache_track(mirror->cache, files->files[i], &place);
    pthread_mutex_unlock(&mirror->lock);
}

void mirror_post(struct mirror *mirror, const struct lake_table *table)
{
    if (!mirror)
        return;
    struct manifest *manifest = manifest_of(table);
    struct consignment *consignment = take_out(mirror, table);
    manifest_succeed(&consignment->post.manifest, manifest, &consignment->post.passing);
    hand_in(mirror);
}

/* A table that has never had a file has nothing in the store, and no consignment. */
static struct consignment *take_out_known(struct mirror *mirror, const struct lake_table *table)
{
    struct table_address address;
    layout_address(&address, table->name, table->stream);
    pthread_mutex_lock(&mirror->lock);
    return map_find(&mirror->consignments, slice_of(address.label));
}

void mirror_nudge(struct mirror *mirror, const struct lake_table *table)
{
    if (!mirror)
        return;
    struct consignment *consignment = take_out_known(mirror, table);
    if (consignment)
        consignment->post.is_nudged = true;
    hand_in(mirror);
}

void mirror_drop(struct mirror *mirror, const struct lake_table *table)
{
    if (!mirror)
        return;
    struct consignment *consignment = take_out_known(mirror, table);
    if (consignment)
        consignment->post.is_dropped = true;
    hand_in(mirror);
}

/* With the lock. One who is waiting when a stop begins would hold that up, and gives way. */
static void await_answer(struct mirror *mirror, uint64_t ticket, uint64_t edition)
{
    bool is_hurried = mirror->is_hurried;
    uint64_t progress = mirror->progress;
    int64_t patience = is_hurried ? HURRIED_PATIENCE : PATIENCE;
    int64_t latest = is_hurried ? clock_steady() + HURRIED_WAIT_MAX : NEVER;
    int64_t deadline = clock_steady() + patience;
    while (mirror->answered < ticket && mirror->editions_shipped <= edition &&
           mirror->is_hurried == is_hurried) {
        if (thread_wait_until(&mirror->round_ended, &mirror->lock, deadline))
            continue;
        if (mirror->progress == progress || deadline >= latest)
            return;
        progress = mirror->progress;
        deadline += patience;
    }
}

/* For a whole round, or only until this edition of the catalogue has been shipped. */
static int wait_for(struct mirror *mirror, uint64_t edition, struct error *err)
{
    pthread_mutex_lock(&mirror->lock);
    uint64_t ticket = ++mirror->asked;
    pthread_cond_signal(&mirror->work);
    await_answer(mirror, ticket, edition);
    bool is_answered = mirror->answered >= ticket;
    struct error outcome = mirror->outcome;
    pthread_mutex_unlock(&mirror->lock);
    if ((is_answered && !outcome.code) || mirror->editions_shipped > edition)
        return 0;
    /* Why is for the operator, as it can name other parties' tables. */
    return error_set(err, ERROR_IO, "%s",
                     is_answered
                         ? "the lake's store cannot be written: the hub's own output says why"
                         : "the lake's store is slow to answer");
}

int mirror_wait(struct mirror *mirror, struct error *err)
{
    return mirror ? wait_for(mirror, UINT64_MAX, err) : 0;
}

int mirror_wait_for_inventory(struct mirror *mirror, struct error *err)
{
    return mirror ? wait_for(mirror, catalog_edition(mirror->options->catalog), err) : 0;
}

int mirror_purge(struct mirror *mirror, const struct lake_table *table, struct error *err)
{
    if (!mirror)
        return 0;
    struct consignment *consignment = take_out_known(mirror, table);
    if (consignment)
        consignment->post.wants_purge = true;
    hand_in(mirror);
    return mirror_wait(mirror, err);
}
