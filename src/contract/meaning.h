/* A contract's copy of a stream can judge readings by the agreed limits, whatever the stream says
 * now. It cannot undo an edit that changes what is stored, so such an edit is refused. */
#pragma once

#include "catalog/document.h"

/* Whether the stream may replace its namesake, as far as the contracts on it go. */
int meaning_check_stream(const struct snapshot *snapshot, const struct document *stream,
                         int64_t now, struct error *err);
