/* The stream document: which messages a stream takes, and what its readings must be like. */
#pragma once

#include "base/zone.h"
#include "catalog/document.h"
#include "lake/part.h"
#include "reading/unit.h"
#include "refine/field_index.h"
#include "refine/keep.h"
#include "refine/offer.h"
#include "refine/sources.h"

#define STREAM_FIELDS_MAX 256
#define STREAM_DEVICE_MAX 1024 /* where it is not part of a topic */
#define STREAM_DEVICE_MARK "{device}"
#define STREAM_FIELD_MARK "{field}"
#define STREAM_REJECTS_ENDING "_rejects"

extern const struct kind stream_kind;

struct field {
    char *name;
    struct sources *from; /* the first that a payload has counts */
    bool from_given;      /* else any key that makes the same name will do */
    enum column_type type;
    bool is_counter, is_optional;
    double minimum, maximum; /* infinite if not given */
    struct scalar *values;   /* the allowed ones, if there are any */
    size_t value_count;
    char *stored_unit; /* by its symbol, if the table of units has it; or NULL */
    bool converts;
    bool is_sent_whole; /* it was declared an int, and is a float because it converts */
    struct unit_conversion conversion;
};

enum payload_format {
    PAYLOAD_AUTO,
    PAYLOAD_JSON,
    PAYLOAD_SENML,
    PAYLOAD_XML,
    PAYLOAD_CSV,
    PAYLOAD_INFLUX,
    PAYLOAD_DOLCE,
    PAYLOAD_TEXT,
};

struct stream_spec {
    char *filter;                  /* the topic with + for {device} and {field}, or NULL */
    int device_level, field_level; /* where those stood, or -1 */
    enum payload_format format;
    struct sources *device_from; /* all that a payload has are joined; or NULL */
    struct sources *time_from;   /* the first that a payload has counts; or NULL */
    char *time_format;
    struct zone *zone; /* NULL for UTC */
    char *zone_name;
    int64_t every; /* how often each device is meant to report, or zero */
    bool infers_fields;
    struct field *fields;
    size_t field_count;
    struct field_index by_path;
    struct field_index by_name; /* of those with no `from` */
    bool has_alternatives;      /* for the time or a field */
    bool blanks_invalid;
    struct keep keep;
    bool is_personal;    /* shared only with consent */
    struct offer *offer; /* or NULL */
    char *origin;        /* the contract under which its owner got the readings; or NULL */
};

/* The table's columns: the fields are in the spec's order. */
struct schema *stream_spec_schema(const struct stream_spec *spec);
/* Whether a field's column in the stream's table is one that it infers. */
bool stream_spec_infers(const struct stream_spec *spec, const struct schema *table, size_t index);

/* Appends the device that a topic of the stream names: its {device} level, else the levels that
 * wildcards matched. That may be nothing. */
void stream_spec_device(const struct stream_spec *spec, struct slice topic, struct buffer *device);
/* Appends the field that it names: its {field} level, and what a # right after that matched. */
void stream_spec_field(const struct stream_spec *spec, struct slice topic, struct buffer *field);
/* Sets *out to the filter of the topics that name this device, or with a zeroed one, that name
 * none. False if there are no such topics. */
bool stream_spec_topics(const struct stream_spec *spec, struct slice device, struct buffer *out);

static inline bool stream_is_personal(const struct document *stream)
{
    return ((const struct stream_spec *)stream->spec)->is_personal;
}

/* NULL if it takes no topic. */
const char *stream_filter(const struct document *stream);
/* Whether a declared stream's topic is its owner's. A change to a party can end that. */
int stream_check_topic(const struct snapshot *snapshot, const struct document *stream,
                       struct error *err);

/* Whether two versions of a stream are the same but for `offer` and `personal`. */
bool stream_refines_alike(const struct document *before, const struct document *after);

/* Whether the name is kept for another table. */
bool stream_name_is_reserved(const char *name);
int stream_check_unreserved(const char *name, struct error *err);
