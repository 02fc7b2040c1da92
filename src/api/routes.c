#include "api/routes.h"

#include "api/resources.h"

const struct route_group route_groups[] = {
    {"hub", hub_routes},
    {"sql", sql_routes},
    {"{kinds}", document_routes},
    {"parties", credential_routes},
    {"streams", stream_routes},
    {"offers", offer_routes},
    {"contracts", contract_routes},
    {"subjects", subject_routes},
    {"computing", computing_routes},
    {"network", network_routes},
    {"objects", object_routes},
    {"influx", influx_routes},
    {0},
};

struct match {
    const struct resource *resource;
    struct slice name, id;
};

static bool match_level(struct slice pattern, struct slice level, struct match *match)
{
    if (slice_is(pattern, "{name}") || slice_is(pattern, "{id}")) {
        *(slice_is(pattern, "{id}") ? &match->id : &match->name) = level;
        return level.length > 0;
    }
    if (!slice_is(pattern, "{kinds}"))
        return slice_equal(pattern, level);
    for (match->resource = resources; match->resource->kind; match->resource++)
        if (slice_is(level, match->resource->kind->plural))
            return true;
    return false;
}

static bool match_path(struct slice patterns, struct slice levels, struct match *match)
{
    struct slice pattern;
    struct slice level;
    while (slice_split(&patterns, '/', &pattern)) {
        if (slice_is(pattern, "{key}")) {
            match->id = levels;
            return levels.data != NULL;
        }
        if (!slice_split(&levels, '/', &level) || !match_level(pattern, level, match))
            return false;
    }
    return !levels.data;
}

static const struct api_route *find_among(const struct api_route *routes, struct request *request,
                                          const char *method, const char *path,
                                          struct buffer *allowed)
{
    for (const struct api_route *route = routes; route->method; route++) {
        struct match match = {0};
        if (!match_path(slice_of(route->path), slice_of(path), &match))
            continue;
        if (strcmp(route->method, method) == 0) {
            request->route = route;
            request->resource = match.resource;
            request->name = slice_copy(match.name);
            request->id = slice_copy(match.id);
            return route;
        }
        buffer_printf(allowed, "%s%s", allowed->length ? ", " : "", route->method);
    }
    return NULL;
}

const struct api_route *routes_find(struct request *request, const char *method, const char *path,
                                    struct buffer *allowed)
{
    request->is_head = strcmp(method, "HEAD") == 0;
    const struct api_route *route = NULL;
    for (const struct route_group *group = route_groups; !route && group->tag; group++)
        route =
            find_among(group->routes, request, request->is_head ? "GET" : method, path, allowed);
    return route;
}
