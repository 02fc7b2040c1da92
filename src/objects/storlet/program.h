/* What a storlet document says: its `spec`. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#define PARAMETER_BYTES_MAX 4096

struct program_limits {
    int64_t time;
    int64_t memory;    /* of all its processes and its /tmp */
    int64_t processes; /* threads count */
    int64_t output;
};

struct program {
    struct buffer code;
    json_t *defaults; /* a text for each parameter */
    struct program_limits limits;
    char *media_type; /* or NULL */
};

/* Whether it is such as "text/csv; charset=utf-8", and safe in a header. */
bool program_is_media_type(struct slice text);
