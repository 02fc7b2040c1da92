/* Reading an object. Once a storlet has run, the request holds only its output, so no range,
 * length or condition can be one of the original's. */
#include "api/conditional.h"
#include "api/objects.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/memory.h"

#include <time.h>

/* Proxies drop headers that have _ in their names. */
static void add_meta_header(struct request *request, const struct meta_item *item)
{
    char *name = memory_printf(OBJECT_META_HEADER "%s", item->name);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    request_reply_header(request, name, json_string(item->text));
    free(name);
}

static void add_validators(struct request *request, const struct object *object)
{
    request_reply_header(request, "ETag", json_sprintf("\"%s\"", object->checksum));
    time_t seconds = (time_t)(object->modified / SECOND);
    struct tm parts;
    char date[40];
    if (gmtime_r(&seconds, &parts) &&
        strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &parts) > 0)
        request_reply_header(request, "Last-Modified", json_string(date));
}

static void add_headers(struct request *request, const struct document *bucket)
{
    const struct object *object = &request->content->object;
    request->media_type = object->media_type;
    /* A page among the objects must not run with the hub's origin. */
    request_reply_header(request, "Content-Security-Policy",
                         json_string("sandbox; default-src 'none'"));
    request_reply_header(request, "Accept-Ranges", json_string("bytes"));
    if (object->checksum)
        add_validators(request, object);
    for (size_t i = 0; i < object->meta.count; i++)
        if (bucket_shows_meta(request->rules, bucket, request->caller, object->meta.items[i].name))
            add_meta_header(request, &object->meta.items[i]);
}

/* So that a store that is down gives an error, and not a success that is cut short. */
static int read_first_piece(struct request *request, struct error *err)
{
    if (request->is_head || request->status == STATUS_NOT_MODIFIED ||
        request->content_start == request->content_end)
        return 0;
    return object_content_read(request->content, request->content_start, request->content_end,
                               &(struct slice){0}, err);
}

static int reply_with_object(struct request *request, struct object_filter *filter,
                             struct error *err)
{
    struct object_content *content =
        object_content_open(request->hub->objects, filter->bucket->id, request->id, err);
    if (!content || (filter->call.storlet && object_content_filter(content, filter, err) < 0)) {
        object_content_free(content);
        return -1;
    }
    request->content = content;
    if (objects_confirm(request, bucket_plan_read, filter, err) < 0 ||
        conditional_select(request, content->object.checksum, content->object.bytes, err) < 0 ||
        read_first_piece(request, err) < 0)
        return -1;
    add_headers(request, filter->bucket);
    return 0;
}

int object_get(struct request *request, struct error *err)
{
    struct object_filter filter;
    int result = objects_plan(request, bucket_plan_read, &filter, err) < 0
                     ? -1
                     : reply_with_object(request, &filter, err);
    json_decref(filter.call.parameters);
    return result;
}

static int confirm_reader(struct request *request, struct error *err)
{
    struct object_filter filter;
    int result = objects_plan(request, bucket_plan_read, &filter, err) < 0
                     ? -1
                     : objects_confirm(request, bucket_plan_read, &filter, err);
    json_decref(filter.call.parameters);
    return result;
}

int object_read_reply(struct request *request, uint64_t position, struct slice *bytes,
                      struct error *err)
{
    if (objects_are_rules_stale(request) && confirm_reader(request, err) < 0)
        return -1;
    return object_content_read(request->content, request->content_start + position,
                               request->content_end, bytes, err);
}
