/* Storing an object. All that its headers tell is judged before any of its body is read. */
#include "api/objects.h"
#include "api/routes.h"
#include "base/memory.h"
#include "objects/spool.h"
#include "objects/storlet/program.h"

#include <inttypes.h>
#include <microhttpd.h>

struct upload {
    struct request_intake intake;
    struct document *bucket; /* as it was when the upload began */
    struct object_content *content;
    uint64_t room; /* by the quota */
};

static int check_size(const struct upload *upload, uint64_t bytes, struct error *err)
{
    if (bytes > OBJECT_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "an object has at most %" PRIu64 " GB",
                         OBJECT_BYTES_MAX >> 30);
    return bytes > upload->room ? objects_refuse_for_quota(upload->bucket, err) : 0;
}

static int take_part(struct request_intake *intake, struct slice part, struct error *err)
{
    struct upload *upload = CONTAINER_OF(intake, struct upload, intake);
    if (check_size(upload, upload->content->object.bytes + part.length, err) < 0)
        return -1;
    return object_content_append(upload->content, part, err);
}

/* A rebuilt hub has only the objects of buckets whose documents had reached the store. */
static int ship_if_new(struct hub *hub, uint64_t bucket, struct error *err)
{
    struct object any = {0};
    int count = object_index_list(objects_index(hub->objects), bucket, "", "", &any, 1, err);
    object_free(&any);
    return count == 0 ? lake_ship_documents(hub->lake, err) : MIN(count, 0);
}

static int store_content(struct request *request, struct object_content *content,
                         struct object_filter *filter, struct error *err)
{
    struct object *object = &content->object;
    if (filter->bucket->id != object->bucket)
        return error_set(err, ERROR_NOT_FOUND, "the bucket has been deleted");
    if (objects_check_may_compare(request, filter->bucket, err) < 0 ||
        (filter->call.storlet && object_content_filter(content, filter, err) < 0) ||
        ship_if_new(request->hub, object->bucket, err) < 0 ||
        objects_confirm(request, bucket_plan_write, filter, err) < 0)
        return -1;
    int is_new =
        objects_put(request->hub->objects, object, &content->file, objects_guard(request), err);
    if (is_new < 0)
        return -1;
    request->status = is_new ? STATUS_CREATED : STATUS_OK;
    request_note(request, "created", json_boolean(is_new));
    if (bucket_level_of(request->rules, filter->bucket, request->caller) == BUCKET_RAW)
        request_reply_header(request, "ETag", json_sprintf("\"%s\"", object->checksum));
    request_reply_json(request, objects_describe(request, filter->bucket, object));
    return 0;
}

/* The bucket may have changed while the body arrived, so the write is planned again. */
static int finish(struct request_intake *intake, struct request *request, struct error *err)
{
    struct upload *upload = CONTAINER_OF(intake, struct upload, intake);
    struct object_filter filter;
    int result = objects_plan(request, bucket_plan_write, &filter, err) < 0
                     ? -1
                     : store_content(request, upload->content, &filter, err);
    json_decref(filter.call.parameters);
    return result;
}

static void free_upload(struct request_intake *intake)
{
    struct upload *upload = CONTAINER_OF(intake, struct upload, intake);
    object_content_free(upload->content);
    document_release(upload->bucket);
    free(upload);
}

struct labelling {
    struct upload *upload;
    struct error *err;
    int result;
};

static int take_meta(struct upload *upload, struct slice written, struct slice text,
                     struct error *err)
{
    struct meta *meta = &upload->content->object.meta;
    char name[META_NAME_MAX + 1];
    if (meta_name(written, name, err) < 0)
        return -1;
    if (meta_find(meta, name))
        return error_set(err, ERROR_INVALID, "metadata \"%s\" is given twice", name);
    return bucket_set_meta(upload->bucket, meta, written, text, err);
}

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    struct labelling *labelling = context;
    size_t length = strlen(OBJECT_META_HEADER);
    if (strncasecmp(name, OBJECT_META_HEADER, length) == 0)
        labelling->result = take_meta(labelling->upload, slice_of(name + length),
                                      slice_trim(slice_of(value ? value : "")), labelling->err);
    return labelling->result < 0 ? MHD_NO : MHD_YES;
}

static int take_headers(struct upload *upload, const struct request *request, struct error *err)
{
    struct slice type = slice_trim(slice_of(request_header(request, "Content-Type")));
    if (type.length > 0 && !program_is_media_type(type))
        return error_set(err, ERROR_INVALID, "the Content-Type must be such as image/jpeg");
    upload->content->object.media_type =
        slice_copy(type.length > 0 ? type : SLICE("application/octet-stream"));
    /* Either would have something other than the object stored as if it were the whole of it. */
    if (*request_header(request, "Content-Range"))
        return error_set(err, ERROR_INVALID, "an object is put whole, with no Content-Range");
    struct slice encoding = slice_of(request_header(request, "Content-Encoding"));
    if (encoding.length > 0 && !slice_is_any_case(encoding, "identity"))
        return error_set(err, ERROR_UNSUPPORTED,
                         "an object is stored as it is sent: leave out Content-Encoding");
    struct labelling labelling = {upload, err, 0};
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, take_header, &labelling);
    return labelling.result;
}

static int open_upload(struct request *request, const struct object_filter *filter,
                       struct error *err)
{
    struct objects *objects = request->hub->objects;
    const struct document *bucket = filter->bucket;
    struct upload *upload = memory_new(1, sizeof *upload);
    *upload = (struct upload){
        {take_part, finish, free_upload}, document_retain(bucket), .room = UINT64_MAX};
    request->intake = &upload->intake;
    uint64_t announced = strtoull(request_header(request, "Content-Length"), NULL, 10);
    /* The quota is for what is stored, which a storlet may make smaller. */
    if (objects_check_may_compare(request, bucket, err) < 0 ||
        (!filter->call.storlet &&
         objects_room(objects, bucket, request->id, &upload->room, err) < 0) ||
        check_size(upload, announced, err) < 0 || spool_check_room(objects, announced, err) < 0 ||
        !(upload->content = object_content_new(objects, bucket->id, request->id, err)))
        return -1;
    return take_headers(upload, request, err);
}

int object_put(struct request *request, struct error *err)
{
    struct object_filter filter;
    int result = objects_plan(request, bucket_plan_write, &filter, err) < 0
                     ? -1
                     : open_upload(request, &filter, err);
    json_decref(filter.call.parameters);
    return result;
}
