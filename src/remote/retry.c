#include "remote/retry.h"

#include "base/memory.h"
#include "base/report.h"

static void note_failure(struct retry *retry, const char *label, const struct error *err,
                         int64_t now)
{
    if (retry->failures == 0)
        report(REPORT_WARNING, "%s do not arrive, and will be tried again: %s", label,
               err->message);
    int64_t wait = RETRY_WAIT_FIRST << MIN(retry->failures, 20);
    retry->at = now + MIN(wait, RETRY_WAIT_LAST);
    retry->failures++;
    retry->problem = *err;
}

bool retry_settle(struct retry *retry, const struct retry_attempt *attempt, const struct error *err,
                  int64_t now)
{
    bool is_refused = err && err->code == ERROR_INVALID && attempt->may_refuse;
    retry->refusals = is_refused ? retry->refusals + 1 : 0;
    if (err && retry->refusals < RETRY_REFUSALS_MAX) {
        note_failure(retry, attempt->label, err, now);
        return false;
    }
    if (err)
        report(REPORT_WARNING, "%s: %s %lld is passed over, for %s", attempt->label, attempt->noun,
               (long long)attempt->id, err->message);
    else if (retry->failures > 0)
        report(REPORT_INFO, "%s arrive again", attempt->label);
    retry->failures = retry->refusals = 0;
    return true;
}
