/* Going through the log block by block, and accounting for what is missing: the part that cursors
 * and summaries share. Private to src/log. */
#pragma once

#include "log/internal.h"
#include "log/scanner.h"

/* The readable part of one segment. */
struct span {
    struct segment segment;
    log_position end;
    bool is_sealed;
    int64_t latest; /* none of its records has a later time */
};

/* Moves *next past what has been trimmed, and finds its span. False if nothing is left to read. */
bool log_locate(struct log *log, log_position *next, struct span *span);

/* It must not move in memory once it has entered a span. */
struct walk {
    struct log *log;
    log_position next; /* its owner moves this past each record that it takes */

    log_position segment;
    uint64_t patches; /* the segment's, when its file was opened */
    struct file file;
    struct scanner scanner;
    uint64_t sound_offset; /* after the last sound block */
};

/* Returns 1, 0 if the file is gone, or -1. Unless it was trimmed, its records count as damaged. */
int walk_enter(struct walk *walk, const struct span *span, struct error *err);
/* Returns 1 after one block, which is `sound` only if it has the next record; 0 at the end of the
 * span; or -1. Damage on the way is reported, set aside and stepped over. */
int walk_step(struct walk *walk, const struct span *span, struct block *block, struct error *err);
/* Lets go of the file and the memory. Entering the same segment again goes on from here. */
void walk_leave(struct walk *walk);
