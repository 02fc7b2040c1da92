/* InfluxDB's line protocol: `measurement,tag=a field=1.5,count=2i 1769851800000000000`. */
#pragma once

#include "refine/payload/translation.h"

/* The parts are as written, with their escapes. */
struct point {
    struct slice line;
    const char *problem; /* if it is set, the parts mean nothing */
    struct slice measurement, tags, fields;
    struct slice time; /* digits, or empty */
};

/* Takes the next point from *rest, past blank lines and comments. False at the end. */
bool line_protocol_next(struct slice *rest, struct point *point);
/* Takes the next of a sound point's tags. */
bool line_protocol_next_tag(struct slice *tags, struct slice *key, struct slice *value);
/* A measurement, key or tag's value without its escapes, in `scratch` if it has any. */
struct slice line_protocol_name(struct slice written, struct buffer *scratch);

/* Adds a sound point's tags and fields to the object that `json` ends in. */
void line_protocol_append_values(const struct point *point, struct buffer *json,
                                 struct buffer *scratch);
/* The key for its time, which gives way to a field that the stream takes its time from. */
struct slice line_protocol_time_key(const struct point *point, const struct sources *time_from);

bool line_protocol_is_likely(struct slice text);
void line_protocol_translate(struct translation *translation, struct slice text,
                             const struct sources *time_from);
