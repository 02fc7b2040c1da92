/* The broker's request for messages that a subscriber has yet to get. The broker makes and frees
 * it; in between, another thread reads the question and fills in the answer. */
#pragma once

#include "base/clock.h"
#include "base/timestamp.h"
#include "broker/readership.h"
#include "log/record.h"

/* How long after its end a bucket is sent, so that readings which were on their way are in it. */
#define FETCH_BUCKET_GRACE (2 * SECOND)

enum fetch_kind {
    FETCH_POSITIONS, /* these very records of the log, of whatever type */
    FETCH_MESSAGES,  /* the log's published records that match */
    FETCH_READINGS, /* the lake's readings that match, as they go out on $weir/stream/… and feeds */
    FETCH_GREETINGS, /* the same, but only those of these very positions, and only on feeds */
    FETCH_BUCKETS,   /* those of coarse feeds, whose positions are the times at which they close */
    FETCH_KINDS,
};

static inline bool fetch_is_from_lake(enum fetch_kind kind)
{
    return kind >= FETCH_READINGS;
}

/* The position of the buckets that close at `time`, which may be before 1970; and back. */
static inline log_position fetch_position_at(int64_t time)
{
    return (log_position)(time - TIMESTAMP_MIN);
}

static inline int64_t fetch_time_at(log_position position)
{
    return (int64_t)position + TIMESTAMP_MIN;
}

/* A message of a feed is a LOG_NOTICE of its consumer's. Its `client` is the name of its share,
 * with a NUL, and then any stamp (see stamp.h); its `stream` the identity of its view; and its
 * `reference` FETCH_READINGS or FETCH_BUCKETS. A bucket has a `time` only if it is sent for a late
 * reading: that one's arrival.
 */
static inline bool feed_has(const struct log_record *message)
{
    return message->type == LOG_NOTICE &&
           slice_starts_with(message->topic, SLICE(SHARE_FEED_PREFIX));
}

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by who writes them */
struct fetch {
    enum fetch_kind kind;
    /* The answer stops once it is this long, but has at least one record if any is found, and all
     * readings of a position or none. */
    size_t bytes_max;

    /* An array of log_position: for FETCH_POSITIONS in any order, for FETCH_GREETINGS ascending. */
    struct buffer positions;

    /* For all but FETCH_POSITIONS. */
    log_position from;
    log_position until;       /* for FETCH_BUCKETS: an answer that reaches it is complete */
    int64_t late_since;       /* for those too: late readings that arrived before it do not count */
    struct share_list shares; /* whose feeds it may bring */
    bool omits_streams;       /* it brings nothing of $weir/stream/… */
    struct buffer filters;    /* each as by buffer_append_sized; a record must match one */
    uint64_t party;           /* if not zero, a record must be this party's */
    int64_t since;            /* if not zero, a record must not have arrived before it */
    uint8_t qos_min;

    /* The answer. Its records are as by log_record_pack: in the order of the positions asked for,
     * where one that the log no longer has comes as LOG_REDACTED; or else in the order of the log.
     */
    bool is_complete; /* `end` takes in all that was appended before the fetch was asked for */
    struct buffer records;
    log_position start; /* later than `from` if records in between are trimmed or damaged */
    log_position end;   /* all before this has been looked at */

    /* The broker's alone. */
    log_position asked_at; /* the log's end at the time */
    bool is_outdated;      /* a consent has changed since */
    struct lane *lane;     /* NULL once the answer is no longer wanted */

    struct fetch *next; /* for whoever holds it */
};
