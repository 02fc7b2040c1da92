/* When a contract's windows close, and which parts of them are measured. Its time is cut into
 * spans, each of which is measured whole or not at all. */
#pragma once

#include "contract/quality/charter.h"

struct schedule {
    int64_t origin; /* of the samples */
    int64_t window_from, window_until;
    int64_t span_from, span_until;
    int64_t rest_until; /* no sample starts before this */
    bool is_measuring;  /* in this span */
};

/* The first window opens at once, or for a coarse contract with the next bucket. */
void schedule_begin(struct schedule *schedule, const struct charter *charter, int64_t now);
/* Starts the next span, and a window if the last has ended. Nothing arrives before `quiet_until`,
 * so however long that is, it takes a bounded number of spans and windows. */
void schedule_plan(struct schedule *schedule, const struct charter *charter, int64_t now,
                   int64_t quiet_until);

bool schedule_is_coarse(const struct charter *charter);
/* Whether what came before this moment may be told apart from what comes after. Part of a bucket
 * would be finer data than a coarse contract gives. */
bool schedule_may_cut(const struct charter *charter, int64_t now);
