/* The thread that settles the journal, empties deleted buckets, and moves content to the store. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "objects/blob.h"
#include "objects/bucket.h"

#define PAUSE_MIN SECOND
#define PAUSE_MAX (30 * SECOND)

struct keeper {
    struct objects *objects;
    pthread_t thread;
    bool has_started;
    atomic_bool is_stopping;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool is_wanted;

    /* All before this bucket's id and this key in it has moved to the store. */
    uint64_t moving_bucket;
    char moved_key[OBJECT_KEY_MAX + 1];
    struct object page[OBJECTS_PAGE];
};

/* Blobs on the disk come first, so a store that is down holds none of them up. */
static int settle_all(struct keeper *keeper, struct error *err)
{
    struct objects *objects = keeper->objects;
    struct doubt doubt = {0};
    int result = 0;
    while (result >= 0 && !keeper->is_stopping &&
           (result = object_journal_next(objects->journal, &doubt, err)) > 0)
        if (!pin_await(objects, doubt.blob))
            result = objects_settle(objects, &doubt, err);
    doubt_free(&doubt);
    return MIN(result, 0);
}

static int forget_page(struct keeper *keeper, uint64_t bucket, struct error *err)
{
    struct objects *objects = keeper->objects;
    int count = object_index_list(objects->index, bucket, "", "", keeper->page, OBJECTS_PAGE, err);
    int result = count;
    for (int i = 0; i < count; i++) {
        struct object *object = &keeper->page[i];
        if (result >= 0 && !objects->store && object->blob && blob_is_in_store(object->blob))
            result = error_set(err, ERROR_IO,
                               "a deleted bucket has objects in a store, and there is no --lake");
        if (result >= 0 && object_index_delete(objects->index, bucket, object->key, err) < 0)
            result = -1;
        object_free(object);
    }
    return result;
}

/* A page at a time. Returns 1 if a bucket was in hand, 0 if there is none, or -1. */
static int empty_deleted(struct keeper *keeper, struct error *err)
{
    struct objects *objects = keeper->objects;
    struct snapshot *snapshot = catalog_snapshot(objects->catalog);
    const struct shelf *shelf = snapshot_shelf(snapshot, &bucket_remains_kind);
    int result = 0;
    bool has_failed = false;
    for (size_t i = 0; result <= 0 && i < shelf->count && !keeper->is_stopping; i++) {
        uint64_t bucket = bucket_remains_id(shelf->documents[i]);
        usage_forget(objects, bucket);
        result = forget_page(keeper, bucket, err);
        if (result == 0 && (blob_remove_bucket(objects, bucket, err) < 0 ||
                            catalog_delete(objects->catalog, shelf->documents[i], err) < 0))
            result = -1;
        has_failed = has_failed || result < 0;
    }
    snapshot_release(snapshot);
    return result > 0 ? 1 : has_failed ? -1 : 0;
}

static int check_unchanged(void *blob, const struct object *present, struct error *err)
{
    if (present && strcmp(present->blob, blob) == 0)
        return 0;
    return error_set(err, ERROR_NOT_FOUND, "it has been replaced or deleted");
}

/* One that has gone meanwhile needs no moving. */
static int move_object(struct objects *objects, struct object *object, struct error *err)
{
    if (!object->blob || blob_is_in_store(object->blob))
        return 0;
    struct file file = {0};
    char *blob = memory_copy_text(object->blob);
    int result = blob_open(objects, blob, &file, err);
    if (result == 0)
        result =
            objects_put(objects, object, &file, (struct object_guard){check_unchanged, blob}, err);
    file_close(&file);
    free(blob);
    return result < 0 && err->code != ERROR_NOT_FOUND ? -1 : 0;
}

/* Returns how many objects it has passed, or -1. */
static int move_page(struct keeper *keeper, struct error *err)
{
    struct objects *objects = keeper->objects;
    int count = object_index_list(objects->index, keeper->moving_bucket, "", keeper->moved_key,
                                  keeper->page, OBJECTS_PAGE, err);
    int result = count;
    for (int i = 0; i < count; i++) {
        if (result >= 0 && !keeper->is_stopping) {
            if (move_object(objects, &keeper->page[i], err) < 0)
                result = -1;
            else
                snprintf(keeper->moved_key, sizeof keeper->moved_key, "%s", keeper->page[i].key);
        }
        object_free(&keeper->page[i]);
    }
    return result;
}

