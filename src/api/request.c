#include "api/request.h"

#include "access/rights.h"
#include "api/visit.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "catalog/keys.h"
#include "objects/content.h"

#include <microhttpd.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:[]"

void request_free(struct request *request)
{
    free(request->name);
    free(request->id);
    document_release(request->subject);
    free(request->only_contract);
    snapshot_release(request->rules);
    free(request->who);
    visit_forget_all(request);
    buffer_free(&request->body);
    buffer_free(&request->reply);
    request_drop_intake(request);
    object_content_free(request->content);
    json_decref(request->headers);
}

void request_drop_intake(struct request *request)
{
    if (request->intake)
        request->intake->free(request->intake);
    request->intake = NULL;
}

int request_socket(const struct request *request)
{
    if (!request->connection)
        return -1;
    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

const char *request_header(const struct request *request, const char *name)
{
    if (!request->connection)
        return "";
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

char *request_origin(const struct request *request)
{
    const char *host = request_header(request, "Host");
    if (!*host || host[strspn(host, HOST_CHARACTERS)])
        return NULL;
    bool is_secure = MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_PROTOCOL);
    return memory_printf("%s://%s", is_secure ? "https" : "http", host);
}

int request_parameter(const struct request *request, const char *name, const char **value,
                      struct error *err)
{
    *value = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    if (*value && !text_is_utf8(slice_of(*value)))
        return error_set(err, ERROR_INVALID, "the parameter \"%s\" is not UTF-8 text", name);
    return 0;
}

int request_time(const struct request *request, const char *name, int64_t *time, struct error *err)
{
    const char *text = NULL;
    int64_t ago = 0;
    if (request_parameter(request, name, &text, err) < 0)
        return -1;
    if (!text || timestamp_parse(slice_of(text), time, &(bool){false}))
        return 0;
    if (quantity_parse_duration(text, &ago, err) < 0)
        return error_set(err, ERROR_INVALID,
                         "%s \"%.100s\": give a time such as 2026-01-31T09:30:00Z, or a duration "
                         "ago such as 12h",
                         name, text);
    *time = clock_now() - ago;
    return 0;
}

int request_parameter_count(const struct request *request)
{
    return MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
}

json_t *request_object(const struct request *request, const struct key *keys, struct error *err)
{
    struct slice text = slice_trim(text_without_byte_order_mark(buffer_slice(&request->body)));
    json_error_t problem = {0};
    json_t *object = text.length == 0
                         ? json_object()
                         : json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, &problem);
    if (!object)
        error_format(err, ERROR_INVALID, "the body is not JSON: %s, on line %d", problem.text,
                     problem.line);
    else if (!json_is_object(object))
        error_format(err, ERROR_INVALID, "expected a set of keys and values");
    else if (!keys || keys_check(object, keys, err) == 0)
        return object;
    json_decref(object);
    return NULL;
}

struct document *request_document(const struct request *request, const struct kind *kind,
                                  struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct document *found = snapshot_find(snapshot, kind, request->name);
    struct document *document =
        found && rights_may_see(request->caller, found) ? document_retain(found) : NULL;
    snapshot_release(snapshot);
    if (!document)
        error_format(err, ERROR_NOT_FOUND, "there is no %s \"%.100s\"", kind->name, request->name);
    return document;
}

void request_note(struct request *request, const char *key, json_t *value)
{
    const struct visit *visit = map_first(&request->visits);
    json_object_set_new(visit ? visit->detail : NULL, key, value);
}

json_t *request_admit(struct request *request, enum action action, const struct document *document,
                      struct error *err)
{
    struct visit *visit = visit_document(request, action, document, NULL);
    return visit_judge(request, visit, err) < 0 ? NULL : visit->detail;
}

void request_reply_header(struct request *request, const char *name, json_t *text)
{
    if (!request->headers)
        request->headers = json_object();
    json_object_set_new(request->headers, name, text);
}

void request_reply_json(struct request *request, json_t *value)
{
    char *text = keys_to_text(value);
    buffer_append_text(&request->reply, text);
    buffer_append_byte(&request->reply, '\n');
    free(text);
    json_decref(value);
}
