#include "access/policy/judge.h"

#include "access/rights.h"
#include "base/clock.h"
#include "base/memory.h"

/* What must stay possible, whatever a policy says. */
static bool is_beyond_denial(const struct document *policy, const struct access *access)
{
    if (action_is(access->action, ACTION_IS_A_RIGHT))
        return true;
    bool is_its_owner = access->party == policy->owner;
    /* Or a provider could keep a consumer paying. */
    if (access->action == ACTION_TERMINATE)
        return !is_its_owner && !rights_is_admin(policy->owner);
    return strcmp(access->kind, policy_kind.name) == 0 &&
           (is_its_owner || rights_is_admin(access->party));
}

static bool is_met(const struct policy *policy, const struct condition *condition,
                   const struct access *access, int64_t now, int64_t *until)
{
    /* Doubt never tells in favour of an access. */
    if (!condition_matches(condition, access, condition == &policy->condition))
        return false;
    if (!condition->week)
        return true;
    *until = MIN(*until, clock_floor(now, MINUTE) + MINUTE);
    return week_has(condition->week, now + (policy->zone ? zone_offset(policy->zone, now) : 0));
}

bool policy_holds(const struct document *document, const struct access *access, int64_t now,
                  int64_t *until)
{
    const struct policy *policy = document->spec;
    if ((document->owner != access->owner && !rights_is_admin(document->owner)) ||
        (policy->effect == POLICY_DENY && is_beyond_denial(document, access)) ||
        !is_met(policy, &policy->condition, access, now, until))
        return false;
    for (size_t i = 0; i < policy->exception_count; i++)
        if (is_met(policy, &policy->exceptions[i], access, now, until))
            return false;
    return true;
}

struct verdict policy_judge(const struct snapshot *snapshot, const struct access *access,
                            int64_t now)
{
    struct verdict verdict = {.until = NEVER};
    const struct shelf *policies = snapshot_shelf(snapshot, &policy_kind);
    for (size_t i = 0; i < policies->count; i++) {
        const struct document *document = policies->documents[i];
        const struct policy *policy = document->spec;
        if (!policy_holds(document, access, now, &verdict.until))
            continue;
        if (policy->effect == POLICY_ALERT)
            verdict.is_alerted = true;
        else if (!verdict.denier)
            verdict.denier = document;
    }
    return verdict;
}

bool policy_watches(const struct snapshot *snapshot, enum action action)
{
    const struct shelf *policies = snapshot_shelf(snapshot, &policy_kind);
    for (size_t i = 0; i < policies->count; i++) {
        const struct policy *policy = policies->documents[i]->spec;
        if (!policy->condition.actions || policy->condition.actions >> action & 1)
            return true;
    }
    return false;
}
