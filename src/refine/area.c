#include "refine/area.h"

#include "base/memory.h"
#include "base/sphere.h"
#include "reading/unit.h"

#include <math.h>

static const struct key box_keys[] = {
    {"south", KEY_NUMBER, true},
    {"west", KEY_NUMBER, true},
    {"north", KEY_NUMBER, true},
    {"east", KEY_NUMBER, true},
    {0},
};

static const struct key circle_keys[] = {
    {"lat", KEY_NUMBER, true},
    {"lon", KEY_NUMBER, true},
    {"radius", KEY_NUMBER | KEY_TEXT, false},
    {0},
};

static int parse_degrees(const json_t *given, const char *key, int limit, double *degrees,
                         struct error *err)
{
    *degrees = json_number_value(keys_get(given, key));
    if (fabs(*degrees) <= limit)
        return 0;
    return error_set(err, ERROR_INVALID, "\"%s\" must be from -%d to %d degrees", key, limit,
                     limit);
}

static int parse_box(struct area *area, json_t *given, struct error *err)
{
    if (keys_check(given, box_keys, err) < 0 ||
        parse_degrees(given, "south", 90, &area->south, err) < 0 ||
        parse_degrees(given, "west", 180, &area->west, err) < 0 ||
        parse_degrees(given, "north", 90, &area->north, err) < 0 ||
        parse_degrees(given, "east", 180, &area->east, err) < 0)
        return -1;
    if (area->south > area->north)
        return error_set(err, ERROR_INVALID, "\"south\" is greater than \"north\"");
    return 0;
}

/* NaN if it is no length. */
static double read_metres(const char *text)
{
    char *unit = NULL;
    double number = strtod(text, &unit);
    struct unit_conversion conversion;
    if (unit == text || !isfinite(number) ||
        unit_conversion_find(slice_trim(slice_of(unit)), SLICE("m"), &conversion,
                             &(struct error){0}) < 0)
        return NAN;
    return unit_convert(&conversion, number);
}

static int parse_circle(struct area *area, json_t *given, struct error *err)
{
    if (keys_check(given, circle_keys, err) < 0 ||
        parse_degrees(given, "lat", 90, &area->south, err) < 0 ||
        parse_degrees(given, "lon", 180, &area->west, err) < 0)
        return -1;
    const json_t *radius = keys_get(given, "radius");
    area->north = area->south;
    area->east = area->west;
    area->radius =
        json_is_string(radius) ? read_metres(json_string_value(radius)) : json_number_value(radius);
    if (area->radius >= 0)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "\"radius\" must be a length such as 5km, or metres, and not negative");
}

static int parse_object(struct area *area, json_t *given, struct error *err)
{
    for (const struct key *key = circle_keys; key->name; key++)
        if (keys_get(given, key->name))
            return parse_circle(area, given, err);
    for (const struct key *key = box_keys; key->name; key++)
        if (keys_get(given, key->name))
            return parse_box(area, given, err);
    return error_set(err, ERROR_INVALID,
                     "give \"south\", \"west\", \"north\" and \"east\", or \"lat\", \"lon\" and "
                     "\"radius\"");
}

/* A number if it is all one, else text. */
static json_t *read_value(struct slice part)
{
    char *text = slice_copy(slice_trim(part));
    char *end = NULL;
    double number = strtod(text, &end);
    json_t *value = end > text && !*end && isfinite(number) ? json_real(number) : json_string(text);
    free(text);
    return value;
}

static int parse_text(struct area *area, struct slice text, struct error *err)
{
    struct slice parts[4];
    size_t count = 0;
    while (count < COUNT_OF(parts) && slice_split(&text, ',', &parts[count]))
        count++;
    if (count < 2 || text.data)
        return error_set(err, ERROR_INVALID,
                         "write SOUTH,WEST,NORTH,EAST or LAT,LON,RADIUS, as in 48.2,16.37,5km");
    const struct key *keys = count == COUNT_OF(parts) ? box_keys : circle_keys;
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, keys[i].name, read_value(parts[i]));
    int result = parse_object(area, object, err);
    json_decref(object);
    return result;
}

int area_parse(struct area *area, json_t *given, struct error *err)
{
    *area = (struct area){0};
    int result = json_is_string(given) ? parse_text(area, slice_of(json_string_value(given)), err)
                                       : parse_object(area, given, err);
    return result < 0 ? error_prefix(err, "area") : 0;
}

static bool spans_longitude(const struct area *box, double longitude)
{
    double width = box->east - box->west + (box->west > box->east ? 360 : 0);
    return fmod(longitude - box->west + 360, 360) <= width;
}

/* From a circle's centre to the side of a box that lies on this meridian. */
static double angle_to_side(const struct area *circle, const struct area *box, double longitude)
{
    double latitude = circle->south * RADIANS_PER_DEGREE;
    double apart = (longitude - circle->west) * RADIANS_PER_DEGREE;
    double south = box->south * RADIANS_PER_DEGREE;
    double north = box->north * RADIANS_PER_DEGREE;
    double nearest = atan2(sin(latitude), cos(latitude) * cos(apart));
    if (nearest >= south && nearest <= north)
        return sphere_angle(latitude, nearest, apart);
    return fmin(sphere_angle(latitude, south, apart), sphere_angle(latitude, north, apart));
}

static double metres_to_box(const struct area *circle, const struct area *box)
{
    if (spans_longitude(box, circle->west))
        return fmax(fmax(box->south - circle->south, circle->south - box->north), 0) *
               RADIANS_PER_DEGREE * EARTH_RADIUS;
    return fmin(angle_to_side(circle, box, box->west), angle_to_side(circle, box, box->east)) *
           EARTH_RADIUS;
}

bool area_meets(const struct area *a, const struct area *b)
{
    if (a->radius > 0 || b->radius > 0)
        return (a->radius > 0 ? metres_to_box(a, b) : metres_to_box(b, a)) <= a->radius + b->radius;
    return a->south <= b->north && b->south <= a->north &&
           (spans_longitude(a, b->west) || spans_longitude(b, a->west));
}
