/* The API's description, made from the tables of routes, resources and shapes. */
#include "api/openapi/shape.h"
#include "api/problem.h"
#include "api/resources.h"
#include "api/routes.h"
#include "base/memory.h"

#include <ctype.h>
#include <microhttpd.h>

#define INTRODUCTION                                                                               \
    "Later versions may add keys to any reply. An unknown key in a body is an error, and a key "   \
    "with no value is best left out, for a few refuse null. Durations are written as 250ms, 10s, " \
    "5m, 1h or 30d. Every GET may also be a HEAD."

/* One route; for a route of documents, as it is for one kind. */
struct operation {
    struct shapes *shapes;
    const struct api_route *route;
    const struct resource *resource; /* or NULL */
};

/* Fills in {kinds}, {Kinds} and {Kind}. For free(). */
static char *fill_in(const char *pattern, const struct resource *resource)
{
    struct buffer out = {0};
    while (*pattern) {
        bool is_plural = resource && strncasecmp(pattern, "{kinds}", strlen("{kinds}")) == 0;
        if (!is_plural && !(resource && slice_starts_with(slice_of(pattern), SLICE("{Kind}")))) {
            buffer_append_byte(&out, *pattern++);
            continue;
        }
        const char *word = is_plural ? resource->kind->plural : resource->kind->name;
        buffer_printf(&out, "%c%s", pattern[1] == 'K' ? toupper(*word) : *word, word + 1);
        pattern = strchr(pattern, '}') + 1;
    }
    return buffer_text(&out);
}

static json_t *text_of(const char *pattern, const struct resource *resource)
{
    char *text = fill_in(pattern, resource);
    json_t *filled = json_string(text);
    free(text);
    return filled;
}

static json_t *schema_of(struct shapes *shapes, const char *shape, const struct resource *resource)
{
    char *filled = fill_in(shape, resource);
    json_t *schema = shape_schema(shapes, filled);
    free(filled);
    return schema;
}

/* Takes the schema. */
static void name_schema(struct shapes *shapes, const char *name, const struct resource *resource,
                        json_t *schema)
{
    char *filled = fill_in(name, resource);
    json_object_set_new(shapes->named, filled, schema);
    free(filled);
}

/* {Kind}Spec is what is put, and {Kind} what is got. Until both are made, the first holds only the
 * keys that they share. */
static void add_kind(struct shapes *shapes, const struct resource *resource)
{
    const struct kind *kind = resource->kind;
    const struct key *keys = resource->own ? resource->own->keys : kind->keys;
    const char *owner = kind->owned ? "owner?: text," : "";
    const char *status = resource->status_shape ? resource->status_shape : "{}";
    char *got = memory_printf("{kind: '%s', name: text, %s ...{Kind}Spec, status: %s}", kind->name,
                              owner, status);
    char *put = memory_printf("{kind?: '%s', name?: text, %s ...{Kind}Spec, status?: object}",
                              kind->name, owner);
    name_schema(shapes, "{Kind}Spec", resource,
                shape_written_schema(shapes, keys, resource->keys_shape));
    name_schema(shapes, "{Kind}", resource, schema_of(shapes, got, resource));
    name_schema(shapes, "{Kind}Spec", resource, schema_of(shapes, put, resource));
    name_schema(shapes, "{Kind}List", resource, schema_of(shapes, "{items: {Kind}[]}", resource));
    free(got);
    free(put);
}

static void add_named_shapes(struct shapes *shapes)
{
    static const struct named_shape *const tables[] = {hub_shapes, personal_shapes, sharing_shapes,
                                                       computing_shapes, network_shapes};
    for (const struct written_shape *each = written_shapes; each->name; each++)
        name_schema(shapes, each->name, NULL,
                    shape_written_schema(shapes, each->keys, each->shape));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct named_shape *each = tables[i]; each->name; each++)
            name_schema(shapes, each->name, NULL, shape_schema(shapes, each->shape));
    for (const struct resource *each = resources; each->kind; each++)
        add_kind(shapes, each);
}

static void add_parameters(json_t *list, struct shapes *shapes, const char *place,
                           const char *shape)
{
    json_t *all = shape_schema(shapes, shape ? shape : "{}");
    const char *name = NULL;
    json_t *schema = NULL;
    json_object_foreach(keys_get(all, "properties"), name, schema)
        json_array_append_new(list, json_pack("{sssssbsO}", "name", name, "in", place, "required",
                                              shape_requires(all, name), "schema", schema));
    json_decref(all);
}

static json_t *describe_parameters(const struct operation *operation, const char *path)
{
    const struct api_route *route = operation->route;
    const struct resource *resource = operation->resource;
    json_t *list = json_array();
    for (const char *at = path; (at = strchr(at, '{')); at++)
        json_array_append_new(list, json_pack("{ss%sssbs{ss}}", "name", at + 1,
                                              strcspn(at + 1, "}"), "in", "path", "required", true,
                                              "schema", "type", "string"));
    add_parameters(list, operation->shapes, "query",
                   resource && route->has_kinds_query ? resource->listing_query : route->query);
    add_parameters(list, operation->shapes, "header", route->headers);
    return list;
}

