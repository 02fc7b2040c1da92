/* What is to be measured, and when: from an agreed contract, or from a stream that is on offer. */
#pragma once

#include "contract/quality/rider.h"

#define CHARTER_METRICS_MAX 16
/* A device's sums: one for each of enum quality_measure, and then the metrics. */
#define CHARTER_SUMS_MAX (QUALITY_MEASURES + CHARTER_METRICS_MAX)

/* It points into its document and its rider, and has references to them only if it is held. */
struct charter {
    const struct document *document; /* NULL for a trial on the past */
    const struct rider *rider;       /* NULL unless a stream is personal */
    int64_t revision;
    int64_t agreed_at, switched_at, starts, ends;
    bool is_suspended, has_ended;
    const struct quality_terms *quality;
    const struct covered_stream *streams; /* NULL for an offer */
    size_t stream_count;
    bool names_several;
    const char *where; /* as written, or NULL */
    bool counts_bytes;
};

/* False if the document has nothing to measure. What it does not date happens at `now`. It is given
 * no rider. */
bool charter_of(const struct document *document, int64_t now, struct charter *charter);
struct charter charter_hold(const struct charter *charter);
void charter_release(const struct charter *charter);
bool charter_measures_alike(const struct charter *one, const struct charter *other);

/* One stream of a charter. */
struct subject {
    uint64_t stream, gauge;  /* the same, unless the stream is personal */
    const struct view *view; /* NULL for an offer */
    const struct stream_spec *spec;
};

struct subject charter_subject(const struct charter *charter, size_t index);

/* The rows that it takes for each slot of one of its gauges: see room.h. */
size_t charter_claim(const struct charter *charter, size_t index);

static inline size_t charter_width(const struct charter *charter)
{
    return QUALITY_MEASURES + charter->quality->metric_count;
}
