/* A part of the Earth: a box, or all that lies within some distance of a point. */
#pragma once

#include "catalog/keys.h"

/* In degrees. A circle's box is its centre alone. A box whose `west` is greater than its `east`
 * crosses the 180th meridian. */
struct area {
    double south, west, north, east;
    double radius; /* in metres */
};

/* From {south, west, north, east}, or {lat, lon} with a `radius` in metres or with a unit. Text
 * gives the same values in that order, between commas. */
int area_parse(struct area *area, json_t *given, struct error *err);

/* Whether they have a point in common, on a sphere. */
bool area_meets(const struct area *a, const struct area *b);
