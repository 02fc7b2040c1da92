/* What a search needs to know of a segment in order to read little of it. A summary is made by the
 * first search that wants it, so appending pays nothing. Private to src/log. */
#pragma once

#include "log/bloom.h"
#include "log/stretch.h"
#include "log/walk.h"

struct summary {
    log_position first, end; /* what lies between these and in no stretch is damaged */
    uint64_t patches;        /* its segment's, when it was made or loaded */
    struct stretch *stretches;
    size_t count, capacity;
    struct bloom bloom; /* a filter for each stretch */

    struct summariser *summariser; /* NULL once it has taken in all of a sealed segment */
    bool is_in_file;               /* then the bloom's pages are read as they are needed */
    uint64_t page_checksums[BLOOM_LINES_MAX];
};

/* summary.c */

/* Of none of the segment yet. */
struct summary *summary_new(struct log *log, log_position first);
void summary_free(struct summary *summary);
/* Takes in the rest of the span, unless it has just been trimmed. Returns the bytes read, or -1. */
int64_t summary_extend(struct summary *summary, const struct span *span, struct error *err);
/* The index of the first stretch that ends after `position`. */
size_t summary_seek(const struct summary *summary, log_position position);

/* summary_file.c. The file only saves work, so no failure here is an error. */

/* NULL if the sealed span has none that is sound. */
struct summary *summary_load(struct log *log, const struct span *span);
/* Makes sure of the pages that have a bit in `pages`. False if one is not sound. */
bool summary_load_pages(struct summary *summary, struct log *log, uint64_t pages);
/* Writes a finished summary, if the disk has room to spare. */
void summary_save(struct summary *summary, struct log *log);
