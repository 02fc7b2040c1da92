/* The stream document: which messages a stream takes, and what its readings must be like. */
#pragma once

#include "base/zone.h"
#include "catalog/document.h"
#include "lake/part.h"
#include "refine/keep.h"

#define STREAM_FIELDS_MAX 256
#define STREAM_PATH_MAX 256
#define STREAM_DEVICE_MAX 1024 /* where it is not part of a topic */
#define STREAM_REJECTS_ENDING "_rejects"

extern const struct kind stream_kind;

struct field {
    char *name;
    char *from;      /* the keys that lead to it in a payload, joined by dots */
    bool from_given; /* else any key that makes the same name will do */
    enum column_type type;
    bool is_counter;
    double minimum, maximum; /* infinite if not given */
    struct scalar *values;   /* the allowed ones, if there are any */
    size_t value_count;
};

struct stream_spec {
    char *filter;     /* the topic with + for {device}, or NULL */
    int device_level; /* where {device} stood, or -1 */
    char *device_from;
    char *time_from;
    struct zone *zone; /* NULL for UTC */
    char *zone_name;
    bool infers_fields;
    struct field *fields;
    size_t field_count;
    bool blanks_invalid;
    struct keep keep;
};

/* The table's columns: the fields are in the spec's order. */
struct schema *stream_spec_schema(const struct stream_spec *spec);

/* Appends the device that a topic of the stream names: its {device} level, else the levels that
 * wildcards matched. That may be nothing. */
void stream_spec_device(const struct stream_spec *spec, struct slice topic, struct buffer *device);

/* NULL if it takes no topic. */
const char *stream_filter(const struct document *stream);
/* Whether a declared stream's topic is its owner's. A change to a party can end that. */
int stream_check_topic(const struct snapshot *snapshot, const struct document *stream,
                       struct error *err);

/* Whether the name is kept for another table. */
bool stream_name_is_reserved(const char *name);
