#include "objects/blob.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/report.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "lake/mirror/tenancy.h"
#include "objects/bucket.h"

#include <inttypes.h>

#define IN_STORE "store/"
#define RECORD_VERSION 1
#define REPORT_INTERVAL (10 * SECOND)
#define RECORD_BYTES_MAX (128 * KIB)

#define PATH_OF(objects, blob) PATH_JOIN((objects)->directory, place_of(blob))
#define KEY_OF(blob, ending) PATH_FORMAT(BLOB_STORE_FOLDER "%s%s", place_of(blob), ending)

char *blob_new_name(const struct objects *objects, uint64_t bucket)
{
    unsigned char bytes[16];
    char id[2 * sizeof bytes + 1];
    random_fill(bytes, sizeof bytes);
    text_write_hex(id, bytes, sizeof bytes);
    return memory_printf("%s%" PRIu64 "/%s", objects->store ? IN_STORE : "disk/", bucket, id);
}

bool blob_is_in_store(const char *blob)
{
    return slice_starts_with(slice_of(blob), SLICE(IN_STORE));
}

/* "<bucket>/<id>" */
static const char *place_of(const char *blob)
{
    const char *slash = strchr(blob, '/');
    return slash ? slash + 1 : blob;
}

/* Whatever the store says, the caller can only try again: an absent blob is no absent object.
 * Where the store is, and what it holds, is for the operator to know. */
static int blame_store(struct error *err)
{
    static _Atomic int64_t next_report;
    if (clock_steady() >= next_report) {
        next_report = clock_steady() + REPORT_INTERVAL;
        report(REPORT_WARNING, "objects are out of reach: %s", err->message);
    }
    return error_set(err, ERROR_IO, "the object store fails: the hub's own output says why");
}

static int check_store(const struct objects *objects, struct error *err)
{
    if (objects->store)
        return 0;
    return error_set(err, ERROR_IO,
                     "the content is in an object store, and the hub was started without --lake");
}

int blob_check_tenancy(struct objects *objects, struct error *err)
{
    struct tenancy tenancy = {.hub = objects->tenant};
    return objects->store && tenancy_check(objects->store, &tenancy, err) < 0 ? blame_store(err)
                                                                              : 0;
}

static int upload(struct objects *objects, const char *key, const struct store_upload *content,
                  struct error *err)
{
    if (check_store(objects, err) < 0)
        return -1;
    return store_put(objects->store, key, content, err) < 0 ? blame_store(err) : 0;
}

static int remove_from_store(struct objects *objects, const char *key, struct error *err)
{
    if (check_store(objects, err) < 0)
        return -1;
    return store_delete(objects->store, key, err) < 0 ? blame_store(err) : 0;
}

static uint64_t bucket_of(const char *blob)
{
    return strtoull(place_of(blob), NULL, 10);
}

/* Making it costs a sync even if it is there. */
static int make_folder(struct objects *objects, uint64_t bucket, struct error *err)
{
    _Atomic uint64_t *synced = &objects->synced_folders[bucket % SYNCED_FOLDERS];
    char *folder = blob_folder(objects, bucket);
    bool is_made = (*synced == bucket && fs_exists(objects->fs, folder, err) > 0) ||
                   fs_make_directory(objects->fs, folder, err) == 0;
    free(folder);
    *synced = is_made ? bucket : 0;
    return is_made ? 0 : -1;
}

int blob_write(struct objects *objects, const char *blob, struct file *file, struct error *err)
{
    if (blob_is_in_store(blob))
        return upload(objects, KEY_OF(blob, ""), &(struct store_upload){.file = file}, err);
    if (make_folder(objects, bucket_of(blob), err) < 0)
        return -1;
    return file_publish(file, PATH_OF(objects, blob), err);
}

int blob_remove(struct objects *objects, const char *blob, struct error *err)
{
    if (blob_is_in_store(blob))
        return remove_from_store(objects, KEY_OF(blob, ""), err);
    if (fs_remove(objects->fs, PATH_OF(objects, blob), err) < 0)
        return -1;
    char *folder = blob_folder(objects, bucket_of(blob));
    int result = fs_sync_directory(objects->fs, folder, err);
    free(folder);
    return result < 0 && err->code != ERROR_NOT_FOUND ? -1 : 0;
}

int blob_open(struct objects *objects, const char *blob, struct file *file, struct error *err)
{
    return file_open(file, objects->fs, PATH_OF(objects, blob), FS_READ, err);
}

int blob_fetch_range(struct objects *objects, const char *blob, uint64_t offset, size_t length,
                     struct buffer *out, struct error *err)
{
    if (check_store(objects, err) < 0)
        return -1;
    return store_get_range(objects->store, KEY_OF(blob, ""), offset, length, out, err) < 0
               ? blame_store(err)
               : 0;
}

