/* When a model is to be fitted next. Times are by the calendar's clock. */
#pragma once

#include "base/clock.h"
#include "compute/model/learnt.h"

#define REFIT_RETRY_FIRST SECOND
#define REFIT_RETRY_MAX (10 * MINUTE)

struct refit {
    int64_t due;
    int64_t patience; /* after the last failure; zero if the last try did not fail */
};

/* For a model that is new to this run of the hub, or has changed. `learnt` may be NULL. */
struct refit refit_resume(const struct model *model, const struct learnt *learnt, int64_t now);
void refit_advance(struct refit *schedule, const struct model *model, bool has_failed, int64_t now);
