/* CONNECT and DISCONNECT: on what terms a client comes and goes, and with which session. */
#include "access/credential.h"
#include "base/clock.h"
#include "base/text.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <inttypes.h>

#define CLIENT_ID_MAX 1024
#define KEPT_SESSIONS_MAX 200000

/* A CONNECT that has passed the log-in. */
struct arrival {
    const struct mqtt_connect *connect;
    uint64_t party;
    struct buffer realm;
    uint32_t expiry;
    struct peer_arrival link;
};

static bool refuse(struct client *client, enum mqtt_reason reason, const char *words)
{
    client_close(client, reason, words);
    return false;
}

static void read_terms(struct client *client, const struct mqtt_packet *packet)
{
    struct slice properties = packet->properties;
    client->is_bridge = packet->connect.is_bridge;
    client->packet_maximum = mqtt_property_number(properties, MQTT_MAXIMUM_PACKET_SIZE, UINT32_MAX);
    client->receive_maximum = mqtt_property_number(properties, MQTT_RECEIVE_MAXIMUM, UINT16_MAX);
    client->alias_maximum =
        MIN(mqtt_property_number(properties, MQTT_TOPIC_ALIAS_MAXIMUM, 0), TOPIC_ALIASES_MAX);
    /* Some clients cannot read a PUBACK that has properties, so those go only to one that asks. */
    if (mqtt_property_number(properties, MQTT_REQUEST_PROBLEM_INFORMATION, true))
        client->reason_string_types |= 1U << MQTT_SUBACK;
    if (mqtt_property_number(properties, MQTT_REQUEST_PROBLEM_INFORMATION, false))
        client->reason_string_types |= 1U << MQTT_PUBACK | 1U << MQTT_PUBREC;
}

static bool identify(struct client *client, const struct mqtt_connect *connect)
{
    if (!client->username)
        client->username = slice_copy(text_shorten(connect->username, 100));
    if (connect->client_id.length > CLIENT_ID_MAX)
        return refuse(client, MQTT_CLIENT_ID_NOT_VALID, "its identifier is longer than 1024 bytes");
    if (connect->client_id.length == 0 && client->version != MQTT_5 && !connect->clean_start)
        return refuse(client, MQTT_CLIENT_ID_NOT_VALID, "a kept session needs an identifier");
    client->has_secret_id =
        connect->password.length > 0 && slice_equal(connect->client_id, connect->password);
    if (!client->id)
        client->id = connect->client_id.length > 0
                         ? slice_copy(connect->client_id)
                         : memory_printf("weir-%" PRIx64, ++client->broker->serials);
    return true;
}

static struct log_record will_of(const struct mqtt_connect *connect)
{
    const struct mqtt_message *will = &connect->will;
    return (struct log_record){.qos = will->qos,
                               .retain = will->retain,
                               .topic = will->topic,
                               .properties = will->properties,
                               .payload = will->payload};
}

static bool check_will(struct client *client, const struct arrival *arrival)
{
    if (post_is_backed_up(client->broker))
        return refuse(client, MQTT_SERVER_UNAVAILABLE, "too many wills are waiting to be stored");
    struct log_record will = will_of(arrival->connect);
    const struct route *route = NULL;
    will.client = slice_of(client->id);
    struct mqtt_problem problem =
        post_admit(client->broker, arrival->party, client->credential, &will, &route);
    /* Mosquitto lets such a device in, and only its will is lost. It is judged again when due. */
    if (!problem.words ||
        (credential_is_imported(client->credential) && problem.reason == MQTT_NOT_AUTHORIZED))
        return true;
    char *words = memory_printf("its will on \"%.*s\" is refused: %s",
                                SLICE_ARGS(text_shorten(will.topic, 200)), problem.words);
    client_close(client, problem.reason, words);
    free(words);
    return false;
}

static struct session *find_session(const struct client *client, const struct arrival *arrival)
{
    return session_find(client->broker, arrival->party, buffer_slice(&arrival->realm),
                        slice_of(client->id));
}

