/* Erasing the content of records from the log's files. Every record keeps its position.
 *
 * Each segment that has something to erase is replaced by a copy without it, so a crash leaves the
 * old segment or the new. Appending, reading and trimming go on meanwhile. */
#pragma once

#include "log/log.h"

enum log_verdict {
    LOG_KEEP,
    LOG_REDACT,  /* it becomes LOG_REDACTED, with only what QoS 2 needs: `session`, `packet_id` */
    LOG_REPLACE, /* by the record as the judge has left it */
};

struct log_redaction {
    log_position from, end; /* the records to be judged, without `end` */
    bool is_rehearsal;      /* it only counts */

    /* Is given each of them that is not redacted yet, once and in order. What it points the
     * record's slices at must last until its next call. A replacement that takes more bytes than
     * the original is redacted instead.
     *
     * Redacting a record of the broker's state, or a retained message, lets a restart find the one
     * before it, unless a checkpoint has been written since. */
    enum log_verdict (*judge)(void *context, struct log_record *record);
    /* Is asked now and then, and its failure ends the call. May be NULL. */
    int (*check_wanted)(void *context, struct error *err);
    void *context;
};

struct log_redacted {
    uint64_t redacted, replaced; /* records */
    uint64_t segments;           /* that were written again */
    /* Nobody can tell whose damaged bytes are, so they all go. */
    uint64_t damaged_ranges; /* inside segments, which became zeroes */
    uint64_t damaged_copies; /* files in damaged/, which were removed */
};

/* Once it has returned 0, what was erased is in no file of the log, for good, and no later call of
 * a cursor or a search gives it. After a failure or a crash, call it again. It adds to *done what
 * it has finished, whatever the result. ERROR_FULL means that there is no room for the copy of one
 * segment. One call at a time. Blocks. */
int log_redact(struct log *log, const struct log_redaction *redaction, struct log_redacted *done,
               struct error *err);
