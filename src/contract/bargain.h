/* Automatic acceptance: an offer's `accept` holds terms, and a consumer who asks for no more and
 * pays no less needs no answer. What cannot be shown to be no more is left to the provider. */
#pragma once

#include "contract/contract.h"

/* Whether the terms in a new or changed stream's `accept`, if it has one, could be agreed. */
int bargain_check_offer(const struct snapshot *snapshot, struct lake *lake,
                        const struct document *stream, struct error *err);

/* Judges the consumer's pending revision. Returns 1 if it is accepted, 0 if no stream's offer has
 * an `accept`, and -1 with words for the consumer. */
int bargain_judge(const struct snapshot *snapshot, const struct contract *contract, int64_t now,
                  struct error *err);
