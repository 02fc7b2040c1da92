/* What is to be measured, and when: from an agreed contract, or from a stream that is on offer. */
#pragma once

#include "contract/contract.h"

#define CHARTER_METRICS_MAX 16
/* A device's sums: one for each of enum quality_measure, and then the metrics. */
#define CHARTER_SUMS_MAX (QUALITY_MEASURES + CHARTER_METRICS_MAX)

/* It points into its document, of which it holds no reference. */
struct charter {
    const struct document *document; /* NULL for a trial on the past */
    int64_t revision;                /* charters with the same one measure alike */
    int64_t agreed_at, switched_at, starts, ends;
    bool is_suspended, has_ended;
    const struct quality_terms *quality;
    const struct covered_stream *streams; /* NULL for an offer */
    size_t stream_count;
    bool names_several;
    const char *where; /* as written, or NULL */
    bool counts_bytes;
};

/* False if the document has nothing to measure. What it does not date happens at `now`. */
bool charter_of(const struct document *document, int64_t now, struct charter *charter);

/* One stream of a charter. */
struct subject {
    uint64_t stream;
    const struct view *view; /* NULL for an offer */
    const struct stream_spec *spec;
};

struct subject charter_subject(const struct charter *charter, size_t index);

static inline size_t charter_width(const struct charter *charter)
{
    return QUALITY_MEASURES + charter->quality->metric_count;
}
