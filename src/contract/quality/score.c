#include "contract/quality/score.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
json_t *score_past(struct lake *lake, const struct document *stream,
                   const struct covered_stream *covered, const struct quality_terms *terms,
                   int64_t from, int64_t until, struct error *err)
{
    return json_object();
}
