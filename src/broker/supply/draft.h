/* An answer that is put together from several streams, one after another, in bounded memory: when
 * it gets too long its end is drawn in, and what lies past that is dropped. Private to the
 * supplier. */
#pragma once

#include "log/record.h"

struct draft_entry {
    log_position position;
    size_t offset, length;
};

struct draft {
    size_t bytes_max;
    log_position end;
    struct buffer records; /* packed, in any order */
    struct draft_entry *entries;
    size_t count, capacity;
    size_t tidied; /* the length of `records` after it was last cut */
};

/* Notes the records, if any, that have just been appended to `records`, at `offset`. */
void draft_note(struct draft *draft, log_position position, size_t offset);
/* Call it between streams. */
void draft_tidy(struct draft *draft);
/* Appends the records in the order of the log, draws in `end` to match, and frees the rest. */
void draft_finish(struct draft *draft, struct buffer *out);
