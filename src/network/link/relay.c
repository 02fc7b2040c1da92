#include "network/link/relay.h"

#include "base/text.h"
#include "broker/peer/peer.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

void relay_free(struct relay *relay)
{
    buffer_free(&relay->topic);
    buffer_free(&relay->properties);
}

static void acknowledge(struct channel *source, const struct mqtt_packet *publish)
{
    if (publish->message.qos > 0)
        channel_add(source, (struct mqtt_packet){MQTT_PUBACK, .id = publish->id});
}

static void decline(struct relay *relay, struct channel *source, uint16_t id, uint8_t reason,
                    struct slice words)
{
    relay->properties.length = 0;
    if (words.length > 0)
        mqtt_property_append(&relay->properties,
                             (struct mqtt_property){MQTT_REASON_STRING, .text = words});
    channel_add(source, (struct mqtt_packet){MQTT_PUBACK, id, reason,
                                             .properties = buffer_slice(&relay->properties)});
}

/* Whatever becomes of a message, its news must arrive. */
void relay_refuse(struct relay *relay, struct channel *source, const struct mqtt_packet *publish,
                  const char *words)
{
    const struct mqtt_message *message = &publish->message;
    if (message->qos > 0)
        decline(relay, source, publish->id, MQTT_NOT_AUTHORIZED, slice_of(words));
    struct slice properties = message->properties;
    struct mark mark;
    if (!relay->bridge && mark_take(&properties, &mark) && mark.news.length > 0)
        channel_add(source == relay->far ? relay->local : relay->far,
                    (struct mqtt_packet){
                        MQTT_PUBLISH, .message = {SLICE(PEER_NEWS_TOPIC), .payload = mark.news}});
    if (source != relay->far)
        return; /* the broker counts it */
    struct slice topic = text_is_utf8(message->topic) ? message->topic : SLICE("?");
    relay->refused++;
    error_format(&relay->refusal, ERROR_FORBIDDEN, "this hub refused a message on \"%.*s\": %s",
                 SLICE_ARGS(text_shorten(topic, 120)), words);
}

static void pass(struct relay *relay, struct channel *to, const struct mqtt_packet *publish,
                 const struct mqtt_message *message)
{
    relay->unanswered += message->qos > 0;
    channel_add(to, (struct mqtt_packet){MQTT_PUBLISH, publish->id,
                                         .duplicate = publish->duplicate && message->qos > 0,
                                         .message = *message});
}

/* `chosen` has a bit for each filter. */
static bool is_subscribed(const struct relay *relay, uint64_t chosen, struct slice topic)
{
    const struct passages *in = &relay->spec->in;
    for (size_t i = 0; i < in->count; i++)
        if (chosen >> i & 1 && topic_matches(slice_of(in->each[i].filter), topic))
            return true;
    return false;
}

static void bring_in(struct relay *relay, const struct mqtt_packet *publish)
{
    struct mqtt_message message = publish->message;
    if (!relay->bridge && slice_is(message.topic, PEER_NEWS_TOPIC)) {
        pass(relay, relay->local, publish, &message);
        return;
    }
    const char *problem = topic_name_problem(message.topic);
    if (!problem && !passages_carry(&relay->spec->in, message.topic, &relay->topic))
        problem = "no filter of the link's \"in\" carries it";
    if (problem) {
        relay_refuse(relay, relay->far, publish, problem);
        return;
    }
    if (relay->bridge && bridge_take_echo(relay->bridge, &message, relay->now)) {
        acknowledge(relay->far, publish);
        return;
    }
    if (relay->bridge) {
        bool is_fresh = message.retain && is_subscribed(relay, relay->fresh, message.topic);
        bridge_import(relay->bridge, &message, is_fresh, publish->duplicate, &relay->properties);
    }
    message.topic = buffer_slice(&relay->topic);
    if (mqtt_publish_length(MQTT_5, &message) > PEER_PACKET_MAX)
        relay_refuse(relay, relay->far, publish, CHANNEL_TOO_LARGE);
    else
        pass(relay, relay->local, publish, &message);
}

