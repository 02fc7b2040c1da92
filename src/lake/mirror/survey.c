/* Finding out what the store has, and whether it may be changed. */
#include "base/memory.h"
#include "base/thread.h"
#include "lake/mirror/state.h"

static int refuse_occupied(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    const struct consignment *consignment = context;
    return error_set(err, ERROR_CONFLICT,
                     "%s has %s, which this hub did not write: move that folder away",
                     store_url(consignment->store), key);
}

/* The claim is what allows the folder to be cleared one day. */
static int claim(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    const struct table_address *address = &consignment->address;
    if ((mirror->tenancy.is_per_stream && store_prepare(consignment->store, err) < 0) ||
        store_list(consignment->store, PATH_FORMAT("%s/", address->table), refuse_occupied,
                   consignment, err) < 0)
        return -1;
    /* A put that seems to fail may have been done. */
    consignment->may_have_claim = true;
    if (store_put(mirror->options->store, LAYOUT_PART(address, LAYOUT_CLAIM),
                  &(struct store_upload){.bytes = SLICE("\n")}, err) < 0)
        return -1;
    consignment->is_claimed = true;
    return 0;
}

/* What is neither the lake's file nor in the Delta log is somebody else's, and is left alone. */
static int note_object(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)err;
    struct consignment *consignment = context;
    const char *name = strrchr(key, '/') + 1;
    struct slice folder = slice_between(key, name - 1);
    const struct table_address *address = &consignment->address;
    if (slice_is(folder, PATH_FORMAT("%s/" DELTA_LOG_DIRECTORY, address->table)))
        log_copy_note(&consignment->log, name, bytes);
    bool is_in_place = slice_is(folder, address->table) || slice_is(folder, address->rollups);
    if (!is_in_place || !folder_is_file_name(name))
        return 0;
    struct stored_file *file = map_find(&consignment->stored, slice_of(key));
    if (!file)
        file = map_add(&consignment->stored, slice_of(key), sizeof *file);
    file->bytes = bytes;
    return 0;
}

static int note_base(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    (void)err;
    struct consignment *consignment = context;
    const char *name = strrchr(key, '/') + 1;
    if (strcmp(name, LAYOUT_CLAIM) != 0 && strcmp(name, LAYOUT_HEAD) != 0 &&
        !map_find(&consignment->old_bases, slice_of(key)))
        map_add(&consignment->old_bases, slice_of(key), 1);
    return 0;
}

static int list_table(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    const struct table_address *address = &consignment->address;
    if (store_list(consignment->store, PATH_FORMAT("%s/", address->table), note_object, consignment,
                   err) < 0 ||
        (*address->rollups && store_list(consignment->store, PATH_FORMAT("%s/", address->rollups),
                                         note_object, consignment, err) < 0))
        return -1;
    return store_list(mirror->options->store, LAYOUT_PART(address, ""), note_base, consignment,
                      err);
}

/* It adds to what is known, for Swift's listings can lack what was put a moment ago. */
int survey_table(struct mirror *mirror, struct consignment *consignment, struct error *err)
{
    consignment_retire_base(consignment);
    int result = consignment->is_claimed ? list_table(mirror, consignment, err)
                                         : claim(mirror, consignment, err);
    consignment->is_surveyed = result == 0 && log_copy_compare(mirror, consignment, err) == 0;
    return consignment->is_surveyed ? 0 : -1;
}

static int refuse_ahead(const char *table, struct error *err)
{
    return error_set(err, ERROR_CONFLICT,
                     "it has more of the table \"%s\" than the catalogue lists: stop any other "
                     "writer, and start a hub with an empty --data, which rebuilds the catalogue",
                     table);
}

static int note_stream(void *exists, sqlite3_stmt *row, struct error *err)
{
    (void)row;
    (void)err;
    *(bool *)exists = true;
    return 0;
}

/* Of a table that the catalogue does not list. It has been dropped only if this catalogue has had
 * its stream and deleted that. Returns 1 or 0, or -1. */
static int was_dropped(const struct mirror *mirror, const struct table_address *address,
                       const char *part, struct error *err)
{
    bool has_stream = false;
    if (database_select(mirror->options->database, note_stream, &has_stream, err,
                        "SELECT 1 FROM documents WHERE id = ?", "i", address->stream) < 0)
        return -1;
    /* One whose first head never came is left out of a rebuild, and begins again. */
    if (address->stream > mirror->last_id_at_start ||
        (has_stream && strcmp(part, LAYOUT_HEAD) == 0))
        return refuse_ahead(address->table, err);
    return !has_stream;
}

static int note_table(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    struct mirror *mirror = context;
    struct table_address address;
    const char *part = layout_read_label(key, &address);
    if (!part)
        return 0;
    pthread_mutex_lock(&mirror->lock);
    struct consignment *consignment = map_find(&mirror->consignments, slice_of(address.label));
    bool is_listed = consignment && consignment->versions_at_start > 0;
    pthread_mutex_unlock(&mirror->lock);
    int is_dropped = is_listed ? 0 : was_dropped(mirror, &address, part, err);
    if (is_dropped < 0)
        return -1;
    pthread_mutex_lock(&mirror->lock);
    consignment = mirror_consignment(mirror, address.table, address.stream);
    consignment->is_claimed = consignment->may_have_claim = true;
    consignment->is_dropped |= is_dropped;
    consignment->sweep_due = 0;
    pthread_mutex_unlock(&mirror->lock);
    return 0;
}

struct claimed {
    struct mirror *mirror;
    struct consignment **all;
    size_t count, capacity;
};

static int survey_claimed(void *context, size_t index, struct error *err)
{
    const struct claimed *claimed = context;
    struct consignment *consignment = claimed->all[index];
    if (!consignment->is_surveyed && survey_table(claimed->mirror, consignment, err) < 0)
        return error_prefix(err, "the table \"%s\"", consignment->address.table);
    claimed->mirror->progress++;
    return consignment->log.versions > consignment->versions_at_start
               ? refuse_ahead(consignment->address.table, err)
               : 0;
}

int survey_store(struct mirror *mirror, struct error *err)
{
    if (store_list(mirror->options->store, LAYOUT_TABLES, note_table, mirror, err) < 0)
        return -1;
    struct claimed claimed = {.mirror = mirror};
    pthread_mutex_lock(&mirror->lock);
    for (struct consignment *each = map_first(&mirror->consignments); each; each = map_next(each))
        if (each->is_claimed && !each->is_dropped)
            ARRAY_PUSH(claimed.all, claimed.count, claimed.capacity, each);
    pthread_mutex_unlock(&mirror->lock);
    int result =
        thread_share_out(claimed.count, MIRROR_TABLES_AT_ONCE, survey_claimed, &claimed, err);
    free(claimed.all);
    return result;
}
