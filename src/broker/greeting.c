/* Retained messages on their way to a new subscription. They take their place among the session's
 * other messages: after those that were logged before it subscribed, and before the rest. */
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

/* Once this many wait, for one session or for all, further subscriptions are refused. */
#define SESSION_GREETINGS_MAX 1000000
#define GREETINGS_MAX 4000000

struct greeting {
    struct retained *retained;
    log_position due;
    uint32_t identifier;
    uint8_t qos;
};

static size_t count_of(const struct session *session)
{
    return QUEUE_COUNT(&session->greetings, struct greeting);
}

static const struct greeting *first_of(const struct session *session)
{
    return QUEUE_ITEMS(&session->greetings, struct greeting);
}

bool greeting_has_room(const struct session *session)
{
    return count_of(session) < SESSION_GREETINGS_MAX && session->broker->greetings < GREETINGS_MAX;
}

static void add(void *context, void *value)
{
    const struct subscription *subscription = context;
    struct session *session = subscription->session;
    struct retained *retained = value;
    struct log_record message = retained_message(retained);
    /* A cheap first look, so that other parties' messages take no room. */
    if (!rights_may_use(session->account->party, (struct topic_owner){message.party, true}))
        return;
    struct greeting greeting = {retained, session->broker->log.end, subscription->identifier,
                                MIN(subscription->qos, message.qos)};
    retained->references++;
    buffer_append(&session->greetings.bytes, &greeting, sizeof greeting);
    session->broker->greetings++;
}

static void add_statistic(void *context, const struct log_record *message)
{
    const struct subscription *subscription = context;
    if (!topic_matches(subscription->filter, message->topic))
        return;
    struct retained *retained = retained_new(message);
    add(context, retained);
    retained_release(retained);
}

void greeting_queue(struct subscription *subscription)
{
    struct broker *broker = subscription->session->broker;
    if (topic_is_reserved(subscription->filter))
        statistics_each(broker, add_statistic, subscription);
    else
        topic_tree_search(broker->retained_topics, subscription->filter, add, subscription);
}

bool greeting_precedes(const struct session *session, log_position position)
{
    return count_of(session) > 0 && first_of(session)->due <= position;
}

static void remove_first(struct session *session)
{
    retained_release(first_of(session)->retained);
    queue_take(&session->greetings, sizeof(struct greeting));
    session->broker->greetings--;
}

/* If it has been replaced meanwhile, the subscription gets its successor in the usual way. */
static void send_greeting(struct session *session, const struct greeting *greeting)
{
    struct broker *broker = session->broker;
    struct log_record message = retained_message(greeting->retained);
    if (greeting->retained->is_replaced || send_is_expired(broker, &message) ||
        !send_may_receive(session, route_of_message(broker, &message), &message))
        return;
    broker->identifiers.length = 0;
    if (greeting->identifier)
        mqtt_property_append(
            &broker->identifiers,
            (struct mqtt_property){MQTT_SUBSCRIPTION_ID, .number = greeting->identifier});
    send_paced(session, &message,
               &(struct terms){greeting->qos, true, buffer_slice(&broker->identifiers), NULL});
}

bool greeting_pump(struct session *session)
{
    size_t before = count_of(session);
    if (before == 0 || session->inbox.unsent > 0)
        return false;
    log_position cursor = lane_cursor(&session->inbox.lanes[FETCH_MESSAGES]);
    while (greeting_precedes(session, cursor) && send_has_room(session, first_of(session)->qos)) {
        send_greeting(session, first_of(session));
        remove_first(session);
    }
    if (count_of(session) == 0)
        queue_free(&session->greetings);
    return count_of(session) < before;
}

void greeting_free_all(struct session *session)
{
    while (count_of(session) > 0)
        remove_first(session);
    queue_free(&session->greetings);
}
