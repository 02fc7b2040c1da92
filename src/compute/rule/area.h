/* Places on the Earth, which is taken for a sphere. Angles are in degrees. */
#pragma once

#include "base/sphere.h"
#include "catalog/keys.h"

#define AREAS_MAX 100
#define AREA_CORNERS_MAX 1000

struct geofence {
    char *name;
    struct point centre;   /* of a circle */
    double radius;         /* in metres */
    struct point *corners; /* of a polygon, whose longitudes run on past 180; or NULL */
    size_t corner_count;
};

struct areas {
    struct geofence *each;
    size_t count;
};

/* `object` may be NULL. Clear them whatever the result. */
int areas_parse(struct areas *areas, json_t *object, struct error *err);
void areas_clear(struct areas *areas);
const struct geofence *areas_find(const struct areas *areas, const char *name, struct error *err);

bool area_contains(const struct geofence *area, struct point point);