/* The least id from `first` on, or zero. */
static uint64_t next_bucket(struct objects *objects, uint64_t first)
{
    struct snapshot *snapshot = catalog_snapshot(objects->catalog);
    const struct shelf *buckets = snapshot_shelf(snapshot, &bucket_kind);
    uint64_t least = 0;
    for (size_t i = 0; i < buckets->count; i++)
        if (buckets->documents[i]->id >= first && (!least || buckets->documents[i]->id < least))
            least = buckets->documents[i]->id;
    snapshot_release(snapshot);
    return least;
}

/* A page at a time. Returns 1 if there may be more, 0 if there is not, or -1. */
static int move_to_store(struct keeper *keeper, struct error *err)
{
    struct objects *objects = keeper->objects;
    uint64_t bucket = objects->store ? next_bucket(objects, keeper->moving_bucket) : 0;
    if (!bucket)
        return 0;
    if (bucket != keeper->moving_bucket)
        *keeper->moved_key = '\0';
    keeper->moving_bucket = bucket;
    char *folder = blob_folder(objects, bucket);
    int result = fs_exists(objects->fs, folder, err);
    if (result > 0)
        result = move_page(keeper, err);
    if (result == 0) {
        /* Without its folder, the next start need not read the bucket's index. */
        fs_remove(objects->fs, folder, &(struct error){0});
        keeper->moving_bucket++;
        *keeper->moved_key = '\0';
    }
    free(folder);
    return result < 0 ? -1 : 1;
}

/* Returns 1 if there is more to do now, -1 if only what has failed is left, or else 0. */
static int tend(struct keeper *keeper, struct error *err)
{
    int settled = settle_all(keeper, err);
    int emptied = empty_deleted(keeper, err);
    /* Each try that fails adds to the journal. */
    int moved = settled < 0 ? 0 : move_to_store(keeper, err);
    if (emptied > 0 || moved > 0)
        return 1;
    return settled < 0 || emptied < 0 || moved < 0 ? -1 : 0;
}

/* After a failure it rests for the whole pause, or its own tries would keep waking it. */
static void rest(struct keeper *keeper, int64_t pause)
{
    int64_t deadline = clock_steady() + pause;
    pthread_mutex_lock(&keeper->lock);
    while (!keeper->is_stopping && pause > 0 &&
           thread_wait_until(&keeper->woken, &keeper->lock, deadline))
        continue;
    while (!keeper->is_stopping && pause == 0 && !keeper->is_wanted)
        pthread_cond_wait(&keeper->woken, &keeper->lock);
    keeper->is_wanted = false;
    pthread_mutex_unlock(&keeper->lock);
}

static void *run(void *context)
{
    struct keeper *keeper = context;
    int64_t pause = 0;
    while (!keeper->is_stopping) {
        struct error err;
        int result = tend(keeper, &err);
        if (result < 0 && pause == 0 && !keeper->is_stopping)
            report(REPORT_WARNING, "the upkeep of objects will be tried again: %s", err.message);
        pause = result < 0 ? MIN(MAX(2 * pause, PAUSE_MIN), PAUSE_MAX) : 0;
        if (result <= 0)
            rest(keeper, pause);
    }
    return NULL;
}

struct keeper *keeper_new(struct objects *objects)
{
    struct keeper *keeper = memory_new(1, sizeof *keeper);
    keeper->objects = objects;
    pthread_mutex_init(&keeper->lock, NULL);
    pthread_cond_init(&keeper->woken, NULL);
    return keeper;
}

void objects_start(struct objects *objects)
{
    objects->keeper->has_started = true;
    objects->keeper->thread = thread_start("objects", run, objects->keeper);
}

void objects_wake(struct objects *objects)
{
    struct keeper *keeper = objects->keeper;
    pthread_mutex_lock(&keeper->lock);
    keeper->is_wanted = true;
    pthread_cond_signal(&keeper->woken);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_free(struct keeper *keeper)
{
    keeper->is_stopping = true;
    objects_wake(keeper->objects);
    if (keeper->has_started)
        pthread_join(keeper->thread, NULL);
    free(keeper);
}
