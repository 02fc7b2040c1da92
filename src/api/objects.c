#include "api/objects.h"

#include "api/caller.h"
#include "api/conditional.h"
#include "api/gate.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"

#include <microhttpd.h>

#define PARAMETERS_MAX 64
#define LISTED_DEFAULT 100
#define LISTED_MAX 1000

const struct document *objects_find_bucket(struct request *request, struct error *err)
{
    const struct document *bucket = snapshot_find(request->rules, &bucket_kind, request->name);
    if (!bucket || !bucket_is_open_to(request->rules, bucket, request->caller)) {
        error_format(err, ERROR_NOT_FOUND, "there is no bucket \"%.100s\"", request->name);
        return NULL;
    }
    bool has_key = request->route->handle != objects_list;
    return has_key && object_check_key(request->id, err) < 0 ? NULL : bucket;
}

struct gathering {
    json_t *parameters;
    struct error *err;
    int result;
};

static enum MHD_Result gather_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                        const char *value)
{
    (void)kind;
    struct gathering *gathering = context;
    struct error *err = gathering->err;
    json_t *parameters = gathering->parameters;
    if (json_object_get(parameters, name))
        gathering->result =
            error_set(err, ERROR_INVALID, "the parameter \"%.100s\" is given twice", name);
    else if (json_object_size(parameters) == PARAMETERS_MAX)
        gathering->result =
            error_set(err, ERROR_INVALID, "there are more than %d parameters", PARAMETERS_MAX);
    else if (json_object_set_new(parameters, name, json_string(value ? value : "")) < 0)
        gathering->result = error_set(err, ERROR_INVALID, "a parameter is not UTF-8 text");
    return gathering->result < 0 ? MHD_NO : MHD_YES;
}

int objects_plan(struct request *request, bucket_planner *plan, struct object_filter *filter,
                 struct error *err)
{
    uint64_t caller = request->caller;
    const struct document *bucket = objects_find_bucket(request, err);
    *filter = (struct object_filter){bucket, .party = caller, .socket = request_socket(request)};
    if (!bucket)
        return -1;
    struct gathering gathering = {json_object(), err, 0};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, gather_parameter,
                              &gathering);
    json_t *asked = json_incref(keys_get(gathering.parameters, "storlet"));
    json_object_del(gathering.parameters, "storlet");
    int result = gathering.result < 0
                     ? -1
                     : plan(request->rules, bucket, caller, json_string_value(asked),
                            gathering.parameters, &filter->call, err);
    json_decref(asked);
    json_decref(gathering.parameters);
    const struct document *storlet = filter->call.storlet;
    if (storlet) {
        request_note(request, "storlet", json_string(storlet->name));
        /* Below raw, a party's own storlet only ever runs on what that party sends. */
        filter->is_trusted = bucket_level_of(request->rules, bucket, caller) == BUCKET_RAW ||
                             storlet->owner == caller;
    }
    return result;
}

bool objects_are_rules_stale(const struct request *request)
{
    struct snapshot *now = catalog_snapshot(request->hub->catalog);
    bool has_changed = now != request->rules;
    snapshot_release(now);
    return has_changed || request->caller_expiry <= clock_now();
}

static bool is_same_plan(const struct object_filter *one, const struct object_filter *other)
{
    const struct document *storlet = one->call.storlet;
    if (one->bucket->id != other->bucket->id || !storlet != !other->call.storlet)
        return false;
    return !storlet || (storlet->id == other->call.storlet->id &&
                        json_equal(one->call.parameters, other->call.parameters));
}

int objects_confirm(struct request *request, bucket_planner *plan, struct object_filter *filter,
                    struct error *err)
{
    if (!objects_are_rules_stale(request))
        return 0;
    struct snapshot *old_rules = snapshot_retain(request->rules);
    struct object_filter old = *filter;
    *filter = (struct object_filter){0};
    int result = -1;
    if (caller_authorise(request, request->route->audience, err) == 0 &&
        gate_enter(request, err) == 0 && objects_plan(request, plan, filter, err) == 0)
        result = is_same_plan(&old, filter)
                     ? 0
                     : error_set(err, ERROR_CONFLICT, "the bucket changed meanwhile: try again");
    json_decref(old.call.parameters);
    snapshot_release(old_rules);
    return result;
}

