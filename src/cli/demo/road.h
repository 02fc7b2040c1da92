/* Motorways, as lines between the towns that they pass. */
#pragma once

#include "base/sphere.h"

enum road {
    ROAD_ROTTERDAM_FRANKFURT,
    ROAD_FRANKFURT_MUNICH,
    ROAD_MUNICH_VIENNA,
    ROAD_PARIS_ROTTERDAM,
    ROAD_HAMBURG_FRANKFURT,
    ROAD_VERONA_MUNICH,
    ROAD_BERLIN_COLOGNE,
    ROAD_LYON_FRANKFURT,
};

/* Both in metres. Past its end a road stays at its last town. */
double road_length(enum road road);
struct point road_point(enum road road, double distance);
