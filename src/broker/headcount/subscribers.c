/* A session is among a count's subscribers while it could be sent something on its topics. A change
 * only marks it stale, so one that makes many subscriptions is judged once. */
#include "access/party.h"
#include "base/clock.h"
#include "broker/headcount/parts.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

/* What one subscription may bring, which is worked out only if some count overlaps its filter. */
struct allowance {
    const struct subscription *subscription;
    bool is_known;
    struct topic_set topics;
};

/* A session that is away is judged by its last credential, even if that has ended: it may come back
 * with a renewed one. */
static const struct topic_set *topics_of(struct allowance *allowance)
{
    const struct session *session = allowance->subscription->session;
    if (!allowance->is_known) {
        topic_set_include(&allowance->topics, allowance->subscription->filter);
        rights_narrow(session->broker->snapshot, session->account->party, &allowance->topics);
        rights_credential_narrow(session->credential, session->id, RIGHTS_RECEIVE,
                                 &allowance->topics);
        allowance->is_known = true;
    }
    return &allowance->topics;
}

/* For one of the hub's own filters. */
static bool brings_readings(const struct subscription *subscription, struct slice filter)
{
    const struct session *session = subscription->session;
    struct reach reach = {
        .broker = session->broker, .party = session->account->party, .filter = filter};
    if (readership_is_feed_filter(filter)) {
        struct share_list shares = {0};
        reach_list_shares(&reach, &shares);
        bool has_any = shares.count > 0;
        share_list_free(&shares);
        return has_any;
    }
    if (!route_is_of_readings(filter) || subscription->inbox->kind == INBOX_REPLAY)
        return false;
    const struct shelf *streams = snapshot_shelf(session->broker->snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        if (reach_has_stream(&reach, streams->documents[i]))
            return true;
    return false;
}

/* Whether it may bring anything of the set. Unless `out` is NULL, adds the filters of all that. */
static bool meets(struct allowance *allowance, const struct topic_set *topics, uint64_t asker,
                  struct map *out)
{
    const struct subscription *subscription = allowance->subscription;
    if (!topic_set_overlaps(topics, subscription->filter))
        return false;
    const struct topic_set *allowed = topics_of(allowance);
    struct buffer *room = &subscription->session->broker->headcount->filter;
    bool is_met = false;
    for (size_t i = 0; i < allowed->included.count; i++) {
        for (size_t j = 0; j < topics->included.count; j++) {
            if (!topic_filters_intersect(slice_of(allowed->included.each[i]),
                                         slice_of(topics->included.each[j]), room))
                continue;
            struct slice common = buffer_slice(room);
            if (!topic_set_overlaps(allowed, common) || !topic_set_overlaps(topics, common))
                continue;
            if (topic_is_reserved(common) && (!headcount_may_know(asker, subscription->session) ||
                                              !brings_readings(subscription, common)))
                continue;
            if (!out)
                return true;
            is_met = true;
            headcount_add_key(out, common);
        }
    }
    return is_met;
}

void subscribers_list_filters(const struct demand *demand, const struct topic_set *topics,
                              uint64_t asker, struct map *out)
{
    for (const struct subscription *each = map_first(&demand->session->subscriptions); each;
         each = map_next(each)) {
        struct allowance allowance = {.subscription = each};
        meets(&allowance, topics, asker, out);
        topic_set_free(&allowance.topics);
    }
}

/* Puts it in those of these counts that it belongs in, and is not in yet. */
static void enter(struct demand *demand, struct count *const *counts, size_t count)
{
    demand->wants_readings = false;
    for (const struct subscription *each = map_first(&demand->session->subscriptions); each;
         each = map_next(each)) {
        struct allowance allowance = {.subscription = each};
        demand->wants_readings |= topic_is_reserved(each->filter);
        for (size_t i = 0; i < count; i++) {
            struct count *one = counts[i];
            if (one && !marks_have(&demand->marks, one->place) &&
                meets(&allowance, &one->question->topics, one->question->party, NULL)) {
                marks_set(&demand->marks, one->place, true);
                one->heads++;
            }
        }
        topic_set_free(&allowance.topics);
    }
}

static void leave_all(struct demand *demand, const struct counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        if (counts->each[i])
            counts->each[i]->heads -= marks_have(&demand->marks, i);
    free(demand->marks.words);
    demand->marks = (struct marks){0};
}

void subscribers_open(struct count *count)
{
    for (struct demand *each = count->headcount->demands; each; each = each->next) {
        marks_set(&each->marks, count->place, false);
        if (!each->prev_stale)
            enter(each, &count, 1);
    }
}

void headcount_note_subscriptions(struct session *session)
{
    struct headcount *headcount = session->broker->headcount;
    struct demand *demand = session->demand;
    if (map_count(&session->subscriptions) > 0 && !session_is_hub(session)) {
        if (!demand) {
            demand = session->demand = memory_new(1, sizeof *demand);
            demand->session = session;
            DL_APPEND(headcount->demands, demand);
        }
        ENLIST(headcount->stale, demand, stale);
    } else if (demand) {
        leave_all(demand, &headcount->counts[METRIC_SUBSCRIBERS]);
        DELIST(headcount->stale, demand, stale);
        DL_DELETE(headcount->demands, demand);
        free(demand);
        session->demand = NULL;
    }
}

/* Anonymous clients have the topics that no party has, and admin has all. */
void subscribers_follow_parties(struct headcount *headcount, const struct snapshot *before)
{
    const struct snapshot *snapshot = headcount->broker->snapshot;
    if (headcount->counts[METRIC_SUBSCRIBERS].count == 0)
        return;
    for (struct demand *each = headcount->demands; each; each = each->next) {
        uint64_t party = each->session->account->party;
        if (party == CALLER_ANONYMOUS || snapshot_find_id(before, &party_kind, party) !=
                                             snapshot_find_id(snapshot, &party_kind, party))
            ENLIST(headcount->stale, each, stale);
    }
}

void subscribers_follow_readings(struct headcount *headcount)
{
    headcount->next_share_change = INT64_MIN;
}

/* Contracts start and end by the clock. */
static void follow_shares(struct headcount *headcount)
{
    const struct broker *broker = headcount->broker;
    for (struct demand *each = headcount->demands; each; each = each->next)
        if (each->wants_readings)
            ENLIST(headcount->stale, each, stale);
    const struct shelf *shares = snapshot_shelf(broker->snapshot, &share_kind);
    headcount->next_share_change = NEVER;
    for (size_t i = 0; i < shares->count; i++) {
        int64_t change = readership_next_change(shares->documents[i]->spec, broker->wall);
        headcount->next_share_change = MIN(headcount->next_share_change, change);
    }
}

void subscribers_update(const struct count *count, int64_t *due)
{
    struct headcount *headcount = count->headcount;
    const struct broker *broker = headcount->broker;
    const struct counts *counts = &headcount->counts[METRIC_SUBSCRIBERS];
    const struct topic_filters *filters = &count->question->topics.included;
    if (filters->count > 0 && topic_is_reserved(slice_of(filters->each[0]))) {
        if (broker->wall >= headcount->next_share_change)
            follow_shares(headcount);
        if (headcount->next_share_change != NEVER)
            *due = MIN(*due, broker->steady + (headcount->next_share_change - broker->wall));
    }
    for (struct demand *each; (each = headcount->stale);) {
        DELIST(headcount->stale, each, stale);
        leave_all(each, counts);
        enter(each, counts->each, counts->count);
    }
}