json_t *objects_describe(const struct request *request, const struct document *bucket,
                         const struct object *object)
{
    json_t *meta = json_object();
    for (size_t i = 0; i < object->meta.count; i++) {
        const struct meta_item *item = &object->meta.items[i];
        if (bucket_shows_meta(request->rules, bucket, request->caller, item->name))
            json_object_set_new(meta, item->name, meta_item_to_json(item));
    }
    json_t *out = json_pack("{ssss}", "bucket", bucket->name, "key", object->key);
    enum bucket_level level = bucket_level_of(request->rules, bucket, request->caller);
    if (level != BUCKET_NONE)
        json_object_set_new(out, "media_type", json_string(object->media_type));
    if (level == BUCKET_RAW)
        json_object_update_new(out, json_pack("{sIsoss*}", "bytes", (json_int_t)object->bytes,
                                              "modified", keys_from_time(object->modified),
                                              "sha256", object->checksum));
    json_object_set_new(out, "meta", meta);
    return out;
}

int objects_check_may_compare(const struct request *request, const struct document *bucket,
                              struct error *err)
{
    if (!conditional_names_tags(request) ||
        bucket_level_of(request->rules, bucket, request->caller) == BUCKET_RAW)
        return 0;
    return error_set(
        err, ERROR_FORBIDDEN,
        "only a party that may read the bucket raw can make a change depend on an ETag");
}

static int check_conditions(void *request, const struct object *present, struct error *err)
{
    return conditional_check_change(request, present != NULL, present ? present->checksum : NULL,
                                    err);
}

struct object_guard objects_guard(struct request *request)
{
    return (struct object_guard){check_conditions, request};
}

int object_delete(struct request *request, struct error *err)
{
    const struct document *bucket = objects_find_bucket(request, err);
    if (!bucket || bucket_check_writer(request->rules, bucket, request->caller, err) < 0 ||
        objects_check_may_compare(request, bucket, err) < 0)
        return -1;
    request->status = STATUS_NO_CONTENT;
    return objects_delete(request->hub->objects, bucket->id, request->id, objects_guard(request),
                          err);
}

struct paging {
    const char *prefix, *after;
    int64_t limit;
};

static int read_paging(const struct request *request, struct paging *paging, struct error *err)
{
    const char *limit = NULL;
    if (request_parameter(request, "prefix", &paging->prefix, err) < 0 ||
        request_parameter(request, "after", &paging->after, err) < 0 ||
        request_parameter(request, "limit", &limit, err) < 0)
        return -1;
    if (request_parameter_count(request) > !!paging->prefix + !!paging->after + !!limit)
        return error_set(err, ERROR_INVALID, "a listing takes only prefix, after and limit");
    paging->limit = LISTED_DEFAULT;
    if (limit && (quantity_parse_count(limit, &paging->limit, err) < 0 || paging->limit < 1 ||
                  paging->limit > LISTED_MAX))
        return error_set(err, ERROR_INVALID, "limit must be from 1 to %d", LISTED_MAX);
    return 0;
}

int objects_list(struct request *request, struct error *err)
{
    const struct document *bucket = objects_find_bucket(request, err);
    struct paging paging = {0};
    if (!bucket || read_paging(request, &paging, err) < 0)
        return -1;
    if (!bucket_shows_meta(request->rules, bucket, request->caller, NULL))
        return error_set(err, ERROR_FORBIDDEN, "the bucket \"%s\" does not let you read",
                         bucket->name);
    size_t limit = (size_t)paging.limit;
    struct object *page = memory_new(limit + 1, sizeof *page);
    int count = object_index_list(objects_index(request->hub->objects), bucket->id,
                                  paging.prefix ? paging.prefix : "",
                                  paging.after ? paging.after : "", page, limit + 1, err);
    if (count >= 0) {
        json_t *items = json_array();
        for (size_t i = 0; i < MIN((size_t)count, limit); i++)
            json_array_append_new(items, objects_describe(request, bucket, &page[i]));
        request_reply_json(request, json_pack("{soss*}", "items", items, "next",
                                              (size_t)count > limit ? page[limit - 1].key : NULL));
    }
    for (int i = 0; i < count; i++)
        object_free(&page[i]);
    free(page);
    return MIN(count, 0);
}

void buckets_follow(struct hub *hub)
{
    objects_wake(hub->objects);
}

json_t *buckets_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                       const struct document *bucket)
{
    (void)caller;
    (void)snapshot;
    struct bucket_usage usage;
    struct error err;
    if (objects_usage(hub->objects, bucket->id, &usage, &err) < 0)
        return json_pack("{s[s]}", "warnings", err.message);
    return json_pack("{sIsI}", "objects", (json_int_t)usage.count, "bytes",
                     (json_int_t)usage.bytes);
}
