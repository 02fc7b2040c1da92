/* The API's description, made from the tables of routes and resources. */
#include "api/resources.h"
#include "api/routes.h"
#include "base/memory.h"
#include "catalog/keys.h"

#include <ctype.h>

static json_t *describe_types(unsigned allowed)
{
    static const char *const types[] = {"string", "number", "boolean", "array", "object"};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (allowed >> i & 1)
            json_array_append_new(names, json_string(types[i]));
    return json_pack("{so}", "type", names);
}

static json_t *describe_keys(const struct resource *resource)
{
    const struct kind *kind = resource->kind;
    json_t *properties = json_pack("{s{ss}s{ss}s{sssb}}", "kind", "const", kind->name, "name",
                                   "type", "string", "status", "type", "object", "readOnly", 1);
    for (const struct key *key = resource->own ? resource->own->keys : kind->keys; key->name; key++)
        json_object_set_new(properties, key->name, describe_types(key->types));
    return json_pack("{sssosb}", "type", "object", "properties", properties, "additionalProperties",
                     0);
}

static void add_parameter(json_t *operation, const char *place, const char *name)
{
    if (!json_object_get(operation, "parameters"))
        json_object_set_new(operation, "parameters", json_array());
    json_array_append_new(json_object_get(operation, "parameters"),
                          json_pack("{sssssbs{ss}}", "name", name, "in", place, "required",
                                    strcmp(place, "path") == 0, "schema", "type", "string"));
}

static void describe_objects(json_t *operation, const struct api_route *route)
{
    if (route->handle == objects_list) {
        add_parameter(operation, "query", "prefix");
        add_parameter(operation, "query", "after");
        add_parameter(operation, "query", "limit");
        return;
    }
    add_parameter(operation, "path", "key");
    add_parameter(operation, "header", "If-Match");
    add_parameter(operation, "header", "If-None-Match");
    if (route->handle != object_delete)
        add_parameter(operation, "query", "storlet");
    if (route->handle == object_put)
        json_object_set_new(operation, "requestBody", json_pack("{s{s{}}}", "content", "*/*"));
    if (route->handle != object_get)
        return;
    add_parameter(operation, "header", "Range");
    add_parameter(operation, "header", "If-Range");
    json_object_set_new(keys_get(keys_get(operation, "responses"), "2XX"), "content",
                        json_pack("{s{}}", "*/*"));
}

static json_t *describe_operation(const struct api_route *route, const struct resource *resource)
{
    json_t *operation = json_pack("{sss{s{ss}s{ss}}}", "summary", route->summary, "responses",
                                  "2XX", "description", "Done", "default", "description",
                                  "A problem document (RFC 9457), whose detail names the cause");
    if (route->audience == AUDIENCE_ANYONE)
        json_object_set_new(operation, "security", json_array());
    if (strstr(route->path, "{name}"))
        add_parameter(operation, "path", "name");
    if (strstr(route->path, "{id}"))
        add_parameter(operation, "path", "id");
    if (route->about == ABOUT_BUCKET)
        describe_objects(operation, route);
    if (route->handle == influx_write)
        json_object_set_new(operation, "requestBody",
                            json_pack("{s{s{}}}", "content", "text/plain"));
    else if (route->body_max > 0 && route->body_max != BODY_STREAMED)
        json_object_set_new(operation, "requestBody",
                            json_pack("{s{s{so}}}", "content", MEDIA_JSON, "schema",
                                      resource ? describe_keys(resource) : json_object()));
    return operation;
}

/* `resource` is NULL for a route that is not one of documents. */
static void add_operation(json_t *paths, const struct api_route *route,
                          const struct resource *resource)
{
    const char *mark = strstr(route->path, "{kinds}");
    char *path = resource && mark
                     ? memory_printf("%.*s%s%s", (int)(mark - route->path), route->path,
                                     resource->kind->plural, mark + strlen("{kinds}"))
                     : memory_copy_text(route->path);
    char *method = memory_copy_text(route->method);
    for (char *at = method; *at; at++)
        *at = (char)tolower(*at);
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), method, describe_operation(route, resource));
    free(method);
    free(path);
}

int openapi_get(struct request *request, struct error *err)
{
    (void)err;
    json_t *paths = json_object();
    for (const struct api_route *route = routes; route->method; route++) {
        bool is_for_each_kind = strstr(route->path, "{kinds}") != NULL;
        for (const struct resource *each = resources; is_for_each_kind && each->kind; each++)
            add_operation(paths, route, each);
        if (!is_for_each_kind)
            add_operation(paths, route, NULL);
    }
    request_reply_json(request,
                       json_pack("{sss{ssss}s[{s[]}]s{s{s{ssss}}}so}", "openapi", "3.1.0", "info",
                                 "title", "Weir", "version", WEIR_VERSION, "security", "token",
                                 "components", "securitySchemes", "token", "type", "http", "scheme",
                                 "bearer", "paths", paths));
    return 0;
}
