/* $weir/feed/…: keeping what was rendered under one view from being sent under another.
 *
 * A message of a feed names its share and the view that it was rendered under, and is judged again
 * when its turn comes. When a view changes, by a document or by the clock, its subscribers' lanes
 * go back to being positions, so that what the new view allows is fetched.
 *
 * A change of consent may come many times a second, and concerns few of the messages. So it leaves
 * the lanes alone, and each message is judged by its stamp. */
#include "base/clock.h"
#include "broker/internal.h"

const struct document *feed_share_of(const struct broker *broker, const struct log_record *message)
{
    return snapshot_find(broker->snapshot, &share_kind, message->client.data);
}

enum feed_verdict feed_judge(const struct inbox *inbox, const struct log_record *message)
{
    if (!feed_has(message))
        return FEED_CURRENT;
    const struct document *share = feed_share_of(inbox->broker, message);
    const struct view *view =
        share ? share_view_for(share, inbox->party, inbox->broker->wall) : NULL;
    if (!view)
        return FEED_WITHDRAWN;
    return view->identity == message->stream ? FEED_CURRENT : stamp_judge(stamp_of(message), view);
}

void feed_attend(struct subscription *subscription, bool is_attended)
{
    struct broker *broker = subscription->inbox->broker;
    if (is_attended)
        ENLIST(broker->feeds.attended, subscription, attending);
    else
        DELIST(broker->feeds.attended, subscription, attending);
    broker->status.readership_version++;
}

void broker_readership(const struct broker *broker, struct readership *out)
{
    for (const struct subscription *each = broker->feeds.attended; each;
         each = each->next_attending)
        readership_add(out, each->inbox->party, each->filter);
}

void feed_select(const struct inbox *inbox, struct slice filters, bool are_coarse,
                 struct share_list *out)
{
    struct readership readership = {0};
    for (struct reader reader = {.rest = filters}; reader_has_more(&reader);) {
        struct slice filter = reader_sized(&reader);
        if (readership_is_feed_filter(filter))
            readership_add(&readership, inbox->party, filter);
    }
    readership_select(&readership, inbox->broker->snapshot, inbox->broker->wall, are_coarse, out);
    readership_free(&readership);
}

bool feed_is_paused(const struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    if (inbox->kind != INBOX_REPLAY || inbox->want_feeds == 0 || !fetch_is_from_lake(lane->kind))
        return false;
    struct slice contract = readership_contract_of(inbox->subscriptions->filter);
    const struct shelf *shelf = snapshot_shelf(inbox->broker->snapshot, &share_kind);
    for (size_t i = 0; contract.length > 0 && i < shelf->count; i++) {
        const struct share *share = shelf->documents[i]->spec;
        if (slice_is(contract, share->contract) &&
            share_view_for(shelf->documents[i], inbox->party, inbox->broker->wall))
            return false;
    }
    return contract.length > 0;
}

static bool is_concerned(const struct subscription *subscription, const struct share *share)
{
    if (!rights_may_use(subscription->inbox->party, (struct topic_owner){share->consumer, false}))
        return false;
    struct slice contract = readership_contract_of(subscription->filter);
    return contract.length == 0 || slice_is(contract, share->contract);
}

static void note_new_view(struct broker *broker, const struct document *share)
{
    parcel_recall_all(broker, share->id, NULL);
    for (struct subscription *each = broker->feeds.attended; each; each = each->next_attending) {
        if (!is_concerned(each, share->spec))
            continue;
        guard_review_subscription(each->session->client, each, false);
        listening_update(each);
        lane_start_over(&each->inbox->lanes[FETCH_READINGS]);
        lane_start_over(&each->inbox->lanes[FETCH_BUCKETS]);
        if (each->session->greetings.waiting == each) {
            greeting_forget_batch(each->session);
            ENLIST(broker->unsearched, each->session, unsearched);
        }
    }
}

static void note_new_grants(struct broker *broker, const struct document *share,
                            const struct view *view)
{
    parcel_recall_all(broker, share->id, view);
    for (struct subscription *each = broker->feeds.attended; each; each = each->next_attending) {
        struct fetch *fetch = each->inbox->lanes[FETCH_READINGS].fetch;
        if (fetch && is_concerned(each, share->spec))
            fetch->is_outdated = true;
    }
}

/* Both may be NULL. */
static const struct view *view_at(const struct document *document, int64_t time)
{
    const struct share *share = document ? document->spec : NULL;
    return share ? share_view_for(document, share->consumer, time) : NULL;
}

/* Either may be NULL. */
static void compare(struct broker *broker, const struct document *before, int64_t then,
                    const struct document *after)
{
    struct feeds *feeds = &broker->feeds;
    if (after)
        feeds->next_change =
            MIN(feeds->next_change, readership_next_change(after->spec, broker->wall));
    const struct view *former = view_at(before, then);
    const struct view *present = view_at(after, broker->wall);
    if (former && present ? former->identity == present->identity : former == present)
        return;
    if (former && present && stamp_outlasts(former, present))
        note_new_grants(broker, after, present);
    else
        note_new_view(broker, before ? before : after);
}

void feed_follow_clock(struct broker *broker, int64_t then)
{
    if (!broker->snapshot || (broker->wall < broker->feeds.next_change && broker->wall >= then))
        return;
    const struct shelf *shelf = snapshot_shelf(broker->snapshot, &share_kind);
    broker->feeds.next_change = NEVER;
    for (size_t i = 0; i < shelf->count; i++)
        compare(broker, shelf->documents[i], then, shelf->documents[i]);
}

/* Both shelves are in the order of names. A share that has not changed is the same document in
 * both, and so costs one comparison. */
void feed_follow_snapshot(struct broker *broker, const struct snapshot *former)
{
    const struct shelf *old = former ? snapshot_shelf(former, &share_kind) : &(struct shelf){0};
    const struct shelf *new = snapshot_shelf(broker->snapshot, &share_kind);
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        const struct document *before = i < old->count ? old->documents[i] : NULL;
        const struct document *after = j < new->count ? new->documents[j] : NULL;
        if (before != after && before && after && before->id != after->id)
            *(strcmp(before->name, after->name) <= 0 ? &after : &before) = NULL;
        i += before != NULL;
        j += after != NULL;
        if (before != after)
            compare(broker, before, broker->wall, after);
    }
}
