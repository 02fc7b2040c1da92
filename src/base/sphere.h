/* Distances on the Earth, which is taken for a sphere. */
#pragma once

#include <math.h>
#include <stdbool.h>

#define EARTH_RADIUS 6371008.8 /* the mean, in metres */
#define RADIANS_PER_DEGREE (M_PI / 180)

/* In degrees. */
struct point {
    double lat, lon;
};

static inline bool point_is_valid(struct point point)
{
    return fabs(point.lat) <= 90 && fabs(point.lon) <= 180;
}

/* The haversine formula. All are in radians. */
static inline double sphere_angle(double latitude, double other_latitude, double longitudes_apart)
{
    double up = sin((other_latitude - latitude) / 2);
    double across = sin(longitudes_apart / 2);
    return 2 * asin(fmin(sqrt(up * up + cos(latitude) * cos(other_latitude) * across * across), 1));
}

/* In metres, along a great circle. */
static inline double point_distance(struct point a, struct point b)
{
    return EARTH_RADIUS * sphere_angle(a.lat * RADIANS_PER_DEGREE, b.lat * RADIANS_PER_DEGREE,
                                       (b.lon - a.lon) * RADIANS_PER_DEGREE);
}
