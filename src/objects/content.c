#include "objects/content.h"

#include "base/clock.h"
#include "base/memory.h"
#include "objects/blob.h"
#include "objects/spool.h"
#include "objects/storlet/storlet.h"
#include "objects/storlet/turns.h"

#define DISK_PIECE_BYTES (128 * KIB)
#define STORE_PIECE_BYTES (2 * MIB) /* each is a request */
#define TURN_WAIT_MAX (30 * SECOND)

static void unpin(struct object_content *content)
{
    if (content->is_pinned)
        pin_drop(content->objects, content->object.blob);
    content->is_pinned = false;
}

static int open_on_disk(struct object_content *content, struct error *err)
{
    int result = blob_open(content->objects, content->object.blob, &content->file, err);
    /* An open file outlasts its name. */
    unpin(content);
    if (result < 0 && err->code == ERROR_NOT_FOUND)
        return error_set(err, ERROR_IO, "the object's content is missing from the hub's disk");
    return result;
}

struct object_content *object_content_open(struct objects *objects, uint64_t bucket,
                                           const char *key, struct error *err)
{
    struct object_content *content = memory_new(1, sizeof *content);
    content->objects = objects;
    pthread_mutex_lock(&objects->pin_lock);
    int found = object_index_get(objects->index, bucket, key, &content->object, err);
    content->is_pinned = found > 0 && content->object.blob;
    if (content->is_pinned)
        pin_add(objects, content->object.blob);
    pthread_mutex_unlock(&objects->pin_lock);
    if (found >= 0 && !content->is_pinned)
        error_format(err, ERROR_NOT_FOUND, "there is no such object");
    if (content->is_pinned &&
        (blob_is_in_store(content->object.blob) || open_on_disk(content, err) == 0))
        return content;
    object_content_free(content);
    return NULL;
}

struct object_content *object_content_new(struct objects *objects, uint64_t bucket, const char *key,
                                          struct error *err)
{
    struct object_content *content = memory_new(1, sizeof *content);
    *content = (struct object_content){objects, .object = {bucket, .key = memory_copy_text(key)}};
    if (spool_open(objects, &content->file, err) == 0)
        return content;
    object_content_free(content);
    return NULL;
}

void object_content_free(struct object_content *content)
{
    if (!content)
        return;
    unpin(content);
    spool_close(content->objects, &content->file);
    object_free(&content->object);
    buffer_free(&content->piece);
    free(content);
}

int object_content_append(struct object_content *content, struct slice bytes, struct error *err)
{
    if (spool_write(content->objects, &content->file, bytes, content->object.bytes, err) < 0)
        return -1;
    content->object.bytes += bytes.length;
    return 0;
}

static int load_piece(struct object_content *content, uint64_t offset, uint64_t end,
                      struct error *err)
{
    struct buffer *piece = &content->piece;
    piece->length = 0;
    content->piece_offset = offset;
    if (!content->file.path)
        return blob_fetch_range(content->objects, content->object.blob, offset,
                                MIN(end - offset, STORE_PIECE_BYTES), piece, err);
    size_t length = MIN(end - offset, DISK_PIECE_BYTES);
    int64_t count = file_read(&content->file, buffer_reserve(piece, length), length, offset, err);
    if (count == 0)
        return error_set(err, ERROR_IO, "the object's content on the hub's disk is cut short");
    piece->length = (size_t)MAX(count, 0);
    return count < 0 ? -1 : 0;
}

int object_content_read(struct object_content *content, uint64_t offset, uint64_t end,
                        struct slice *bytes, struct error *err)
{
    bool is_loaded =
        offset >= content->piece_offset && offset < content->piece_offset + content->piece.length;
    if (!is_loaded && load_piece(content, offset, end, err) < 0)
        return -1;
    *bytes = slice_after(buffer_slice(&content->piece), offset - content->piece_offset);
    bytes->length = MIN(bytes->length, end - offset);
    return 0;
}

static int copy_to_spool(struct object_content *content, struct file *spool, struct error *err)
{
    uint64_t end = content->object.bytes;
    struct slice bytes = {0};
    for (uint64_t at = 0; at < end; at += bytes.length)
        if (object_content_read(content, at, end, &bytes, err) < 0 ||
            spool_write(content->objects, spool, bytes, at, err) < 0)
            return -1;
    return 0;
}

