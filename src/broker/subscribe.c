/* SUBSCRIBE and UNSUBSCRIBE. Rights are judged again at every delivery, so a filter may be wider
 * than what its client may see. */
#include "access/party.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"
#include "reading/render.h"

static bool is_for_anything(const struct wish *wish)
{
    bool is_logged = !topic_is_reserved(wish->filter) ||
                     topic_filters_overlap(wish->filter, SLICE(PARTY_EVENTS_PREFIX "+/#")) ||
                     topic_filters_overlap(wish->filter, SLICE(BROKER_WATCH_PREFIX "+"));
    return is_logged || readership_is_feed_filter(wish->filter) ||
           (wish->kind != INBOX_REPLAY &&
            (topic_filters_overlap(wish->filter, SLICE(RENDER_STREAM_PREFIX "#")) ||
             slice_starts_with(wish->filter, SLICE("$SYS/"))));
}

static struct mqtt_problem judge(const struct client *client, const struct wish *wish)
{
    const struct session *session = client->session;
    if (desk_has_topic(wish->filter))
        return desk_judge_wish(client, wish);
    if (!is_for_anything(wish))
        return (struct mqtt_problem){MQTT_TOPIC_FILTER_INVALID,
                                     wish->kind == INBOX_REPLAY
                                         ? "that topic is not in the log, so it has no replay"
                                         : "the hub has no such topic of its own"};
    if (!rights_may_subscribe(client->broker->snapshot, session->account->party, wish->filter))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED, "no topic of its party's matches"};
    if (!rights_credential_may_subscribe(client->credential, session->id, wish->filter))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED, "its credential may not subscribe there"};
    if (!listening_may_begin(client->broker, wish->filter))
        return (struct mqtt_problem){MQTT_UNSPECIFIED_ERROR, LISTENING_UNRECORDED};
    return (struct mqtt_problem){0};
}

static bool is_unchanged(const struct subscription *subscription, const struct mqtt_filter *wanted,
                         uint32_t identifier)
{
    return subscription && subscription->qos == wanted->qos &&
           subscription->no_local == wanted->no_local &&
           subscription->retain_as_published == wanted->retain_as_published &&
           subscription->identifier == identifier;
}

static struct mqtt_problem refuse(struct client *client, struct slice filter,
                                  struct mqtt_problem problem)
{
    witness_refusal(witness_actor(client), "subscribe", filter, problem.words);
    return problem;
}

/* If the outcome has no words, its reason is the QoS granted. */
static struct mqtt_problem subscribe(struct client *client, struct mqtt_filter wanted,
                                     uint32_t identifier)
{
    struct session *session = client->session;
    struct wish wish;
    const char *words = subscription_parse(wanted.filter, client->broker->wall, &wish);
    if (words)
        return refuse(client, wanted.filter,
                      (struct mqtt_problem){MQTT_TOPIC_FILTER_INVALID, words});
    struct mqtt_problem problem = judge(client, &wish);
    if (problem.words)
        return refuse(client, wish.filter, problem);
    size_t alerted = 0;
    if (!guard_allows_filter(client, wish.filter, &alerted))
        return (struct mqtt_problem){MQTT_NOT_AUTHORIZED,
                                     GUARD_DENIED ", or some of what it matches"};
    if ((client->is_bridge || client->is_peer) && wish.kind != INBOX_GROUP)
        wanted.no_local = wanted.retain_as_published = true;

    struct subscription *subscription = map_find(&session->subscriptions, wish.whole);
    bool greets = wish.kind == INBOX_SESSION &&
                  (wanted.retain_handling == MQTT_RETAINED_ALWAYS ||
                   (wanted.retain_handling == MQTT_RETAINED_IF_NEW && !subscription));
    bool changes = !is_unchanged(subscription, &wanted, identifier);
    if (changes && session_is_kept(session) && client->broker->log.state != LOG_RUNNING)
        return refuse(client, wish.filter,
                      (struct mqtt_problem){MQTT_UNSPECIFIED_ERROR, "the hub cannot store it"});
    if (!subscription && !subscription_has_room(session, &wish))
        return refuse(
            client, wish.filter,
            (struct mqtt_problem){MQTT_QUOTA_EXCEEDED, "there are too many subscriptions"});
    subscription = subscription ? subscription : subscription_add(session, &wish);
    subscription->alerted = alerted;
    subscription_set_terms(subscription, &wanted, identifier);
    if (greets)
        greeting_ask(subscription);
    if ((changes || greets) && session_is_kept(session))
        journal_note(client->broker, &subscription->entry, true);
    return (struct mqtt_problem){wanted.qos, NULL};
}

static struct mqtt_problem unsubscribe(struct session *session, struct slice whole)
{
    struct subscription *subscription = map_find(&session->subscriptions, whole);
    if (!subscription)
        return (struct mqtt_problem){MQTT_NO_SUBSCRIPTION_EXISTED, NULL};
    if (session->peer)
        peer_bequeath(subscription);
    subscription_remove(subscription);
    return (struct mqtt_problem){0};
}

static struct mqtt_problem judge_form(const struct mqtt_packet *packet)
{
    struct reader filters = {.rest = packet->filters};
    for (struct mqtt_filter each; mqtt_next_filter(&filters, packet->type, &each);) {
        if (topic_filter_problem(each.filter))
            return (struct mqtt_problem){MQTT_TOPIC_FILTER_INVALID,
                                         "a topic filter is malformed or too long"};
        if (each.no_local && slice_starts_with(each.filter, SLICE(SHARE_PREFIX)))
            return (struct mqtt_problem){MQTT_PROTOCOL_ERROR,
                                         "a shared subscription cannot be No Local"};
    }
    return (struct mqtt_problem){0};
}

bool subscribe_handle(struct client *client, const struct mqtt_packet *packet)
{
    struct mqtt_problem problem = judge_form(packet);
    if (problem.words)
        return client_dismiss(client, problem.reason, problem.words);
    bool is_adding = packet->type == MQTT_SUBSCRIBE;
    if (is_adding && account_has_too_many_entries(client->session->account, client->broker->steady))
        return false;
    uint32_t identifier = mqtt_property_number(packet->properties, MQTT_SUBSCRIPTION_ID, 0);
    struct buffer *reasons = &client->broker->reasons;
    const char *words = NULL;
    reasons->length = 0;
    struct reader filters = {.rest = packet->filters};
    for (struct mqtt_filter each; mqtt_next_filter(&filters, packet->type, &each);) {
        problem = is_adding ? subscribe(client, each, identifier)
                            : unsubscribe(client->session, each.filter);
        buffer_append_byte(reasons, problem.reason);
        if (problem.words)
            client_warn(client, "subscription to", each.filter, problem.words);
        words = words ? words : problem.words;
    }
    if (session_is_kept(client->session) && client->broker->log.state == LOG_RUNNING)
        output_hold(client);
    output_reply(client,
                 (struct mqtt_packet){is_adding ? MQTT_SUBACK : MQTT_UNSUBACK, .id = packet->id,
                                      .reasons = buffer_slice(reasons)},
                 words);
    session_pump(client->session);
    return true;
}
