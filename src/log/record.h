/* What the log holds. docs/storage-format.md says which fields each type uses. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* Names a record for ever. Later records have greater positions; nothing else about the number
 * may be assumed outside src/log. A position also serves as a boundary: "all before it". */
typedef uint64_t log_position;

#define LOG_START ((log_position)0)
/* The boundary that takes in the record at `position`. */
#define LOG_AFTER(position) ((position) + 1)

/* How many records lie between two boundaries. */
static inline uint64_t log_distance(log_position from, log_position to)
{
    return to > from ? to - from : 0;
}

/* These values are on disk. */
enum log_record_type {
    LOG_REDACTED = 1,     /* content erased, position kept */
    LOG_MESSAGE = 2,      /* published on a topic */
    LOG_READING = 3,      /* posted to a stream */
    LOG_OUTPUT = 4,       /* a process's or rule's, with the position of its input */
    LOG_SESSION = 5,      /* a persistent client, and its cursor */
    LOG_SUBSCRIPTION = 6, /* with the position at which it starts */
    LOG_PACKET_ID = 7,    /* a QoS 2 exchange in progress */
    LOG_SHARED = 8,       /* a shared group, with its cursor and what it has not acknowledged */
    LOG_RETAINED = 9,     /* a topic's retained message */
    LOG_CHECKPOINT = 10,  /* all state has been written again since `reference` */
    LOG_WILL = 11,        /* of a session, kept or not */
    LOG_NOTICE = 12,      /* a message on a topic of the hub's own, which no stream takes */
    LOG_SIGHTINGS = 13,   /* which messages of other hubs have been taken */
};

/* Numbers that are zero and slices that are empty take no room. */
struct log_record {
    enum log_record_type type;
    uint8_t qos;
    bool retain;
    bool ended;     /* the state that the record describes is no more */
    uint64_t party; /* the id of the owner at the time: a topic handed on keeps its past */
    int64_t time;   /* of arrival */
    struct slice client;
    struct slice topic; /* or filter; in a record for a stream, the device */
    struct slice properties;
    struct slice payload;
    uint64_t stream;
    log_position reference;
    uint64_t packet_id;
    uint64_t origin_hub; /* zero for this one */
    uint64_t origin_sequence;
    uint64_t session;    /* the number of the one that it belongs to, or that sent it */
    int64_t origin_time; /* at which another hub first took it, or zero */

    log_position position; /* set when it is read */
};

/* Whether it is for subscribers. */
static inline bool log_record_is_published(const struct log_record *record)
{
    return record->type == LOG_MESSAGE || record->type == LOG_NOTICE;
}

/* Whether it is a copy of a message that another hub has too. */
static inline bool log_record_is_relayed(const struct log_record *record)
{
    return record->origin_sequence != 0;
}

/* When it entered the network of hubs. */
static inline int64_t log_record_first_time(const struct log_record *record)
{
    return record->origin_time ? record->origin_time : record->time;
}

/* Whether it names its stream, and has its device for a topic. */
static inline bool log_record_is_posted(const struct log_record *record)
{
    return record->type == LOG_READING || record->type == LOG_OUTPUT;
}

/* Whether it only says that a computation has acted on the clock. */
static inline bool log_record_is_tick(const struct log_record *record)
{
    return record->type == LOG_OUTPUT && record->payload.length == 0;
}

/* No less than encoding will take. */
size_t log_record_bound(const struct log_record *record);
void log_record_encode(const struct log_record *record, struct buffer *out);
/* Leaves `position` zero, and the slices pointing into the reader's bytes. */
bool log_record_decode(struct reader *reader, struct log_record *record);

/* Records in memory, each with its position, as threads and queues hand them on. */
void log_record_pack(const struct log_record *record, struct buffer *out);
/* False at the end. */
bool log_record_unpack(struct reader *reader, struct log_record *record);
