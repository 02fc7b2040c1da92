#include "compute/model/refit.h"

#include "base/memory.h"

/* A fit from the future, made while the clock was wrong, must not put off the next. */
struct refit refit_resume(const struct model *model, const struct learnt *learnt, int64_t now)
{
    bool is_current = learnt && learnt->version == model->version;
    return (struct refit){is_current ? MAX(now, MIN(learnt->at, now) + model->every) : now, 0};
}

void refit_advance(struct refit *schedule, const struct model *model, bool has_failed, int64_t now)
{
    int64_t doubled = MAX(2 * schedule->patience, REFIT_RETRY_FIRST);
    schedule->patience = has_failed ? MIN(doubled, MIN(model->every, REFIT_RETRY_MAX)) : 0;
    schedule->due = now + (has_failed ? schedule->patience : model->every);
}
