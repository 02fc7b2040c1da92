/* Shipping one table. At every moment the store has a manifest whose files are all there, and which
 * has the commits that the Delta log still lacks. The log's files are there too, except while it
 * passes through versions whose files had gone before this start. */
#include "base/memory.h"
#include "base/random.h"
#include "base/report.h"
#include "base/thread.h"
#include "catalog/inventory.h"
#include "lake/mirror/labels.h"
#include "lake/mirror/state.h"

#include <inttypes.h>
#include <xxhash.h>

/* A head has up to so many lines about files, and one more for each so many that the table has. */
#define HEAD_LINES 32
#define FILES_PER_HEAD_LINE 64

int ship_check_wanted(struct mirror *mirror, const struct consignment *consignment,
                      struct error *err)
{
    pthread_mutex_lock(&mirror->lock);
    bool is_dropped = consignment->post.is_dropped;
    pthread_mutex_unlock(&mirror->lock);
    return is_dropped ? error_set(err, ERROR_CONFLICT, "it has been dropped") : 0;
}

int ship_file(struct mirror *mirror, const struct consignment *consignment, const char *key,
              struct store_upload upload, uint64_t *bytes, struct error *err)
{
    struct file file;
    if (file_open(&file, mirror->options->fs, PATH_JOIN(mirror->options->directory, key), FS_READ,
                  err) < 0)
        return -1;
    upload.file = &file;
    int64_t size = file_size(&file, err);
    int result = size < 0 || ship_check_wanted(mirror, consignment, err) < 0
                     ? -1
                     : store_put(consignment->store, key, &upload, err);
    file_close(&file);
    *bytes = (uint64_t)size;
    mirror->progress += result == 0;
    return result;
}

static int ship_text(struct mirror *mirror, const char *key, const struct buffer *text,
                     struct error *err)
{
    int result = store_put(mirror->options->store, key,
                           &(struct store_upload){.bytes = buffer_slice(text)}, err);
    mirror->progress += result == 0;
    return result;
}

int ship_inventory(struct mirror *mirror, struct error *err)
{
    uint64_t edition = catalog_edition(mirror->options->catalog);
    if (edition < mirror->editions_shipped)
        return 0;
    struct buffer text = {0};
    int result = inventory_write(mirror->options->database, &text, err);
    uint64_t hash = XXH3_64bits(text.data, text.length);
    if (result == 0 && hash != mirror->inventory_hash)
        result = ship_text(mirror, LAYOUT_INVENTORY, &text, err);
    buffer_free(&text);
    if (result < 0)
        return -1;
    mirror->inventory_hash = hash;
    pthread_mutex_lock(&mirror->lock);
    mirror->editions_shipped = edition + 1;
    pthread_cond_broadcast(&mirror->round_ended);
    pthread_mutex_unlock(&mirror->lock);
    return 0;
}

struct parcel {
    const struct lake_file *file;
    char *key;
    bool was_sent, has_arrived;
};

struct cargo {
    struct mirror *mirror;
    struct consignment *consignment;
    struct parcel *parcels;
    size_t count, capacity;
};

static void pack(struct cargo *cargo, const struct file_set *files, enum tier tier)
{
    struct consignment *consignment = cargo->consignment;
    for (size_t i = 0; i < files->count; i++) {
        const struct lake_file *file = files->files[i];
        char *key = memory_printf("%s/%s", layout_folder(&consignment->address, tier), file->name);
        const struct stored_file *stored = map_find(&consignment->stored, slice_of(key));
        if (stored && stored->bytes == (uint64_t)file->bytes) {
            consignment_note(consignment, key, file);
            cache_set_stored(file);
            free(key);
        } else {
            ARRAY_PUSH(cargo->parcels, cargo->count, cargo->capacity,
                       ((struct parcel){file, .key = key}));
        }
    }
}

/* A file that is nowhere holds up nothing else. */
static int send_parcel(void *context, size_t index, struct error *err)
{
    const struct cargo *cargo = context;
    struct parcel *parcel = &cargo->parcels[index];
    const struct lake_options *options = cargo->mirror->options;
    int exists = fs_exists(options->fs, PATH_JOIN(options->directory, parcel->key), err);
    if (exists <= 0)
        return exists;
    struct labels labels = labels_of(parcel->file);
    struct store_upload upload = {.labels = labels.each, .label_count = labels.count};
    parcel->was_sent = true;
    parcel->has_arrived =
        ship_file(cargo->mirror, cargo->consignment, parcel->key, upload, &(uint64_t){0}, err) == 0;
    labels_free(&labels);
    if (!parcel->has_arrived)
        return -1;
    /* At once, so that a long backlog frees the disk as it goes. */
    cache_set_stored(parcel->file);
    return 0;
}

