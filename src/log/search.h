/* Finding synced records by topic or by position. A call does a bounded amount of work, and blocks
 * on the disk. Damage is reported, set aside and stepped over.
 *
 * The first search to reach a segment reads all of it, to summarise it. Later ones read only the
 * stretches that may have what they want. */
#pragma once

#include "log/log.h"
#include "log/sieve.h"

/* Not thread-safe, and a log may have only one at a time. Free it before the log is closed. */
struct log_searcher;

struct log_searcher *log_searcher_new(struct log *log);
void log_searcher_free(struct log_searcher *searcher);
/* Gives back nearly all of its memory. */
void log_searcher_forget(struct log_searcher *searcher);

struct log_answer {
    struct buffer *records; /* empty at first; filled as by log_record_pack */
    size_t bytes_max;       /* no more are added once they are this long */
    log_position start;     /* later than `from` if records in between are trimmed or damaged */
    log_position end;       /* all before this has been looked at */
};

/* Finds the next records that are wished for. There may be none though the log goes on. */
int log_search(struct log_searcher *searcher, const struct log_wish *wish, log_position from,
               struct log_answer *answer, struct error *err);

/* Finds the records at the first so many of `positions`, and returns how many: at least one, or -1.
 * One that the log does not have comes as LOG_REDACTED. Rising positions are the cheapest. */
int64_t log_look_up(struct log_searcher *searcher, const log_position *positions, size_t count,
                    struct log_answer *answer, struct error *err);
