#include "compute/rule/area.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <math.h>

static const struct key circle_keys[] = {
    {"lat", KEY_NUMBER, true}, {"lon", KEY_NUMBER, true}, {"radius", KEY_NUMBER, true}, {0}};
static const struct key polygon_keys[] = {{"polygon", KEY_LIST, true}, {0}};

static int parse_point(struct point *point, const json_t *lat, const json_t *lon, struct error *err)
{
    *point = (struct point){json_number_value(lat), json_number_value(lon)};
    if (json_is_number(lat) && json_is_number(lon) && point_is_valid(*point))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "a point is a latitude from -90 to 90, and a longitude from -180 to 180");
}

static int parse_circle(struct geofence *area, json_t *body, struct error *err)
{
    if (keys_check(body, circle_keys, err) < 0 ||
        parse_point(&area->centre, keys_get(body, "lat"), keys_get(body, "lon"), err) < 0)
        return -1;
    area->radius = json_number_value(keys_get(body, "radius"));
    return area->radius > 0 ? 0 : error_set(err, ERROR_INVALID, "\"radius\" must be above 0");
}

static int parse_polygon(struct geofence *area, json_t *body, struct error *err)
{
    if (keys_check(body, polygon_keys, err) < 0)
        return -1;
    const json_t *list = keys_get(body, "polygon");
    area->corner_count = json_array_size(list);
    if (area->corner_count < 3 || area->corner_count > AREA_CORNERS_MAX)
        return error_set(err, ERROR_INVALID, "a polygon has 3 to %d corners", AREA_CORNERS_MAX);
    area->corners = memory_new(area->corner_count, sizeof *area->corners);
    for (size_t i = 0; i < area->corner_count; i++) {
        const json_t *pair = json_array_get(list, i);
        struct point *corner = &area->corners[i];
        if (json_array_size(pair) != 2)
            return error_set(err, ERROR_INVALID, "corner %zu: it must be [lat, lon]", i + 1);
        if (parse_point(corner, json_array_get(pair, 0), json_array_get(pair, 1), err) < 0)
            return error_prefix(err, "corner %zu", i + 1);
        if (i > 0) /* each side goes the shorter way round */
            corner->lon += 360 * round((corner[-1].lon - corner->lon) / 360.000001);
    }
    if (fabs(area->corners[area->corner_count - 1].lon - area->corners[0].lon) > 180)
        return error_set(err, ERROR_INVALID, "a polygon cannot surround a pole: use a circle");
    return 0;
}

static int parse_area(struct geofence *area, json_t *body, struct error *err)
{
    if (!json_is_object(body))
        return error_set(err, ERROR_INVALID, "it must be {lat, lon, radius} or {polygon}");
    return keys_get(body, "polygon") ? parse_polygon(area, body, err)
                                     : parse_circle(area, body, err);
}

int areas_parse(struct areas *areas, json_t *object, struct error *err)
{
    if (json_object_size(object) > AREAS_MAX)
        return error_set(err, ERROR_INVALID, "a rule has at most %d areas", AREAS_MAX);
    areas->each = memory_new(json_object_size(object) + 1, sizeof *areas->each);
    const char *name = NULL;
    json_t *body = NULL;
    json_object_foreach(object, name, body) {
        struct geofence *area = &areas->each[areas->count++];
        area->name = memory_copy_text(name);
        if (parse_area(area, body, err) < 0)
            return error_prefix(err, "area \"%.100s\"", name);
    }
    return 0;
}

void areas_clear(struct areas *areas)
{
    for (size_t i = 0; i < areas->count; i++) {
        free(areas->each[i].name);
        free(areas->each[i].corners);
    }
    free(areas->each);
}

const struct geofence *areas_find(const struct areas *areas, const char *name, struct error *err)
{
    for (size_t i = 0; i < areas->count; i++)
        if (strcmp(areas->each[i].name, name) == 0)
            return &areas->each[i];
    struct buffer known = {0};
    for (size_t i = 0; i < areas->count; i++)
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", areas->each[i].name);
    error_format(err, ERROR_INVALID, "unknown area '%.100s'; \"areas\" has %.400s", name,
                 areas->count > 0 ? buffer_text(&known) : "none");
    buffer_free(&known);
    return NULL;
}

/* A line due east from a point inside crosses an odd number of sides. */
static bool polygon_contains(const struct geofence *area, double lat, double lon)
{
    bool is_inside = false;
    struct point from = area->corners[area->corner_count - 1];
    for (size_t i = 0; i < area->corner_count; from = area->corners[i++]) {
        struct point to = area->corners[i];
        if ((from.lat > lat) != (to.lat > lat))
            is_inside ^=
                lon < from.lon + (to.lon - from.lon) * (lat - from.lat) / (to.lat - from.lat);
    }
    return is_inside;
}

bool area_contains(const struct geofence *area, struct point point)
{
    if (!area->corners)
        return point_distance(area->centre, point) <= area->radius;
    for (int turns = -1; turns <= 1; turns++)
        if (polygon_contains(area, point.lat, point.lon + 360 * turns))
            return true;
    return false;
}
