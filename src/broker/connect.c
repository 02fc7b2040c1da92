/* CONNECT: who the client is, and on what terms. */
#include "access/credential.h"
#include "base/clock.h"
#include "base/memory.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <inttypes.h>

#define CLIENT_ID_MAX 1024

static bool refuse(struct client *client, enum mqtt_reason reason, const char *words)
{
    client_close(client, reason, words);
    return false;
}

static bool authenticate(struct client *client, const struct mqtt_packet *packet)
{
    const struct broker *broker = client->broker;
    const struct mqtt_connect *connect = &packet->connect;
    if (mqtt_property_is_present(packet->properties, MQTT_AUTHENTICATION_METHOD))
        return refuse(client, MQTT_BAD_AUTHENTICATION_METHOD,
                      "give a user name and a token instead");
    if (connect->username.length == 0 && connect->password.length == 0) {
        client->session.caller = CALLER_ANONYMOUS;
        return broker->settings.allows_anonymous ||
               refuse(client, MQTT_NOT_AUTHORIZED,
                      "it gave no user name and token, and the hub is not --anonymous");
    }
    const struct document *credential = credential_find(broker->snapshot, connect->password);
    if (!credential || !slice_is(connect->username, credential_username(credential)))
        return refuse(client, MQTT_BAD_USER_NAME_OR_PASSWORD,
                      "the user name is not a party's, or the password is not its token");
    client->credential = document_retain(credential);
    client->session.caller = credential->owner;
    return true;
}

static bool identify(struct client *client, const struct mqtt_connect *connect)
{
    struct broker *broker = client->broker;
    if (connect->client_id.length > CLIENT_ID_MAX)
        return refuse(client, MQTT_CLIENT_ID_NOT_VALID, "its identifier is longer than 1024 bytes");
    if (connect->client_id.length == 0 && client->version != MQTT_5 && !connect->clean_start)
        return refuse(client, MQTT_CLIENT_ID_NOT_VALID, "a kept session needs an identifier");
    client->session.id = connect->client_id.length > 0
                             ? slice_copy(connect->client_id)
                             : memory_printf("weir-%" PRIx64 "-%" PRIu64, (uint64_t)broker->wall,
                                             ++broker->assigned_ids);
    return true;
}

static bool check_will(struct client *client, const struct mqtt_message *will)
{
    const struct route *route = route_find(client->broker, will->topic, NULL);
    if (!route)
        return refuse(client, MQTT_TOPIC_NAME_INVALID, "its will's topic is not valid");
    if (!rights_may_use(client->session.caller, route->owner))
        return refuse(client, MQTT_NOT_AUTHORIZED, "its will's topic is not its party's");
    /* Only MQTT 5 can be told what is not offered. The others get the nearest that is. */
    if (client->version == MQTT_5 && will->qos > 1)
        return refuse(client, MQTT_QOS_NOT_SUPPORTED, "its will asks for QoS 2");
    if (client->version == MQTT_5 && will->retain)
        return refuse(client, MQTT_RETAIN_NOT_SUPPORTED, "its will asks to be retained");
    return true;
}

/* Each party has its own identifiers, so none can push out another's client. */
static void take_over(struct client *client)
{
    struct broker *broker = client->broker;
    struct buffer *key = &broker->scratch;
    key->length = 0;
    buffer_append_varint(key, client->session.caller);
    buffer_append_text(key, client->session.id);
    struct client **holder = map_find(&broker->by_id, buffer_slice(key));
    struct client *former = holder ? *holder : NULL;
    if (former)
        client_close(former, MQTT_SESSION_TAKEN_OVER, "another connection took its identifier");
    client->by_id = map_add(&broker->by_id, buffer_slice(key), sizeof(struct client *));
    *client->by_id = client;
    /* Now, so that the old connection's "offline" comes before the new one's "online". */
    if (former)
        will_publish(former);
}

static void send_connack(struct client *client, const struct mqtt_packet *request)
{
    static const struct mqtt_property terms[] = {
        {MQTT_MAXIMUM_PACKET_SIZE, .number = BROKER_PACKET_MAX},
        {MQTT_SESSION_EXPIRY, .number = 0},
        {MQTT_MAXIMUM_QOS, .number = 1},
        {MQTT_RETAIN_AVAILABLE, .number = 0},
        {MQTT_SUBSCRIPTION_IDS_AVAILABLE, .number = 0},
        {MQTT_SHARED_SUBSCRIPTIONS_AVAILABLE, .number = 0},
    };
    struct buffer *properties = &client->broker->scratch;
    properties->length = 0;
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        mqtt_property_append(properties, terms[i]);
    if (request->connect.client_id.length == 0)
        mqtt_property_append(
            properties,
            (struct mqtt_property){MQTT_ASSIGNED_CLIENT_ID, .text = slice_of(client->session.id)});
    client_send(client, &(struct mqtt_packet){.type = MQTT_CONNACK,
                                              .properties = buffer_slice(properties)});
}

void connect_handle(struct client *client, const struct mqtt_packet *packet)
{
    const struct mqtt_connect *connect = &packet->connect;
    client->packet_maximum =
        mqtt_property_number(packet->properties, MQTT_MAXIMUM_PACKET_SIZE, UINT32_MAX);
    client->receive_maximum =
        mqtt_property_number(packet->properties, MQTT_RECEIVE_MAXIMUM, UINT16_MAX);
    if (!identify(client, connect) || !authenticate(client, packet) ||
        (connect->has_will && !check_will(client, &connect->will)))
        return;
    take_over(client);
    client->state = CLIENT_CONNECTED;
    client->heard = client->broker->steady;
    client->patience = connect->keep_alive * SECOND * 3 / 2;
    if (connect->has_will)
        client->will = will_new(&connect->will, &client->session);
    send_connack(client, packet);
}
