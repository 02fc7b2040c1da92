/* Deleting from the store. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "lake/mirror/state.h"

/* How often an unlisted file that a query may still want is looked at again. */
#define READER_INTERVAL SECOND

int clear_key(struct mirror *mirror, struct store *store, const char *key, struct error *err)
{
    int result = store_delete(store, key, err);
    mirror->progress += result == 0;
    return result;
}

int clear_old_bases(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    for (void *old; (old = map_first(&consignment->old_bases));) {
        if (clear_key(mirror, mirror->options->store, map_key(old).data, err) < 0)
            return -1;
        map_remove(&consignment->old_bases, old);
    }
    return 0;
}

struct clearance {
    struct mirror *mirror;
    struct store *store;
    char **keys;
    size_t count, capacity;
};

static void condemn(struct clearance *clearance, const char *key)
{
    ARRAY_PUSH(clearance->keys, clearance->count, clearance->capacity, memory_copy_text(key));
}

static int clear_one(void *context, size_t index, struct error *err)
{
    const struct clearance *clearance = context;
    return clear_key(clearance->mirror, clearance->store, clearance->keys[index], err);
}

static int carry_out(struct clearance *clearance, struct error *err)
{
    return thread_share_out(clearance->count, MIRROR_REQUESTS_AT_ONCE, clear_one, clearance, err);
}

static void clearance_free(struct clearance *clearance)
{
    for (size_t i = 0; i < clearance->count; i++)
        free(clearance->keys[i]);
    free(clearance->keys);
}

/* Another engine may be in the middle of a version that has the file, but reads no rollups. */
static int64_t grace_of(const struct mirror *mirror, const struct consignment *consignment,
                        const struct stored_file *file)
{
    bool is_rollup = slice_starts_with(map_key(file), SLICE(FOLDER_ROLLUPS "/"));
    return is_rollup || consignment->is_purging || consignment->log.versions == 0
               ? 0
               : mirror->options->grace;
}

/* Returns when the next of the others is due. */
static int64_t condemn_unlisted(struct clearance *clearance, struct consignment *consignment)
{
    int64_t now = clock_steady();
    int64_t next = NEVER;
    struct map listed = {0};
    if (consignment->manifest)
        manifest_name_files(consignment->manifest, &listed);
    for (struct stored_file *each = map_first(&consignment->stored); each; each = map_next(each)) {
        const char *key = map_key(each).data;
        if (map_find(&listed, slice_of(strrchr(key, '/') + 1)) ||
            (!each->entry && consignment->has_lost_files && !consignment->is_purging))
            continue;
        each->doomed_at = each->doomed_at ? each->doomed_at : now;
        int64_t due = each->doomed_at + grace_of(clearance->mirror, consignment, each);
        if (each->entry && !cache_entry_is_abandoned(each->entry))
            due = MAX(due, now + READER_INTERVAL);
        if (due <= now)
            condemn(clearance, key);
        else
            next = MIN(next, due);
    }
    map_clear(&listed);
    return next;
}

int clear_unlisted(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    struct clearance clearance = {.mirror = mirror, .store = consignment->store};
    int64_t next = condemn_unlisted(&clearance, consignment);
    int result = carry_out(&clearance, err);
    for (size_t i = 0; result == 0 && i < clearance.count; i++) {
        struct stored_file *file = map_find(&consignment->stored, slice_of(clearance.keys[i]));
        cache_entry_release(file->entry);
        map_remove(&consignment->stored, file);
    }
    clearance_free(&clearance);
    consignment->sweep_due = result == 0 ? next : 0;
    if (result == 0 && consignment->is_purging && next != NEVER)
        return error_set(err, ERROR_CONFLICT, "its old files are still being read");
    consignment->is_purging &= result < 0;
    return result;
}

struct clearing {
    struct clearance clearance;
    const char *folder;
    bool (*is_own)(const char *name); /* NULL if all in it are */
};

/* What lies deeper is someone else's, such as another hub's lake. */
static int condemn_found(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    (void)err;
    struct clearing *clearing = context;
    const char *name = key + strlen(clearing->folder) + 1;
    if (!strchr(name, '/') && (!clearing->is_own || clearing->is_own(name)))
        condemn(&clearing->clearance, key);
    return 0;
}

static int clear_folder(struct mirror *mirror, struct store *store, const char *folder,
                        bool (*is_own)(const char *name), struct error *err)
{
    struct clearing clearing = {{.mirror = mirror, .store = store}, folder, is_own};
    int result = store_list(store, PATH_FORMAT("%s/", folder), condemn_found, &clearing, err) < 0
                     ? -1
                     : carry_out(&clearing.clearance, err);
    clearance_free(&clearing.clearance);
    return result;
}

/* Swift's listings can lack what was put a moment ago. */
static int clear_known(struct mirror *mirror, const struct consignment *consignment,
                       struct error *err)
{
    struct clearance clearance = {.mirror = mirror, .store = consignment->store};
    for (void *each = map_first(&consignment->log.sizes); each; each = map_next(each))
        condemn(&clearance, PATH_FORMAT("%s/" DELTA_LOG_DIRECTORY "/%s", consignment->address.table,
                                        map_key(each).data));
    for (void *each = map_first(&consignment->stored); each; each = map_next(each))
        condemn(&clearance, map_key(each).data);
    int result = carry_out(&clearance, err);
    clearance_free(&clearance);
    return result;
}

/* The head goes first, so that no hub is rebuilt with half of the table. What is left of its
 * manifest's folder is what tells a later start to finish this. */
int clear_dropped(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    const struct table_address *address = &consignment->address;
    struct store *home = mirror->options->store;
    struct store *store = consignment->store;
    if (!consignment->may_have_claim)
        return 0;
    if (clear_key(mirror, home, LAYOUT_PART(address, LAYOUT_HEAD), err) < 0 ||
        (store != home && store_prepare(store, err) < 0) ||
        clear_known(mirror, consignment, err) < 0 ||
        clear_folder(mirror, store, PATH_JOIN(address->table, DELTA_LOG_DIRECTORY), NULL, err) <
            0 ||
        clear_folder(mirror, store, address->table, folder_is_file_name, err) < 0 ||
        (*address->rollups &&
         clear_folder(mirror, store, address->rollups, folder_is_file_name, err) < 0))
        return -1;
    /* The stream's other table may still be in it, and an empty container does no harm. */
    if (store != home)
        store_retire(store, &(struct error){0});
    return clear_folder(mirror, home, PATH_FORMAT(LAYOUT_TABLES "%s", address->label), NULL, err);
}