static void send_out(struct relay *relay, const struct mqtt_packet *publish)
{
    struct mqtt_message message = publish->message;
    if (slice_is(message.topic, PEER_NEWS_TOPIC)) {
        if (!relay->bridge)
            pass(relay, relay->far, publish, &message);
        return;
    }
    if (!passages_carry(&relay->spec->out, message.topic, &relay->topic)) {
        relay_refuse(relay, relay->local, publish,
                     "the link's filters and prefixes give it no valid topic");
        return;
    }
    message.topic = buffer_slice(&relay->topic);
    if (relay->bridge) {
        struct mark mark = {0};
        mark_take(&message.properties, &mark);
        /* The broker's own may be newer, and its subscribers would act on this as on a command. */
        if (mark.is_greeting && is_subscribed(relay, UINT64_MAX, message.topic)) {
            acknowledge(relay->local, publish);
            return;
        }
        bridge_export(relay->bridge, &mark, &message, &relay->properties);
        if (!bridge_is_harmless(&message)) {
            relay_refuse(relay, relay->local, publish,
                         "its topic or properties have a control character");
            return;
        }
    }
    if (mqtt_publish_length(relay->far->version, &message) > relay->terms.packet_max) {
        relay_refuse(relay, relay->local, publish, "it is larger than the far end takes");
        return;
    }
    if (relay->terms.dialect == DIALECT_PLAIN && is_subscribed(relay, UINT64_MAX, message.topic))
        bridge_expect_echo(relay->bridge, &message, relay->now);
    if (message.qos == 0)
        acknowledge(relay->local, publish);
    pass(relay, relay->far, publish, &message);
}

/* A Weir closes the connection rather than refuse what it might take later. */
static bool is_final(const struct relay *relay, uint8_t reason)
{
    return !relay->bridge || reason == MQTT_NOT_AUTHORIZED || reason == MQTT_TOPIC_NAME_INVALID ||
           reason == MQTT_PAYLOAD_FORMAT_INVALID || reason == MQTT_PACKET_TOO_LARGE;
}

static int pass_reply(struct relay *relay, const struct channel *source, struct channel *to,
                      const struct mqtt_packet *reply, struct error *err)
{
    relay->unanswered--;
    if (reply->reason < MQTT_UNSPECIFIED_ERROR) {
        relay->has_carried = true;
        channel_add(to, (struct mqtt_packet){MQTT_PUBACK, .id = reply->id});
        return 0;
    }
    if (!is_final(relay, reply->reason))
        return channel_explain(source, "cannot take a message now", reply->reason,
                               reply->properties, err);
    decline(relay, to, reply->id, reply->reason, channel_words(reply->reason, reply->properties));
    return 0;
}

static int take_other(const struct channel *source, const struct mqtt_packet *packet,
                      struct error *err)
{
    if (packet->type == MQTT_PINGRESP)
        return 0;
    return error_set(err, ERROR_INVALID, "%s broke the protocol with a packet of type %d",
                     source->name, (int)packet->type);
}

int relay_from_far(struct relay *relay, const struct mqtt_packet *packet, struct error *err)
{
    if (packet->type == MQTT_PUBACK)
        return pass_reply(relay, relay->far, relay->local, packet, err);
    if (packet->type != MQTT_PUBLISH || packet->message.qos > 1)
        return take_other(relay->far, packet, err);
    if (!relay->is_ending)
        bring_in(relay, packet);
    return 0;
}

int relay_from_local(struct relay *relay, const struct mqtt_packet *packet, struct error *err)
{
    if (packet->type == MQTT_PUBACK)
        return pass_reply(relay, relay->local, relay->far, packet, err);
    if (packet->type != MQTT_PUBLISH)
        return take_other(relay->local, packet, err);
    if (!relay->is_ending)
        send_out(relay, packet);
    return 0;
}