static int bring_to_disk(struct object_content *content, struct error *err)
{
    if (content->file.path)
        return 0;
    struct file spool = {0};
    int result =
        spool_open(content->objects, &spool, err) < 0 ? -1 : copy_to_spool(content, &spool, err);
    content->file = spool;
    unpin(content);
    return result;
}

static int take_changes(struct object *object, const struct document *bucket,
                        const struct storlet_run *run, struct error *err)
{
    const char *written = NULL;
    json_t *value = NULL;
    json_object_foreach(run->meta_changes, written, value) {
        char name[META_NAME_MAX + 1];
        if (meta_name(slice_of(written), name, err) < 0)
            return -1;
        meta_remove(&object->meta, name);
        struct slice text = {json_string_value(value), json_string_length(value)};
        if (text.data && bucket_set_meta(bucket, &object->meta, slice_of(name), text, err) < 0)
            return -1;
    }
    if (run->media_type) {
        free(object->media_type);
        object->media_type = memory_copy_text(run->media_type);
    }
    return 0;
}

/* A storlet's output so far. */
struct yield {
    struct objects *objects;
    struct file spool;
    uint64_t bytes;
};

static int keep_output(void *context, struct slice piece, struct error *err)
{
    struct yield *yield = context;
    yield->bytes += piece.length;
    return spool_write(yield->objects, &yield->spool, piece, yield->bytes - piece.length, err);
}

static int run_into(struct object_content *content, const struct object_filter *filter,
                    struct yield *yield, struct error *err)
{
    json_t *meta = meta_to_json(&content->object.meta);
    struct storlet_run run = {
        .storlet = filter->call.storlet,
        .input = content->file.handle,
        .parameters = filter->call.parameters,
        .meta = meta,
        .socket = filter->socket,
        .keep = keep_output,
        .context = yield,
    };
    char *complaint = NULL;
    int result = storlet_run(&run, &complaint, err);
    if (result == 0 && take_changes(&content->object, filter->bucket, &run, err) < 0)
        result = error_prefix(err, "the storlet \"%s\"", run.storlet->name);
    if (result < 0 && complaint && *complaint) {
        struct error cause = *err;
        error_format(err, cause.code, "%s: %s", cause.message, complaint);
    }
    free(complaint);
    free(run.media_type);
    json_decref(run.meta_changes);
    json_decref(meta);
    return result;
}

static int replace_with_output(struct object_content *content, const struct object_filter *filter,
                               struct error *err)
{
    struct yield yield = {.objects = content->objects};
    bool has_run = bring_to_disk(content, err) == 0 &&
                   spool_open(yield.objects, &yield.spool, err) == 0 &&
                   run_into(content, filter, &yield, err) == 0;
    spool_close(yield.objects, &content->file);
    content->file = yield.spool;
    content->piece.length = 0;
    content->object.bytes = yield.bytes;
    free(content->object.checksum);
    content->object.checksum = NULL;
    return has_run ? 0 : -1;
}

/* Even its exit status, or which limit it met, is the storlet's word on the bytes. */
static int withhold_cause(const struct document *storlet, struct error *err)
{
    bool is_hubs_fault = err->code == ERROR_IO || err->code == ERROR_FULL;
    return error_set(err, is_hubs_fault ? ERROR_IO : ERROR_INVALID,
                     "the storlet \"%s\" %s, and only the bucket's raw readers can see why",
                     storlet->name, is_hubs_fault ? "cannot run now" : "failed");
}

/* The turn comes first, so that one who waits for it takes nothing of the disk. */
int object_content_filter(struct object_content *content, const struct object_filter *filter,
                          struct error *err)
{
    struct turn turn;
    if (turn_take(&turn, filter->party, clock_steady() + TURN_WAIT_MAX, err) < 0)
        return -1;
    int result = replace_with_output(content, filter, err);
    turn_give_back(&turn);
    return result < 0 && !filter->is_trusted ? withhold_cause(filter->call.storlet, err) : result;
}
