/* Turns one reading in JSON into one checked row. Not thread-safe. */
#pragma once

#include "refine/convert.h"
#include "refine/observation.h"
#include "refine/paths.h"

#define ROW_DEFAULT_DEVICE "default"
#define ROW_BARE_FIELD "value"
#define ROW_TIME_KEY "_ts"
#define ROW_DEVICE_KEY "_device"
/* Fields are inferred for the positions of an array that has at most so many. */
#define ROW_POSITIONS_MAX 16
#define ROW_NESTED_POSITIONS_MAX 4 /* where they hold arrays or objects */
#define ROW_AUTOMATIC_DEVICES_MAX 100000
/* A declared path reaches this far into an array. */
#define ROW_DECLARED_POSITIONS_MAX 1024

/* What is known of a reading apart from its JSON. */
struct row_origin {
    struct slice device; /* empty if the way that it came names none */
    bool device_is_open; /* a key called "device" may name it */
    bool is_posted;      /* ROW_TIME_KEY and ROW_DEVICE_KEY give the time and device outright */
    bool is_description; /* nothing is inferred from it */
    struct slice extra;  /* members that go straight to _extra */
    bool is_linked;      /* it came from another hub */
    int64_t received;
    int64_t first_seen; /* by another hub, or zero */
    log_position position;
};

/* What a record tells of that, whichever stream takes it. */
struct row_origin row_origin_of(const struct log_record *record);

/* The time of a reading that has none of its own. */
static inline int64_t row_origin_time(const struct row_origin *origin)
{
    return origin->first_seen ? origin->first_seen : origin->received;
}

enum row_outcome {
    ROW_KEPT,
    ROW_REJECTED,
    ROW_MUST_LEARN, /* a column or device is new; nothing was done, because `may_learn` is false */
};

/* Room to work in. Zero it, and set `may_learn` if columns and devices may be added to tables. */
struct row_builder {
    bool may_learn;
    bool has_own_time;    /* of the last row kept */
    struct buffer reason; /* for the last rejection */

    uint32_t *misfits; /* the columns whose values were not valid */
    size_t misfit_count, misfit_capacity;
    struct batch remains; /* of the last rejection: one row, as in struct defects */
    bool is_readable;
    struct converter converter;
    struct buffer path, extra;
    /* By column, the first among its sources that the reading has. */
    uint8_t best_ranks[READING_FIRST_FIELD + STREAM_FIELDS_MAX];
    struct token device_parts[SOURCES_MAX];
};

void row_builder_free(struct row_builder *builder);

/* A value other than an object is read as the field `value`. */
enum row_outcome row_build(struct row_builder *builder, struct paths *paths, struct slice json,
                           const struct row_origin *origin, struct batch *batch);
/* Stands for a rejection by row_build, where there is no JSON to read. */
void row_refuse(struct row_builder *builder, const struct stream_spec *spec,
                const struct row_origin *origin, struct slice reason);

/* Adds those of the last row kept, which is to be known as `row`. */
void row_list_blanks(const struct row_builder *builder, size_t row, struct defects *defects);
/* Adds the last rejection. */
void row_list_reject(const struct row_builder *builder, struct defects *defects);
