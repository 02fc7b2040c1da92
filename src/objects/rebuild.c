/* Making the index again from the records in the store. */
#include "base/memory.h"
#include "base/report.h"
#include "objects/blob.h"

/* Objects wait here, so that many share one sync. */
struct rebuild {
    struct objects *objects;
    struct object waiting[OBJECTS_PAGE];
    size_t count;
};

static void drop_waiting(struct rebuild *rebuild)
{
    while (rebuild->count > 0)
        object_free(&rebuild->waiting[--rebuild->count]);
}

static int store_waiting(struct rebuild *rebuild, struct error *err)
{
    int result = object_index_put(rebuild->objects->index, rebuild->waiting, rebuild->count, err);
    for (size_t i = 0; i < rebuild->count; i++)
        usage_forget(rebuild->objects, rebuild->waiting[i].bucket);
    drop_waiting(rebuild);
    return result;
}

static bool has_namesake(const struct rebuild *rebuild, const struct object *object)
{
    for (size_t i = 0; i < rebuild->count; i++)
        if (rebuild->waiting[i].bucket == object->bucket &&
            strcmp(rebuild->waiting[i].key, object->key) == 0)
            return true;
    return false;
}

/* Returns whether it belongs in the index, or -1. Of two with one key the older was being replaced,
 * and must go, or it would come back once the newer is deleted. */
static int judge(struct objects *objects, const struct object *found, struct error *err)
{
    /* The journal's are those of changes that were cut short, on which the index has decided. */
    int is_in_doubt = object_journal_has(objects->journal, found->blob, err);
    if (is_in_doubt != 0)
        return MIN(is_in_doubt, 0);
    struct object present = {0};
    int result = object_index_get(objects->index, found->bucket, found->key, &present, err);
    if (result <= 0)
        return result < 0 ? -1 : 1;
    result = 0;
    if (strcmp(present.blob, found->blob) != 0) {
        bool is_newer = found->modified > present.modified;
        struct doubt older = {found->bucket, found->key, is_newer ? present.blob : found->blob};
        result = object_journal_add(objects->journal, &older, err) < 0 ? -1 : is_newer;
    }
    object_free(&present);
    return result;
}

static bool is_record(const char *key)
{
    struct slice text = slice_of(key);
    return text.length > strlen(BLOB_STORE_FOLDER BLOB_RECORD_ENDING) &&
           slice_is(slice_after(text, text.length - strlen(BLOB_RECORD_ENDING)),
                    BLOB_RECORD_ENDING);
}

static int take_record(void *context, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    struct rebuild *rebuild = context;
    struct object found = {0};
    int result = is_record(key) ? blob_read_record(rebuild->objects, key, &found, err) : 0;
    /* A listing can be out of date, and one damaged record should not cost all the others. */
    if (result < 0 && (err->code == ERROR_NOT_FOUND || err->code == ERROR_INVALID)) {
        report(REPORT_WARNING, "the object's record %s is passed over: %s", key, err->message);
        return 0;
    }
    if (result <= 0)
        return result < 0 ? error_prefix(err, "%s", key) : 0;
    bool must_store = rebuild->count == OBJECTS_PAGE || has_namesake(rebuild, &found);
    result =
        must_store && store_waiting(rebuild, err) < 0 ? -1 : judge(rebuild->objects, &found, err);
    if (result > 0)
        rebuild->waiting[rebuild->count++] = found;
    else
        object_free(&found);
    return MIN(result, 0);
}

int objects_rebuild(struct objects *objects, struct error *err)
{
    if (!objects->store)
        return 0;
    struct rebuild *rebuild = memory_new(1, sizeof *rebuild);
    rebuild->objects = objects;
    int result = store_list(objects->store, BLOB_STORE_FOLDER, take_record, rebuild, err) < 0
                     ? -1
                     : store_waiting(rebuild, err);
    drop_waiting(rebuild);
    free(rebuild);
    return result < 0 ? error_prefix(err, "cannot rebuild the index of objects") : 0;
}
