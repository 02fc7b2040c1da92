/* The broker's request for messages that a subscriber has yet to get. The broker makes and frees
 * it; in between, another thread reads the question and fills in the answer. */
#pragma once

#include "log/record.h"

enum fetch_kind {
    FETCH_POSITIONS, /* these very records of the log, of whatever type */
    FETCH_MESSAGES,  /* the log's published records that match */
    FETCH_READINGS,  /* the lake's readings that match, as they go out on $weir/stream/… */
    FETCH_KINDS,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by who writes them */
struct fetch {
    enum fetch_kind kind;
    /* The answer stops once it is this long, but has at least one record if any is found, and all
     * readings of a position or none. */
    size_t bytes_max;

    struct buffer positions; /* for FETCH_POSITIONS: an array of log_position, in any order */

    /* For the other two. */
    log_position from;
    struct buffer filters; /* each as by buffer_append_sized; a record must match one */
    uint64_t party;        /* if not zero, a record must be this party's */
    int64_t since;         /* if not zero, a record must not have arrived before it */
    uint8_t qos_min;

    /* The answer. Its records are as by log_record_pack: in the order of the positions asked for,
     * where one that the log no longer has comes as LOG_REDACTED; or else in the order of the log.
     */
    bool is_complete; /* `end` takes in all that was appended before the fetch was asked for */
    struct buffer records;
    log_position start; /* later than `from` if records in between are trimmed or damaged */
    log_position end;   /* all before this has been looked at */

    struct lane *lane;  /* the broker's alone; NULL once the answer is no longer wanted */
    struct fetch *next; /* for whoever holds it */
};
