/* Subscriptions: what a filter asks for, and its place in its session, its inbox and the tree. */
#include "base/quantity.h"
#include "base/timestamp.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"
#include "reading/render.h"

#define SUBSCRIPTIONS_MAX 10000
/* Of those, the shared and the replaying, each of which costs its session a look for each reply. */
#define ASIDE_MAX 256
/* For one party, counting each level as if it shared no node of the tree. */
#define SUBSCRIPTION_BYTES_MAX (512 * MIB)
#define LEVEL_BYTES 720

static bool parse_since(struct slice text, int64_t now, int64_t *since)
{
    bool has_zone = false;
    if (slice_is(text, "all"))
        return true;
    if (timestamp_parse(text, since, &has_zone) && has_zone) {
        *since = MAX(MIN(*since, now), 0);
        return true;
    }
    char *word = slice_copy(text);
    int64_t duration = 0;
    bool is_duration = quantity_parse_duration(word, &duration, &(struct error){0}) == 0;
    free(word);
    *since = MAX(now - duration, 0);
    return is_duration;
}

const char *subscription_parse(struct slice whole, int64_t now, struct wish *wish)
{
    *wish = (struct wish){.whole = whole, .filter = whole, .kind = INBOX_SESSION};
    if (slice_starts_with(whole, SLICE(SHARE_PREFIX)))
        wish->kind = INBOX_GROUP;
    else if (slice_starts_with(whole, SLICE(REPLAY_PREFIX)))
        wish->kind = INBOX_REPLAY;
    else
        return NULL;
    struct slice word;
    slice_split(&wish->filter, '/', &word);
    slice_split(&wish->filter, '/', &word);
    bool has_filter = wish->filter.length > 0;
    if (wish->kind == INBOX_GROUP)
        return has_filter && !topic_name_problem(word) ? NULL : "write $share/<group>/<filter>";
    return has_filter && parse_since(word, now, &wish->since)
               ? NULL
               : "write $replay/<since>/<filter>, where <since> is all, a duration such as 1h, or "
                 "a time such as 2027-01-01T00:00:00Z";
}

static size_t cost_of(struct slice whole)
{
    return 2 * whole.length + topic_levels(whole) * LEVEL_BYTES;
}

bool subscription_has_room(const struct session *session, const struct wish *wish)
{
    size_t aside = 0;
    for (const struct subscription *each = session->aside; each; each = each->next_aside)
        aside++;
    return map_count(&session->subscriptions) < SUBSCRIPTIONS_MAX &&
           (wish->kind == INBOX_SESSION || aside < ASIDE_MAX) &&
           session->account->subscription_bytes + cost_of(wish->whole) <= SUBSCRIPTION_BYTES_MAX;
}

static bool wants_streams(const struct subscription *subscription)
{
    return subscription->inbox->kind != INBOX_REPLAY && topic_is_reserved(subscription->filter) &&
           topic_filters_overlap(subscription->filter, SLICE(RENDER_STREAM_PREFIX "#"));
}

bool subscription_wants(const struct subscription *subscription, enum fetch_kind kind)
{
    if (kind == FETCH_MESSAGES)
        return !route_is_of_readings(subscription->filter);
    return readership_is_feed_filter(subscription->filter) ||
           (kind == FETCH_READINGS && wants_streams(subscription));
}

/* By when they are sent, for a reading that arrives just after a closing can still go with it. */
log_position subscription_first_closing(const struct subscription *subscription)
{
    return LOG_AFTER(fetch_position_at(subscription->began - FETCH_BUCKET_GRACE));
}

/* They come all at once, so at QoS 0 even the quickest client could lose most of them. */
bool subscription_awaits_buckets(const struct subscription *subscription)
{
    return subscription->qos > 0 || subscription->inbox->kind == INBOX_SESSION;
}

void subscription_file(struct subscription *subscription, bool is_asleep)
{
    struct broker *broker = subscription->session->broker;
    if (subscription->place)
        topic_tree_remove(subscription->place);
    subscription->is_asleep = is_asleep;
    subscription->place = topic_tree_add(is_asleep ? broker->sleepers : broker->subscriptions,
                                         subscription->filter, subscription);
}

void subscription_attend(struct subscription *subscription, bool is_attended)
{
    struct inbox *inbox = subscription->inbox;
    size_t change = is_attended ? 1 : (size_t)-1;
    inbox->attended += change;
    if (is_attended && subscription->is_asleep)
        subscription_file(subscription, false);
    if (is_attended && subscription->qos == 0 && inbox->kind == INBOX_SESSION)
        subscription->began = inbox->broker->wall;
    if (wants_streams(subscription))
        inbox->broker->status.stream_subscriptions += change;
    if (readership_is_feed_filter(subscription->filter))
        feed_attend(subscription, is_attended);
    if (is_attended)
        listening_update(subscription);
    else
        listening_end(subscription);
    if (desk_has_topic(subscription->filter))
        seat_follow_subscription(subscription, is_attended);
    inbox->broker->subscriptions_version++;
}

