/* Putting and deleting objects, so that a crash at any point leaves the old or the new. */
#include "base/clock.h"
#include "base/memory.h"
#include "objects/blob.h"
#include "objects/bucket.h"
#include "objects/spool.h"

#include <xxhash.h>

struct edit {
    uint64_t bucket;
    const char *key;
    struct object *after; /* NULL to delete */
    struct object_guard guard;
    struct object before; /* zeroed if there is none */
};

static pthread_mutex_t *lock_of(struct objects *objects, uint64_t bucket, const char *key)
{
    return &objects->key_locks[XXH3_64bits_withSeed(key, strlen(key), bucket) % KEY_LOCKS];
}

static struct doubt doubt_about(const struct object *object)
{
    return (struct doubt){object->bucket, object->key, object->blob};
}

static int settle_locked(struct objects *objects, const struct doubt *doubt, struct error *err)
{
    struct object present = {0};
    int result = object_index_get(objects->index, doubt->bucket, doubt->key, &present, err);
    bool is_in_use = result > 0 && present.blob && strcmp(present.blob, doubt->blob) == 0;
    /* A delete that failed may have got as far as the record. */
    if (result >= 0)
        result = is_in_use ? blob_write_record(objects, &present, err)
                           : blob_remove_record(objects, doubt->blob, err);
    object_free(&present);
    if (result < 0 || (!is_in_use && pin_await(objects, doubt->blob)))
        return result;
    if (!is_in_use && blob_remove(objects, doubt->blob, err) < 0)
        return -1;
    return object_journal_remove(objects->journal, doubt->blob, err);
}

int objects_settle(struct objects *objects, const struct doubt *doubt, struct error *err)
{
    if (blob_is_in_store(doubt->blob) && blob_check_tenancy(objects, err) < 0)
        return -1;
    pthread_mutex_t *lock = lock_of(objects, doubt->bucket, doubt->key);
    pthread_mutex_lock(lock);
    int result = settle_locked(objects, doubt, err);
    pthread_mutex_unlock(lock);
    return result;
}

/* The keeper takes the same lock before it empties a deleted bucket, so nothing enters after. */
static int commit(struct objects *objects, const struct edit *edit, struct error *err)
{
    const struct object *before = edit->before.key ? &edit->before : NULL;
    pthread_mutex_lock(&objects->commit_lock);
    struct snapshot *snapshot = catalog_snapshot(objects->catalog);
    const struct document *bucket = snapshot_find_id(snapshot, &bucket_kind, edit->bucket);
    int result = bucket ? usage_check(objects, bucket, before, edit->after, err)
                        : error_set(err, ERROR_NOT_FOUND, "the bucket has been deleted");
    if (result == 0)
        result = edit->after ? object_index_put(objects->index, edit->after, 1, err)
                             : object_index_delete(objects->index, edit->bucket, edit->key, err);
    if (result == 0)
        usage_change(objects, edit->bucket, before, edit->after);
    pthread_mutex_unlock(&objects->commit_lock);
    snapshot_release(snapshot);
    return result;
}

/* The store's records change first, so that a hub rebuilt from them has all that was acknowledged.
 * Of two records of one key, the later `modified` stands. */
static int apply(struct objects *objects, struct edit *edit, struct error *err)
{
    struct object *before = &edit->before;
    int found = object_index_get(objects->index, edit->bucket, edit->key, before, err);
    if (found < 0 || edit->guard.check(edit->guard.context, found ? before : NULL, err) < 0)
        return -1;
    if (!found && !edit->after)
        return error_set(err, ERROR_NOT_FOUND, "there is no such object");
    struct doubt old = doubt_about(before);
    if (found && object_journal_add(objects->journal, &old, err) < 0)
        return -1;
    if (edit->after && !edit->after->modified) {
        int64_t now = clock_now();
        edit->after->modified = MAX(now, before->modified + 1);
    }
    int result = edit->after ? blob_write_record(objects, edit->after, err)
                             : blob_remove_record(objects, before->blob, err);
    if (result < 0 || commit(objects, edit, err) < 0)
        return -1;
    struct error ignored;
    if ((edit->after && object_journal_remove(objects->journal, edit->after->blob, &ignored) < 0) ||
        (found && settle_locked(objects, &old, &ignored) < 0))
        objects_wake(objects);
    return !found;
}

static int make_edit(struct objects *objects, struct edit *edit, struct error *err)
{
    if (blob_check_tenancy(objects, err) < 0)
        return -1;
    pthread_mutex_t *lock = lock_of(objects, edit->bucket, edit->key);
    pthread_mutex_lock(lock);
    int result = apply(objects, edit, err);
    pthread_mutex_unlock(lock);
    object_free(&edit->before);
    return result;
}

int objects_put(struct objects *objects, struct object *object, struct file *spool,
                struct object_guard guard, struct error *err)
{
    if (blob_check_tenancy(objects, err) < 0 ||
        (!object->checksum && !(object->checksum = spool_checksum(spool, err))))
        return -1;
    free(object->blob);
    object->blob = blob_new_name(objects, object->bucket);
    pthread_mutex_lock(&objects->pin_lock);
    pin_add(objects, object->blob);
    pthread_mutex_unlock(&objects->pin_lock);
    struct doubt doubt = doubt_about(object);
    struct edit edit = {object->bucket, object->key, object, .guard = guard};
    bool is_written = object_journal_add(objects->journal, &doubt, err) == 0 &&
                      blob_write(objects, object->blob, spool, err) == 0;
    int result = is_written ? make_edit(objects, &edit, err) : -1;
    pin_drop(objects, object->blob);
    if (result < 0)
        objects_wake(objects);
    return result;
}

int objects_delete(struct objects *objects, uint64_t bucket, const char *key,
                   struct object_guard guard, struct error *err)
{
    int result = make_edit(objects, &(struct edit){bucket, key, .guard = guard}, err);
    if (result < 0)
        objects_wake(objects);
    return result;
}
