/* A simulated room sensor, for the benchmark. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#define SENSOR_CHANNELS 6

struct sensor {
    uint64_t random;
    int64_t sequence;
    int32_t values[SENSOR_CHANNELS]; /* in units of their last decimal */
    uint32_t mode;
    bool window;
};

struct sensor sensor_new(uint64_t seed);
/* Appends the next reading: about 160 bytes of JSON whose values wander as real ones do. */
void sensor_read(struct sensor *sensor, int64_t time, struct buffer *out);

/* The document of a stream that checks every field of these readings. */
json_t *sensor_stream(const char *topic);
