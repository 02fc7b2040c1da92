#include "memory_store.h"

#include "remote/store/driver.h"

struct buffer *shelving_find(const struct shelving *shelving, const char *key)
{
    return map_find(&shelving->objects, slice_of(key));
}

void shelving_copy(struct shelving *to, const struct shelving *from)
{
    for (struct buffer *each = map_first(&from->objects); each; each = map_next(each))
        buffer_append_slice(map_add(&to->objects, map_key(each), sizeof *each), buffer_slice(each));
}

void shelving_clear(struct shelving *shelving)
{
    for (struct buffer *each = map_first(&shelving->objects); each; each = map_next(each))
        buffer_free(each);
    map_clear(&shelving->objects);
}

static struct verdict judge(const struct shelving *shelving, enum request_kind kind,
                            const char *key)
{
    return shelving->judge ? shelving->judge(kind, key) : (struct verdict){0};
}

static int conclude(struct verdict verdict, struct error *err)
{
    return verdict.failure ? error_set(err, verdict.failure, "the test fails it") : 0;
}

/* Takes the content, which is NULL for a delete. */
static int change(struct shelving *shelving, const char *key, struct buffer *content,
                  struct error *err)
{
    enum request_kind kind = content ? REQUEST_PUT : REQUEST_DELETE;
    struct verdict verdict = judge(shelving, kind, key);
    if (verdict.failure && !verdict.has_effect) {
        if (content)
            buffer_free(content);
        return conclude(verdict, err);
    }
    pthread_mutex_lock(&shelving->lock);
    struct buffer *old = shelving_find(shelving, key);
    if (old) {
        buffer_free(old);
        map_remove(&shelving->objects, old);
    }
    if (content)
        *(struct buffer *)map_add(&shelving->objects, slice_of(key), sizeof *content) = *content;
    if (shelving->changed)
        shelving->changed(kind, key);
    pthread_mutex_unlock(&shelving->lock);
    return conclude(verdict, err);
}

static int put(struct store *store, const char *name, const struct store_upload *upload,
               struct error *err)
{
    struct buffer content = {0};
    int64_t size = upload_size(upload, err);
    if (size < 0 ||
        upload_read(upload, buffer_reserve(&content, (size_t)size), (size_t)size, 0, err) < 0) {
        buffer_free(&content);
        return -1;
    }
    content.length = (size_t)size;
    return change(store->account, name, &content, err);
}

static int remove_object(struct store *store, const char *name, struct error *err)
{
    return change(store->account, name, NULL, err);
}

static int get(struct store *store, const char *name, struct download *download, struct error *err)
{
    struct shelving *shelving = store->account;
    if (conclude(judge(shelving, REQUEST_GET, name), err) < 0)
        return -1;
    pthread_mutex_lock(&shelving->lock);
    const struct buffer *content = shelving_find(shelving, name);
    int result = content ? download_add(download, buffer_slice(content), err)
                         : error_set(err, ERROR_NOT_FOUND, "there is no such object");
    pthread_mutex_unlock(&shelving->lock);
    return result;
}

static int list(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err)
{
    struct shelving *shelving = store->account;
    int result = conclude(judge(shelving, REQUEST_LIST, folder), err);
    struct map sizes = {0};
    pthread_mutex_lock(&shelving->lock);
    for (struct buffer *each = map_first(&shelving->objects); each; each = map_next(each))
        if (slice_starts_with(map_key(each), slice_of(folder)))
            *(size_t *)map_add(&sizes, map_key(each), sizeof(size_t)) = each->length;
    pthread_mutex_unlock(&shelving->lock);
    for (size_t *size = map_first(&sizes); result == 0 && size; size = map_next(size))
        result = visit(context, map_key(size).data, *size, err);
    map_clear(&sizes);
    return result;
}

static int prepare(struct store *store, struct error *err)
{
    (void)store, (void)err;
    return 0;
}

struct store *memory_store_open(struct shelving *shelving, const char *path)
{
    static const struct store_driver driver = {
        .prepare = prepare, .put = put, .get = get, .remove = remove_object, .list = list};
    struct store *store = store_open_directory(NULL, path);
    store->driver = &driver;
    store->account = shelving;
    return store;
}
