/* The simulated devices. A fleet is those of one stream. No I/O, and no state. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

/* The demo's two hubs. */
enum site {
    SITE_OFFICE,
    SITE_DEPOT,
    SITES,
};

struct fleet_device {
    const char *name;
    const char *metadata; /* YAML, or NULL */
};

struct fleet {
    const char *stream;
    const char *topic; /* a device's name follows it */
    const char *party; /* NULL for anonymous devices */
    enum site site;    /* where they connect */
    int64_t every;
    int64_t history_every;
    const struct fleet_device *devices;
    size_t count;
    /* Appends a JSON object. */
    void (*read)(size_t device, int64_t time, struct buffer *out);
    /* Whether a device is out of reach, so long after the demo began. NULL if none ever is. */
    bool (*is_away)(size_t device, int64_t elapsed);
};

extern const struct fleet fleet_trucks, fleet_cold_stores, fleet_heat_meters, fleet_weather,
    fleet_air_quality, fleet_rooms;

#define FLEETS 6
#define FLEET_HISTORY (6 * DAY)

extern const struct fleet *const fleets[FLEETS];

/* Appends a device's readings after `from` and up to `now`, one on each line, oldest first. They
 * reach back no further than FLEET_HISTORY. */
void fleet_write_history(const struct fleet *fleet, size_t device, int64_t from, int64_t now,
                         struct buffer *out);