static void join_inbox(struct subscription *subscription, struct inbox *inbox)
{
    struct session *session = subscription->session;
    /* A group's new member shares in what was waiting for the others. */
    bool joins_others = inbox->kind == INBOX_GROUP && inbox->subscriptions;
    subscription->start = joins_others ? inbox->subscriptions->start : session->broker->log.end;
    subscription->began = joins_others ? inbox->subscriptions->began : session->broker->wall;
    subscription->inbox = inbox;
    DL_APPEND(inbox->subscriptions, subscription);
    inbox->want_readings += subscription_wants(subscription, FETCH_READINGS);
    inbox->want_feeds += readership_is_feed_filter(subscription->filter);
    inbox->kept += session_is_kept(session);
    if (inbox->kind != INBOX_SESSION)
        ENLIST(session->aside, subscription, aside);
    if (inbox->kind == INBOX_GROUP)
        inbox_note_change(inbox, true);
}

static void announce_change(struct session *session)
{
    peer_note_subscriptions(session);
    headcount_note_subscriptions(session);
}

struct subscription *subscription_add(struct session *session, const struct wish *wish)
{
    struct broker *broker = session->broker;
    struct subscription *subscription =
        map_add(&session->subscriptions, wish->whole, sizeof *subscription);
    subscription->session = session;
    subscription->filter =
        slice_after(map_key(subscription), wish->whole.length - wish->filter.length);
    subscription->entry.describe = describe_subscription;
    join_inbox(subscription, inbox_for(session, wish));
    subscription_file(subscription, false);
    if (session->client)
        subscription_attend(subscription, true);
    session->account->subscription_bytes += cost_of(wish->whole);
    broker->status.subscriptions++;
    broker->subscriptions_version++;
    if (session->peer)
        wants_forget_greetings(session->peer);
    announce_change(session);
    return subscription;
}

/* Changing the QoS loses nothing that was owed, and owes nothing that went out at QoS 0. */
static void set_qos(struct subscription *subscription, uint8_t qos)
{
    struct inbox *inbox = subscription->inbox;
    log_position now = inbox->broker->log.end;
    if (qos == 0 && subscription->qos > 0)
        subscription->end = now;
    if (qos > 0 && subscription->qos == 0) {
        if (inbox->kind == INBOX_SESSION &&
            subscription->end <= lane_cursor(&inbox->lanes[FETCH_MESSAGES])) {
            subscription->start = now;
            subscription->began = inbox->broker->wall;
        }
        subscription->end = UINT64_MAX;
        lane_refetch(&inbox->lanes[FETCH_MESSAGES]);
        lane_refetch(&inbox->lanes[FETCH_READINGS]);
        lane_refetch(&inbox->lanes[FETCH_BUCKETS]);
    }
    subscription->qos = qos;
}

void subscription_set_terms(struct subscription *subscription, const struct mqtt_filter *terms,
                            uint32_t identifier)
{
    set_qos(subscription, terms->qos);
    subscription->no_local = terms->no_local;
    subscription->retain_as_published = terms->retain_as_published;
    subscription->identifier = identifier;
    subscription->session->uses_no_local |= terms->no_local;
}

void subscription_append_identifier(const struct subscription *subscription, struct buffer *out)
{
    if (subscription->identifier)
        mqtt_property_append(
            out, (struct mqtt_property){MQTT_SUBSCRIPTION_ID, .number = subscription->identifier});
}

void subscription_stop_keeping(struct subscription *subscription)
{
    struct inbox *inbox = subscription->inbox;
    journal_forget(inbox->broker, &subscription->entry, NULL);
    if (--inbox->kept == 0)
        journal_forget(inbox->broker, &inbox->entry, NULL);
}

static void leave_inbox(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct inbox *inbox = subscription->inbox;
    inbox->want_readings -= subscription_wants(subscription, FETCH_READINGS);
    inbox->want_feeds -= readership_is_feed_filter(subscription->filter);
    DL_DELETE(inbox->subscriptions, subscription);
    DELIST(session->aside, subscription, aside);
    if (inbox->kind == INBOX_GROUP)
        flight_leave_group(session, inbox);
    if (!inbox_is_attended(inbox))
        inbox_park(inbox);
    inbox_release(inbox);
}

void subscription_remove(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct broker *broker = session->broker;
    struct slice whole = map_key(subscription);
    if (session_is_kept(session)) {
        journal_forget(
            broker, &subscription->entry,
            &(struct log_record){LOG_SUBSCRIPTION, .topic = whole, .session = session->number});
        subscription_stop_keeping(subscription);
    }
    if (session->client)
        subscription_attend(subscription, false);
    topic_tree_remove(subscription->place);
    greeting_cancel(subscription);
    leave_inbox(subscription);
    session->account->subscription_bytes -= cost_of(whole);
    broker->status.subscriptions--;
    broker->subscriptions_version++;
    map_remove(&session->subscriptions, subscription);
    announce_change(session);
}
