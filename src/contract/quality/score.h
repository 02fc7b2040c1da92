/* How a stream's past would have scored against quality terms. */
#pragma once

#include "contract/contract.h"
#include "lake/lake.h"

/* For one stream of a revision, through whichever view `covered` has, over the stored messages that
 * arrived in [from, until). Blocks. The result is like a report of quality, with "from", "until"
 * and "violation_count" as well. It begins with the first message, and ends early if there are very
 * many, or very many windows and devices. */
json_t *score_past(struct lake *lake, const struct document *stream,
                   const struct covered_stream *covered, const struct quality_terms *terms,
                   int64_t from, int64_t until, struct error *err);