/* NULL if the bucket has been deleted. */
static char *describe(struct objects *objects, const struct object *object)
{
    struct snapshot *snapshot = catalog_snapshot(objects->catalog);
    const struct document *bucket = snapshot_find_id(snapshot, &bucket_kind, object->bucket);
    json_t *record =
        bucket ? json_pack("{sisssIsssssssIsIso}", "version", RECORD_VERSION, "bucket",
                           bucket->name, "owner", (json_int_t)bucket->owner, "key", object->key,
                           "media_type", object->media_type, "sha256", object->checksum, "bytes",
                           (json_int_t)object->bytes, "modified", (json_int_t)object->modified,
                           "meta", meta_pack(&object->meta))
               : NULL;
    snapshot_release(snapshot);
    char *text = record ? keys_to_text(record) : NULL;
    json_decref(record);
    return text;
}

int blob_write_record(struct objects *objects, const struct object *object, struct error *err)
{
    char *text = blob_is_in_store(object->blob) ? describe(objects, object) : NULL;
    int result = text ? upload(objects, KEY_OF(object->blob, BLOB_RECORD_ENDING),
                               &(struct store_upload){.bytes = slice_of(text)}, err)
                      : 0;
    free(text);
    return result;
}

int blob_remove_record(struct objects *objects, const char *blob, struct error *err)
{
    return blob_is_in_store(blob)
               ? remove_from_store(objects, KEY_OF(blob, BLOB_RECORD_ENDING), err)
               : 0;
}

/* A catalogue that was restored from before a bucket was made can give its id to another. */
static bool is_of_bucket(struct objects *objects, uint64_t id, const char *name, uint64_t owner)
{
    struct snapshot *snapshot = catalog_snapshot(objects->catalog);
    const struct document *bucket = snapshot_find(snapshot, &bucket_kind, name);
    bool matches = bucket && bucket->id == id && bucket->owner == owner;
    snapshot_release(snapshot);
    return matches;
}

static int parse_record(struct objects *objects, json_t *record, struct slice place,
                        struct object *out, struct error *err)
{
    if (json_integer_value(keys_get(record, "version")) > RECORD_VERSION)
        return error_set(err, ERROR_UNSUPPORTED, "it is of a newer format: run a newer Weir");
    const char *bucket = NULL, *key = NULL, *media_type = NULL, *checksum = NULL;
    json_int_t owner = 0, bytes = 0, modified = 0;
    if (json_unpack(record, "{sssIsssssssIsI}", "bucket", &bucket, "owner", &owner, "key", &key,
                    "media_type", &media_type, "sha256", &checksum, "bytes", &bytes, "modified",
                    &modified) < 0 ||
        bytes < 0 || object_check_key(key, err) < 0 ||
        meta_unpack(&out->meta, keys_get(record, "meta"), err) < 0)
        return error_set(err, ERROR_INVALID, "it is damaged");
    out->bucket = strtoull(place.data, NULL, 10);
    out->key = memory_copy_text(key);
    out->blob = memory_printf(IN_STORE "%.*s", SLICE_ARGS(place));
    out->media_type = memory_copy_text(media_type);
    out->checksum = memory_copy_text(checksum);
    out->bytes = (uint64_t)bytes;
    out->modified = modified;
    return is_of_bucket(objects, out->bucket, bucket, (uint64_t)owner);
}

int blob_read_record(struct objects *objects, const char *store_key, struct object *out,
                     struct error *err)
{
    struct slice place = slice_after(slice_of(store_key), strlen(BLOB_STORE_FOLDER));
    place.length -= strlen(BLOB_RECORD_ENDING);
    *out = (struct object){0};
    struct buffer text = {0};
    int result = store_get(objects->store, store_key, RECORD_BYTES_MAX, &text, err);
    if (result == 0) {
        json_t *record = json_loadb(buffer_slice(&text).data, text.length, 0, NULL);
        result = parse_record(objects, record, place, out, err);
        json_decref(record);
    } else if (err->code == ERROR_TOO_LARGE) {
        err->code = ERROR_INVALID;
    }
    buffer_free(&text);
    if (result <= 0)
        object_free(out);
    return result;
}

char *blob_folder(const struct objects *objects, uint64_t bucket)
{
    return memory_printf("%s/%" PRIu64, objects->directory, bucket);
}

static int delete_listed(void *store, const char *key, uint64_t bytes, struct error *err)
{
    (void)bytes;
    return store_delete(store, key, err);
}

int blob_remove_bucket(struct objects *objects, uint64_t bucket, struct error *err)
{
    char *folder = blob_folder(objects, bucket);
    int result = fs_remove_tree(objects->fs, folder, err);
    free(folder);
    if (result < 0 || !objects->store)
        return result;
    if (blob_check_tenancy(objects, err) < 0)
        return -1;
    const char *prefix = PATH_FORMAT(BLOB_STORE_FOLDER "%" PRIu64 "/", bucket);
    return store_list(objects->store, prefix, delete_listed, objects->store, err) < 0
               ? blame_store(err)
               : 0;
}
