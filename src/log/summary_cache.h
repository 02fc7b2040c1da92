/* The few summaries that are in memory. Private to src/log. */
#pragma once

#include "log/summary.h"

#define SUMMARIES_MAX 8

/* With all but `log` zeroed, it is empty. */
struct summary_cache {
    struct log *log;
    struct summary *summaries[SUMMARIES_MAX]; /* the one that was used longest ago is first */
    size_t count;
    uint64_t summarised_bytes; /* of the log, ever */
};

void summary_cache_clear(struct summary_cache *cache);

/* Finds, loads or makes the span's summary, which reaches the span's end unless that has just been
 * trimmed. It is valid until the next call. */
struct summary *summary_cache_get(struct summary_cache *cache, const struct span *span,
                                  struct error *err);
/* Has a segment summarised afresh, because it and its summary disagree. */
void summary_cache_discard(struct summary_cache *cache, log_position first);
