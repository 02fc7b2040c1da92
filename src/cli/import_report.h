/* What `weir import` tells its user: progress, the rows that were not stored, and totals. */
#pragma once

#include "refine/file/import.h"

struct import_totals {
    uint64_t stored, duplicates, rejected, unreadable;
};

/* Rows that are told together, since they follow one another. */
struct import_run {
    uint64_t first, last;
    bool is_open;
};

/* Zero it, and set the first two. */
struct import_report {
    const char *file;
    const char *line_word;
    struct import_totals totals;
    struct import_run remarks, duplicates;
    struct buffer first_remark, duplicate_list;
    bool lists_records;
    uint64_t doubts;
};

enum import_outcome {
    OUTCOME_STORED,
    OUTCOME_DUPLICATE,
    OUTCOME_REJECTED,
};

/* In the file's order. For a reading, `reason` goes with OUTCOME_REJECTED. */
void import_report_row(struct import_report *report, const struct import_row *row,
                       enum import_outcome outcome, const char *reason);
/* Tells what is still held back, and frees the report. */
void import_report_end(struct import_report *report);

/* Writes each line of `text` after `prefix`, with control characters made harmless. */
void import_say(FILE *to, const char *prefix, struct slice text);
void import_make_harmless(char *text);

/* A bar on standard error, if that is a terminal. `context` is its label. Saying anything
 * removes it. */
void import_show_progress(void *context, double done);
void import_hide_progress(void);
