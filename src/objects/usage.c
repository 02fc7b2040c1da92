/* What each bucket holds, and its quota. */
#include "base/memory.h"
#include "objects/bucket.h"
#include "objects/internal.h"

#include <inttypes.h>

static int add_up(struct objects *objects, uint64_t bucket, struct bucket_usage *usage,
                  struct error *err)
{
    struct object *page = memory_new(OBJECTS_PAGE, sizeof *page);
    char after[OBJECT_KEY_MAX + 1] = "";
    int count = 0;
    do {
        count = object_index_list(objects->index, bucket, "", after, page, OBJECTS_PAGE, err);
        for (int i = 0; i < count; i++) {
            usage->count++;
            usage->bytes += page[i].bytes;
            snprintf(after, sizeof after, "%s", page[i].key);
            object_free(&page[i]);
        }
    } while (count == OBJECTS_PAGE);
    free(page);
    return count < 0 ? -1 : 0;
}

static struct bucket_usage *find_usage(struct objects *objects, uint64_t bucket, struct error *err)
{
    struct bucket_usage *usage = map_find(&objects->usages, MAP_KEY(bucket));
    struct bucket_usage sum = {0};
    if (!usage && add_up(objects, bucket, &sum, err) == 0) {
        usage = map_add(&objects->usages, MAP_KEY(bucket), sizeof *usage);
        *usage = sum;
    }
    return usage;
}

int objects_usage(struct objects *objects, uint64_t bucket, struct bucket_usage *usage,
                  struct error *err)
{
    pthread_mutex_lock(&objects->commit_lock);
    const struct bucket_usage *found = find_usage(objects, bucket, err);
    if (found)
        *usage = *found;
    pthread_mutex_unlock(&objects->commit_lock);
    return found ? 0 : -1;
}

/* In a bucket that is over its quota, an object can still give way to one that is no larger. */
static uint64_t room_in(const struct document *bucket, const struct bucket_usage *usage,
                        const struct object *present)
{
    uint64_t quota = bucket_quota(bucket);
    return quota - MIN(quota, usage->bytes) + (present ? present->bytes : 0);
}

int objects_room(struct objects *objects, const struct document *bucket, const char *key,
                 uint64_t *room, struct error *err)
{
    *room = UINT64_MAX;
    if (!bucket_quota(bucket))
        return 0;
    struct object present = {0};
    pthread_mutex_lock(&objects->commit_lock);
    const struct bucket_usage *usage = find_usage(objects, bucket->id, err);
    int found = usage ? object_index_get(objects->index, bucket->id, key, &present, err) : -1;
    if (found >= 0)
        *room = room_in(bucket, usage, &present);
    pthread_mutex_unlock(&objects->commit_lock);
    object_free(&present);
    return MIN(found, 0);
}

int objects_refuse_for_quota(const struct document *bucket, struct error *err)
{
    return error_set(err, ERROR_TOO_LARGE,
                     "the bucket \"%s\" would pass its quota of %" PRIu64 " bytes", bucket->name,
                     bucket_quota(bucket));
}

int usage_check(struct objects *objects, const struct document *bucket, const struct object *before,
                const struct object *after, struct error *err)
{
    if (!after || !bucket_quota(bucket))
        return 0;
    const struct bucket_usage *usage = find_usage(objects, bucket->id, err);
    if (!usage)
        return -1;
    return after->bytes <= room_in(bucket, usage, before) ? 0
                                                          : objects_refuse_for_quota(bucket, err);
}

void usage_change(struct objects *objects, uint64_t bucket, const struct object *before,
                  const struct object *after)
{
    struct bucket_usage *usage = map_find(&objects->usages, MAP_KEY(bucket));
    if (usage && before)
        *usage = (struct bucket_usage){usage->count - 1, usage->bytes - before->bytes};
    if (usage && after)
        *usage = (struct bucket_usage){usage->count + 1, usage->bytes + after->bytes};
}

void usage_forget(struct objects *objects, uint64_t bucket)
{
    pthread_mutex_lock(&objects->commit_lock);
    struct bucket_usage *usage = map_find(&objects->usages, MAP_KEY(bucket));
    if (usage)
        map_remove(&objects->usages, usage);
    pthread_mutex_unlock(&objects->commit_lock);
}
