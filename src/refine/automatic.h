/* The documents of streams that nobody declared. */
#pragma once

#include "base/slice.h"
#include "catalog/document.h"

/* Past this many for one party, a last one takes all of its remaining topics. */
#define AUTOMATIC_STREAMS_MAX 1000

/* Whether the topic belongs in that last stream, whose filter is #, if it has no other. */
bool automatic_takes_rest(const struct snapshot *snapshot, uint64_t party, struct slice topic);

/* A stream, not yet stored, for the first level of `topic`. ERROR_NOT_FOUND means that the party
 * is gone. */
struct document *automatic_stream_for(const struct snapshot *snapshot, uint64_t party,
                                      struct slice topic, struct error *err);

/* The name of the party's stream for what a sender calls `word`, which need not exist yet. */
void automatic_name_for(const struct snapshot *snapshot, const struct document *party,
                        struct slice word, char name[DOCUMENT_NAME_MAX + 1]);