/* What the new connection replaces does not count against it. */
static bool check_quotas(struct client *client, const struct arrival *arrival)
{
    const struct account *account = account_of(client->broker, arrival->party);
    const struct session *former = find_session(client, arrival);
    if (account->connections_max > 0 && account->connections >= account->connections_max &&
        !(former && former->client))
        return refuse(client, MQTT_QUOTA_EXCEEDED, "its party is at its limit of connections");
    if (arrival->expiry > 0 && account->kept_sessions >= KEPT_SESSIONS_MAX &&
        !(former && session_is_kept(former)))
        return refuse(client, MQTT_QUOTA_EXCEEDED, "its party has too many kept sessions");
    return true;
}

static bool check_link(struct client *client, const struct mqtt_packet *packet,
                       struct arrival *arrival)
{
    if (credential_is_for_link(client->credential) && !find_session(client, arrival))
        return refuse(client, MQTT_NOT_AUTHORIZED, "its link has been removed");
    if (!peer_judge_arrival(client, packet, &arrival->link))
        return false;
    client->is_peer = arrival->link.hello.data != NULL;
    if (client->is_peer)
        client->packet_maximum = UINT32_MAX; /* so that no news is dropped with its message */
    return true;
}

/* Before any other client loses the session to it. */
static bool check_access(struct client *client, const struct arrival *arrival)
{
    struct broker *broker = client->broker;
    struct session *resumed = arrival->connect->clean_start ? NULL : find_session(client, arrival);
    guard_review_connection(client, true);
    for (struct subscription *each = resumed ? map_first(&resumed->subscriptions) : NULL; each;
         each = map_next(each)) {
        guard_review_subscription(client, each, true);
        if (!listening_may_begin(broker, each->filter))
            return refuse(client, MQTT_SERVER_UNAVAILABLE, LISTENING_UNRECORDED);
        if (account_has_too_many_entries(resumed->account, broker->steady) &&
            listening_is_needed(each))
            return refuse(client, MQTT_SERVER_UNAVAILABLE,
                          "its party subscribes too often for the audit trail");
    }
    return client->state != CLIENT_CLOSING;
}

/* Returns the session that it goes on with, or NULL. */
static struct session *take_over(const struct client *client, const struct arrival *arrival)
{
    struct session *session = find_session(client, arrival);
    if (session && session->client) {
        client_close(session->client, MQTT_SESSION_TAKEN_OVER,
                     "another connection took its identifier");
        session_detach(session);
    } else if (session) {
        session_await(session, session->left); /* it may have run out since the last tick */
    }
    session = find_session(client, arrival);
    if (session && (arrival->connect->clean_start || client->is_peer != (session->peer != NULL))) {
        session_end(session);
        session = NULL;
    }
    /* Now, so that the old connection's "offline" comes before the new one's "online". */
    post_flush(client->broker);
    return session;
}

/* Only MQTT 5 can be told to keep to another. */
static uint16_t keep_alive_of(const struct client *client, const struct mqtt_connect *connect)
{
    uint16_t limit = client->broker->settings.keep_alive_max;
    bool is_within = connect->keep_alive > 0 && connect->keep_alive <= limit;
    return client->version != MQTT_5 || limit == 0 || is_within ? connect->keep_alive : limit;
}