/* NULL if there is none. */
static json_t *describe_content(const struct operation *operation, const char *shape,
                                const char *types)
{
    if (!shape && !types)
        return NULL;
    json_t *content = json_object();
    struct slice rest = slice_of(types ? types : MEDIA_JSON);
    for (struct slice type; slice_split(&rest, ' ', &type);) {
        bool has_shape = shape && (slice_is(type, MEDIA_JSON) || slice_is(type, MEDIA_YAML));
        json_t *schema = has_shape ? schema_of(operation->shapes, shape, operation->resource)
                         : slice_starts_with(type, SLICE("text/"))
                             ? json_pack("{ss}", "type", "string")
                             : json_pack("{ssss}", "type", "string", "format", "binary");
        json_object_setn_new(content, type.data, type.length, json_pack("{so}", "schema", schema));
    }
    return content;
}

/* An empty body counts as an object with no keys. */
static json_t *describe_body(const struct operation *operation)
{
    json_t *content =
        describe_content(operation, operation->route->body, operation->route->body_types);
    if (!content)
        return NULL;
    const json_t *schema =
        shape_resolve(operation->shapes, keys_get(keys_get(content, MEDIA_JSON), "schema"));
    bool is_required = !keys_get(schema, "properties") || keys_get(schema, "required");
    return json_pack("{sbso}", "required", is_required, "content", content);
}

static json_t *describe_reply_headers(const struct operation *operation)
{
    if (!operation->route->reply_headers)
        return NULL;
    json_t *headers = json_object();
    struct slice rest = slice_of(operation->route->reply_headers);
    for (struct slice name; slice_split(&rest, ' ', &name);)
        json_object_setn_new(headers, name.data, name.length,
                             json_pack("{s{ss}}", "schema", "type", "string"));
    return headers;
}

static void add_reply(json_t *replies, const struct operation *operation, unsigned status)
{
    const struct api_route *route = operation->route;
    json_t *content = status == STATUS_NOT_MODIFIED
                          ? NULL
                          : describe_content(operation, route->reply, route->reply_types);
    char *code = memory_printf("%u", status);
    json_object_set_new(replies, code,
                        json_pack("{ssso*so*}", "description", MHD_get_reason_phrase_for(status),
                                  "headers", describe_reply_headers(operation), "content",
                                  content));
    free(code);
}

static json_t *describe_replies(const struct operation *operation)
{
    const struct api_route *route = operation->route;
    json_t *replies = json_object();
    if (!route->statuses[0])
        add_reply(replies, operation,
                  route->reply || route->reply_types ? STATUS_OK : STATUS_NO_CONTENT);
    for (size_t i = 0; i < COUNT_OF(route->statuses) && route->statuses[i]; i++)
        add_reply(replies, operation, route->statuses[i]);
    json_object_set_new(replies, "default",
                        json_pack("{ss}", "$ref", "#/components/responses/Problem"));
    return replies;
}

static void add_operation(json_t *paths, const struct operation *operation, const char *tag)
{
    const struct api_route *route = operation->route;
    char *path = fill_in(route->path, operation->resource);
    char *method = memory_copy_text(route->method);
    for (char *at = method; *at; at++)
        *at = (char)tolower(*at);
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(
        json_object_get(paths, path), method,
        json_pack("{sosss[o]so*soso*so}", "operationId", text_of(route->id, operation->resource),
                  "summary", route->summary, "tags", text_of(tag, operation->resource), "security",
                  route->audience == AUDIENCE_ANYONE ? json_array() : NULL, "parameters",
                  describe_parameters(operation, path), "requestBody", describe_body(operation),
                  "responses", describe_replies(operation)));
    free(method);
    free(path);
}

static json_t *describe_paths(struct shapes *shapes)
{
    json_t *paths = json_object();
    for (const struct route_group *group = route_groups; group->tag; group++) {
        for (const struct api_route *route = group->routes; route->method; route++) {
            bool is_for_each_kind = strstr(route->path, "{kinds}") != NULL;
            for (const struct resource *each = resources; is_for_each_kind && each->kind; each++)
                add_operation(paths, &(struct operation){shapes, route, each}, group->tag);
            if (!is_for_each_kind)
                add_operation(paths, &(struct operation){shapes, route, NULL}, group->tag);
        }
    }
    return paths;
}

static json_t *describe_components(struct shapes *shapes)
{
    return json_pack("{s{s{ssss}} s{s{sss{s{so}}}} sO}", "securitySchemes", "token", "type", "http",
                     "scheme", "bearer", "responses", "Problem", "description",
                     "A problem document (RFC 9457), whose detail names the cause", "content",
                     MEDIA_PROBLEM, "schema", shape_schema(shapes, "Problem"), "schemas",
                     shapes->named);
}

int openapi_get(struct request *request, struct error *err)
{
    struct shapes shapes = {json_object(), .err = err};
    add_named_shapes(&shapes);
    request_reply_json(request, json_pack("{ss s{ssssss} s[{s[]}] so so}", "openapi", "3.1.0",
                                          "info", "title", "Weir", "version", WEIR_VERSION,
                                          "description", INTRODUCTION, "security", "token", "paths",
                                          describe_paths(&shapes), "components",
                                          describe_components(&shapes)));
    json_decref(shapes.named);
    return shapes.has_fault ? -1 : 0;
}
