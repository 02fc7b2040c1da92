/* A query's text can quote a reading. Nothing tells whose, so an erasure takes
 * it out of the audit trail for every query on the streams that it concerns. */
#pragma once

#include "access/audit/audit.h"
#include "contract/personal/footprint.h"

/* Adds the number of entries to *count. Blocks. */
int censor_queries(struct audit *audit, const struct snapshot *snapshot,
                   const struct footprint *footprint, bool is_rehearsal, uint64_t *count,
                   struct error *err);
