/* SUBSCRIBE and UNSUBSCRIBE. Rights are judged again at every delivery, so a filter may be wider
 * than what its client may see. */
#include "base/memory.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"
#include "reading/render.h"

#define SUBSCRIPTIONS_MAX 10000
/* For one party, counting each level as if it shared no node of the tree. */
#define SUBSCRIPTION_BYTES_MAX (512 * MIB)
#define LEVEL_BYTES 720

static size_t cost_of(struct slice filter)
{
    size_t bytes = 2 * filter.length;
    for (struct slice level; slice_split(&filter, '/', &level);)
        bytes += LEVEL_BYTES;
    return bytes;
}

static size_t *bytes_of_party(const struct client *client)
{
    struct map *accounts = &client->broker->subscription_bytes;
    size_t *bytes = map_find(accounts, MAP_KEY(client->session.caller));
    return bytes ? bytes : map_add(accounts, MAP_KEY(client->session.caller), sizeof *bytes);
}

static enum mqtt_reason judge(const struct client *client, struct slice filter)
{
    if (slice_starts_with(filter, SLICE("$share/")))
        return MQTT_SHARED_SUBSCRIPTIONS_NOT_SUPPORTED;
    if (topic_is_reserved(filter) &&
        !topic_filters_overlap(filter, SLICE(RENDER_STREAM_PREFIX "#")))
        return MQTT_TOPIC_FILTER_INVALID;
    if (!rights_may_subscribe(client->broker->snapshot, client->session.caller, filter))
        return MQTT_NOT_AUTHORIZED;
    return MQTT_SUCCESS;
}

/* Returns the QoS granted, or the reason for refusing. */
static uint8_t subscribe(struct client *client, const struct mqtt_filter *wanted)
{
    struct broker *broker = client->broker;
    struct map *subscriptions = &client->session.subscriptions;
    enum mqtt_reason reason = judge(client, wanted->filter);
    if (reason != MQTT_SUCCESS)
        return reason;
    struct subscription *subscription = map_find(subscriptions, wanted->filter);
    if (!subscription) {
        size_t bytes = *bytes_of_party(client) + cost_of(wanted->filter);
        if (map_count(subscriptions) >= SUBSCRIPTIONS_MAX || bytes > SUBSCRIPTION_BYTES_MAX)
            return MQTT_QUOTA_EXCEEDED;
        *bytes_of_party(client) = bytes;
        subscription = map_add(subscriptions, wanted->filter, sizeof *subscription);
        subscription->client = client;
        subscription->entry = topic_tree_add(broker->subscriptions, wanted->filter, subscription);
        broker->status.stream_subscriptions += topic_is_reserved(wanted->filter);
    }
    subscription->qos = MIN(wanted->qos, 1);
    subscription->no_local = wanted->no_local;
    subscription->retain_as_published = wanted->retain_as_published;
    broker->subscriptions_version++;
    return subscription->qos;
}

static void remove_subscription(struct client *client, struct subscription *subscription)
{
    client->broker->status.stream_subscriptions -= topic_is_reserved(map_key(subscription));
    client->broker->subscriptions_version++;
    *bytes_of_party(client) -= cost_of(map_key(subscription));
    topic_tree_remove(subscription->entry);
    map_remove(&client->session.subscriptions, subscription);
}

static uint8_t unsubscribe(struct client *client, struct slice filter)
{
    struct subscription *subscription = map_find(&client->session.subscriptions, filter);
    if (!subscription)
        return MQTT_NO_SUBSCRIPTION_EXISTED;
    remove_subscription(client, subscription);
    return MQTT_SUCCESS;
}

static bool has_malformed_filter(const struct mqtt_packet *packet)
{
    struct reader filters = {.rest = packet->filters};
    for (struct mqtt_filter each; mqtt_next_filter(&filters, packet->type, &each);)
        if (topic_filter_problem(each.filter))
            return true;
    return false;
}

void subscribe_handle(struct client *client, const struct mqtt_packet *packet)
{
    if (has_malformed_filter(packet)) {
        client_close_when_acknowledged(client, MQTT_TOPIC_FILTER_INVALID,
                                       "a topic filter is malformed or too long");
        return;
    }
    if (mqtt_property_is_present(packet->properties, MQTT_SUBSCRIPTION_ID)) {
        client_close_when_acknowledged(client, MQTT_SUBSCRIPTION_IDS_NOT_SUPPORTED,
                                       "it used a subscription identifier");
        return;
    }
    bool is_adding = packet->type == MQTT_SUBSCRIBE;
    struct buffer *reasons = &client->broker->scratch;
    reasons->length = 0;
    struct reader filters = {.rest = packet->filters};
    for (struct mqtt_filter each; mqtt_next_filter(&filters, packet->type, &each);)
        buffer_append_byte(reasons,
                           is_adding ? subscribe(client, &each) : unsubscribe(client, each.filter));
    client_send(client, &(struct mqtt_packet){.type = is_adding ? MQTT_SUBACK : MQTT_UNSUBACK,
                                              .id = packet->id,
                                              .reasons = buffer_slice(reasons)});
}

void subscribe_remove_all(struct client *client)
{
    for (struct subscription *each; (each = map_first(&client->session.subscriptions));)
        remove_subscription(client, each);
}
