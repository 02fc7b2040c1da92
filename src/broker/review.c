/* Looking again at connected clients when the documents or the hours of policies change. It runs on
 * the loop, so it passes over the subscriptions that a change cannot concern. */
#include "access/party.h"
#include "access/policy/judge.h"
#include "base/clock.h"
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

/* Parties, streams and policies: of one that was replaced, both the old and the new. */
struct changes {
    const struct document **each;
    size_t count, capacity;
    bool alerts_anew;
};

static bool concerns(const struct document *changed, const struct subscription *subscription)
{
    if (changed->kind == &stream_kind)
        return reach_overlaps_stream(subscription->filter, changed);
    if (changed->kind == &party_kind)
        return topic_is_reserved(subscription->filter) ||
               party_overlaps(changed, subscription->filter);
    return rights_is_admin(changed->owner) || readership_is_feed_filter(subscription->filter) ||
           rights_may_use(subscription->inbox->party, (struct topic_owner){changed->owner, false});
}

static void review_client(struct client *client, const struct changes *changes)
{
    guard_review_connection(client, changes->alerts_anew);
    for (struct subscription *each = map_first(&client->session->subscriptions); each;
         each = map_next(each)) {
        bool is_concerned = false;
        for (size_t i = 0; i < changes->count && !is_concerned; i++)
            is_concerned = concerns(changes->each[i], each);
        if (is_concerned) {
            guard_review_subscription(client, each, changes->alerts_anew);
            listening_update(each);
        }
    }
}

/* Frees the list. */
static void review_all(struct broker *broker, struct changes *changes)
{
    for (struct client *client = broker->clients; client && changes->count > 0;
         client = client->next)
        if (client->session)
            review_client(client, changes);
    free(changes->each);
}

static void add_missing(struct changes *changes, const struct kind *kind,
                        const struct snapshot *one, const struct snapshot *other)
{
    const struct shelf *shelf = snapshot_shelf(one, kind);
    for (size_t i = 0; i < shelf->count; i++)
        if (snapshot_find(other, kind, shelf->documents[i]->name) != shelf->documents[i])
            ARRAY_PUSH(changes->each, changes->count, changes->capacity, shelf->documents[i]);
}

void review_follow_snapshot(struct broker *broker, const struct snapshot *before)
{
    const struct snapshot *after = broker->snapshot;
    bool had_personal = broker->personal_count > 0;
    listening_follow_streams(broker);
    if (had_personal || broker->personal_count > 0)
        broker->subscriptions_version++; /* routes leave out the links that do not take those */
    broker->guard = (struct guard){.has_policies = snapshot_shelf(after, &policy_kind)->count > 0,
                                   .watches_subscribing = policy_watches(after, ACTION_SUBSCRIBE),
                                   .watches_publishing = policy_watches(after, ACTION_PUBLISH)};
    if (broker->guard.watches_publishing)
        route_forget_all(broker); /* for their clearances */
    if (!before || !(broker->guard.has_policies || had_personal || broker->personal_count > 0))
        return;
    const struct kind *const kinds[] = {&party_kind, &policy_kind, &stream_kind};
    struct changes changes = {.alerts_anew = snapshot_differs(before, after, &policy_kind)};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        add_missing(&changes, kinds[i], before, after);
        add_missing(&changes, kinds[i], after, before);
    }
    review_all(broker, &changes);
}

static bool is_open(const struct policy *policy, const struct week *week, int64_t time)
{
    return week && week_has(week, time + (policy->zone ? zone_offset(policy->zone, time) : 0));
}

/* Whether its hours, or those of an exception, hold at one of the times but not at the other. */
static bool has_turned(const struct policy *policy, int64_t then, int64_t now)
{
    for (size_t i = 0; i <= policy->exception_count; i++) {
        const struct week *week = i == 0 ? policy->condition.week : policy->exceptions[i - 1].week;
        if (is_open(policy, week, then) != is_open(policy, week, now))
            return true;
    }
    return false;
}

void review_follow_clock(struct broker *broker, int64_t then)
{
    if (!broker->guard.has_policies ||
        clock_floor(then, MINUTE) == clock_floor(broker->wall, MINUTE))
        return;
    if (broker->guard.watches_publishing && broker->wall < then)
        route_forget_all(broker); /* or their clearances would last too long */
    const struct shelf *policies = snapshot_shelf(broker->snapshot, &policy_kind);
    struct changes changes = {0};
    for (size_t i = 0; i < policies->count; i++)
        if (has_turned(policies->documents[i]->spec, then, broker->wall))
            ARRAY_PUSH(changes.each, changes.count, changes.capacity, policies->documents[i]);
    review_all(broker, &changes);
}