static void report_lost(struct consignment *consignment, const char *key)
{
    if (key && !consignment->has_lost_files)
        report(REPORT_ERROR, "%s is listed, but is neither on the hub's disk nor whole in %s", key,
               store_url(consignment->store));
    consignment->has_lost_files = key != NULL;
}

static int ship_files(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    struct cargo cargo = {.mirror = mirror, .consignment = consignment};
    pack(&cargo, &consignment->passing, TIER_RAW);
    for (enum tier tier = 0; tier < TIERS; tier++)
        pack(&cargo, &consignment->manifest->tiers[tier], tier);
    int result = thread_share_out(cargo.count, MIRROR_REQUESTS_AT_ONCE, send_parcel, &cargo, err);
    const char *lost = NULL;
    for (const struct parcel *each = cargo.parcels; each < cargo.parcels + cargo.count; each++) {
        if (each->has_arrived)
            consignment_note(consignment, each->key, each->file);
        else if (each->was_sent)
            consignment_note(consignment, each->key, each->file)->bytes = 0;
        else
            lost = each->key;
    }
    if (result == 0 && (result = ship_check_wanted(mirror, consignment, err)) == 0) {
        report_lost(consignment, lost);
        file_set_clear(&consignment->passing);
    }
    for (size_t i = 0; i < cargo.count; i++)
        free(cargo.parcels[i].key);
    free(cargo.parcels);
    return result;
}

/* Its key is among the old ones until it is known to be there. */
static int ship_base(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    const char *name = PATH_FORMAT("base-%016" PRIx64 ".ndjson", number);
    const char *key = LAYOUT_PART(&consignment->address, name);
    void *uncertain = map_add(&consignment->old_bases, slice_of(key), 1);
    struct buffer text = {0};
    manifest_write_files(consignment->manifest, &(struct map){0}, &text);
    int result = ship_text(mirror, key, &text, err);
    buffer_free(&text);
    if (result < 0)
        return -1;
    map_remove(&consignment->old_bases, uncertain);
    consignment_retire_base(consignment);
    consignment->base = memory_copy_text(name);
    manifest_name_files(consignment->manifest, &consignment->in_base);
    return 0;
}

static int ship_head(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    const struct manifest *manifest = consignment->manifest;
    struct buffer files = {0};
    struct buffer head = {0};
    int result = 0;
    if (manifest_write_files(manifest, &consignment->in_base, &files) >
        HEAD_LINES + manifest_count_files(manifest) / FILES_PER_HEAD_LINE) {
        result = ship_base(mirror, consignment, err);
        files.length = 0;
    }
    manifest_write_row(manifest, consignment->base, &head);
    buffer_append_slice(&head, buffer_slice(&files));
    if (result == 0 && (result = log_copy_write_missing(mirror, consignment, &head, err)) == 0 &&
        (result = ship_check_wanted(mirror, consignment, err)) == 0)
        result = ship_text(mirror, LAYOUT_PART(&consignment->address, LAYOUT_HEAD), &head, err);
    buffer_free(&files);
    buffer_free(&head);
    return result < 0 ? -1 : clear_old_bases(mirror, consignment, err);
}

int ship_table(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    if (!consignment->is_surveyed && survey_table(mirror, consignment, err) < 0)
        return -1;
    /* Then the store has only what a first shipment left, which was cut short. */
    if (!consignment->manifest)
        return clear_old_bases(mirror, consignment, err) < 0
                   ? -1
                   : clear_unlisted(mirror, consignment, err);
    if (consignment->needs_head) {
        if (ship_files(mirror, consignment, err) < 0 || ship_head(mirror, consignment, err) < 0)
            return -1;
        consignment->needs_head = false;
        consignment->needs_log = true;
    }
    if (consignment->needs_log && log_copy_ship(mirror, consignment, err) < 0)
        return -1;
    return clear_unlisted(mirror, consignment, err);
}
