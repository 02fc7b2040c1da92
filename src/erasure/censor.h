/* A query's text can quote a reading. Nothing tells whose, so an erasure takes out of the audit
 * trail each text that could quote one of the subject's. */
#pragma once

#include "access/audit/audit.h"
#include "contract/personal/footprint.h"

struct censorship {
    const struct snapshot *snapshot;
    const struct footprint *footprint;
    int64_t from; /* none of the readings had arrived before this */
    bool is_rehearsal;
};

/* Adds the number of entries to *count. Blocks. */
int censor_queries(struct audit *audit, const struct censorship *asked, uint64_t *count,
                   struct error *err);
