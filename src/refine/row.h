/* Turns one reading in JSON into one checked row. Not thread-safe. */
#pragma once

#include "refine/convert.h"
#include "refine/paths.h"

#define ROW_DEFAULT_DEVICE "default"
#define ROW_TIME_KEY "_ts"
#define ROW_DEVICE_KEY "_device"

/* What is known of a reading apart from its JSON. */
struct row_origin {
    struct slice device; /* empty if the way that it came names none */
    bool device_is_open; /* a key called "device" may name it */
    bool may_state;      /* ROW_TIME_KEY and ROW_DEVICE_KEY give the time and device outright */
    int64_t received;
    log_position position;
};

enum row_outcome {
    ROW_KEPT,
    ROW_REJECTED,
    ROW_NEEDS_COLUMN, /* nothing was done, because `may_learn` is false */
};

/* Room to work in. Zero it, and set `may_learn` if columns may be added to tables. */
struct row_builder {
    bool may_learn;
    bool has_own_time;    /* of the last row kept */
    struct buffer reason; /* for the last rejection */

    struct converter converter;
    struct buffer path, extra;
};

void row_builder_free(struct row_builder *builder);

/* A value other than an object is read as the field `value`. */
enum row_outcome row_build(struct row_builder *builder, struct paths *paths, struct slice json,
                           const struct row_origin *origin, struct batch *batch);

/* Sets the reason to why a scan failed. */
void row_explain_scan(struct row_builder *builder, const struct scan *scan);