static void send_connack(struct client *client, const struct arrival *arrival, bool is_resumed)
{
    const struct mqtt_connect *connect = arrival->connect;
    const struct mqtt_property terms[] = {
        {MQTT_MAXIMUM_PACKET_SIZE, .number = client->is_peer ? PEER_PACKET_MAX : BROKER_PACKET_MAX},
        {MQTT_RECEIVE_MAXIMUM, .number = RECEIVE_MAXIMUM},
        {MQTT_TOPIC_ALIAS_MAXIMUM, .number = TOPIC_ALIASES_MAX},
    };
    struct buffer *properties = &client->broker->outgoing_properties;
    properties->length = 0;
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        mqtt_property_append(properties, terms[i]);
    if (connect->client_id.length == 0)
        mqtt_property_append(properties, (struct mqtt_property){MQTT_ASSIGNED_CLIENT_ID,
                                                                .text = slice_of(client->id)});
    uint16_t keep_alive = keep_alive_of(client, connect);
    if (keep_alive != connect->keep_alive)
        mqtt_property_append(properties,
                             (struct mqtt_property){MQTT_SERVER_KEEP_ALIVE, .number = keep_alive});
    if (client->is_peer)
        mqtt_property_append(properties, (struct mqtt_property){
                                             MQTT_USER_PROPERTY, .name = SLICE(PEER_HELLO_PROPERTY),
                                             .text = buffer_slice(&arrival->link.reply)});
    output_send(client, &(struct mqtt_packet){.type = MQTT_CONNACK,
                                              .session_present = is_resumed,
                                              .properties = buffer_slice(properties)});
}

static void welcome(struct client *client, const struct arrival *arrival)
{
    const struct mqtt_connect *connect = arrival->connect;
    struct session *session = take_over(client, arrival);
    send_connack(client, arrival, session != NULL);
    if (!session)
        session = session_new(client->broker, arrival->party, buffer_slice(&arrival->realm),
                              slice_of(client->id));
    client->state = CLIENT_CONNECTED;
    client->heard = client->broker->steady;
    client->patience = keep_alive_of(client, connect) * SECOND * 3 / 2;
    session_set_expiry(session, arrival->expiry);
    if (client->is_peer)
        peer_welcome(session, &arrival->link);
    session_attach(session, client);
    if (connect->has_will) {
        struct log_record will = will_of(connect);
        will_set(session, &will);
        memcpy(session->will->address, client->address, sizeof client->address);
    }
}

static uint32_t expiry_of(const struct client *client, const struct mqtt_packet *packet)
{
    if (client->version == MQTT_5)
        return mqtt_property_number(packet->properties, MQTT_SESSION_EXPIRY, 0);
    return packet->connect.clean_start ? 0 : UINT32_MAX;
}

static bool admit(struct client *client, const struct mqtt_packet *packet)
{
    read_terms(client, packet);
    if (!identify(client, &packet->connect))
        return true;
    login_authenticate(client, packet);
    if (client->state == CLIENT_CLOSING)
        return true;
    if (login_is_pending(client))
        return false;
    struct arrival arrival = {
        .connect = &packet->connect,
        .party = login_party(client),
        .expiry = expiry_of(client, packet),
    };
    session_realm(&arrival.realm, client->broker, client->credential);
    if ((!packet->connect.has_will || check_will(client, &arrival)) &&
        check_link(client, packet, &arrival) && check_quotas(client, &arrival) &&
        check_access(client, &arrival))
        welcome(client, &arrival);
    buffer_free(&arrival.realm);
    buffer_free(&arrival.link.reply);
    return true;
}

bool connect_handle(struct client *client, const struct mqtt_packet *packet)
{
    bool is_settled = admit(client, packet);
    if (client->state == CLIENT_CLOSING && !client->is_witnessed)
        broker_record_refusal(client, client->complaint);
    return is_settled;
}

bool connect_handle_disconnect(struct client *client, const struct mqtt_packet *packet)
{
    struct session *session = client->session;
    uint32_t expiry =
        mqtt_property_number(packet->properties, MQTT_SESSION_EXPIRY, session->expiry);
    if (expiry > 0 && !session_is_kept(session))
        return client_dismiss(client, MQTT_PROTOCOL_ERROR,
                              "it asked on leaving to keep a session that was not kept");
    session_set_expiry(session, expiry);
    if (packet->reason == MQTT_SUCCESS)
        will_discard(session);
    client_close(client, MQTT_SUCCESS, NULL);
    return true;
}
