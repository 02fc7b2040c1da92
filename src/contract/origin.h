/* Readings that came under a contract are passed on only if that allows reproduction. */
#pragma once

#include "contract/contract.h"

/* Whether a new or changed stream may have its `origin`, and with that its `offer`. */
int origin_check_stream(const struct snapshot *snapshot, const struct document *stream,
                        struct error *err);
/* Whether the stream may be the subject of a contract. */
int origin_check_sharing(const struct snapshot *snapshot, const struct document *stream,
                         struct error *err);
/* Fails, with the way out, if what `caller` gave as a stream is a table of its own contract. */
int origin_check_not_table(const struct snapshot *snapshot, const char *name, uint64_t caller,
                           struct error *err);
