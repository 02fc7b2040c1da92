/* One message to one client: whether there is room, and the PUBLISH that carries it. */
#include "base/clock.h"
#include "broker/internal.h"
#include "mqtt/property.h"
#include "reading/render.h"

/* How much of a client's output may have come through lanes; the second when memory is short. */
#define PACED_BYTES_MAX MIB
#define PACED_BYTES_MIN (16 * KIB)

/* One large message to very many subscribers cannot wait for the end of the turn to be stopped. */
static bool is_listening(const struct session *session)
{
    return session->client && session->client->state == CLIENT_CONNECTED &&
           session->broker->backlog <= 4 * BROKER_BACKLOG_MAX &&
           !(session->peer && wants_are_awaited(session->peer));
}

bool send_has_lossy_room(const struct session *session)
{
    return is_listening(session) && queue_length(&session->client->output) <= CLIENT_BACKLOG_MAX;
}

bool send_has_room(const struct session *session, uint8_t qos)
{
    bool is_memory_short = session->broker->backlog > BROKER_BACKLOG_MAX / 2;
    return is_listening(session) &&
           session->client->paced < (is_memory_short ? PACED_BYTES_MIN : PACED_BYTES_MAX) &&
           (qos == 0 || flight_has_room(session, qos));
}

bool send_may_receive(const struct session *session, const struct route *route,
                      const struct log_record *message)
{
    return route_may_receive(route, session->account->party, message) &&
           feed_judge(&session->inbox, message) == FEED_CURRENT &&
           (!session->peer ||
            wants_message(session->peer, message->topic, route->is_for_deletion)) &&
           rights_credential_allows(session->client->credential, session->id, RIGHTS_RECEIVE,
                                    message->topic);
}

static int64_t waited(const struct broker *broker, const struct log_record *message)
{
    return MAX(broker->wall - message->time, 0);
}

bool send_is_expired(const struct broker *broker, const struct log_record *message)
{
    return message->properties.length > 0 &&
           waited(broker, message) >
               mqtt_property_number(message->properties, MQTT_MESSAGE_EXPIRY, UINT32_MAX) * SECOND;
}

/* A link's mark; the message's own, with its expiry counted down; and those of this delivery. */
static struct slice properties_for(const struct client *client, const struct log_record *message,
                                   const struct terms *terms, uint16_t alias)
{
    struct broker *broker = client->broker;
    int64_t seconds = message->properties.length > 0 ? waited(broker, message) / SECOND : 0;
    if (seconds == 0 && terms->identifiers.length == 0 && alias == 0 && !client->is_peer)
        return message->properties;
    struct buffer *out = &broker->outgoing_properties;
    out->length = 0;
    if (client->is_peer)
        buffer_append_slice(out, buffer_slice(&client->session->peer->mark));
    struct reader reader = {.rest = message->properties};
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);) {
        if (property.id == MQTT_MESSAGE_EXPIRY)
            property.number -= (uint32_t)MIN(seconds, property.number);
        mqtt_property_append(out, property);
    }
    buffer_append_slice(out, terms->identifiers);
    if (alias)
        mqtt_property_append(out, (struct mqtt_property){MQTT_TOPIC_ALIAS, .number = alias});
    return buffer_slice(out);
}

/* Fills in the packet's message, and returns the packet's length. */
static size_t compose(const struct client *client, const struct log_record *message,
                      const struct terms *terms, uint16_t alias, struct mqtt_packet *packet)
{
    packet->message = (struct mqtt_message){message->topic, message->payload, .qos = terms->qos,
                                            .retain = terms->retain};
    if (client->version == MQTT_5)
        packet->message.properties = properties_for(client, message, terms, alias);
    return mqtt_publish_length(client->version, &packet->message);
}

bool send_fits(const struct client *client, const struct log_record *message,
               const struct terms *terms)
{
    struct mqtt_packet packet;
    return compose(client, message, terms, 0, &packet) <= client->packet_maximum;
}

/* Returns the length sent: zero if the client cannot take a packet that large, and then the
 * specification has it count as delivered. */
static size_t send_publish(struct client *client, const struct log_record *message,
                           const struct terms *terms, uint16_t id, bool is_duplicate)
{
    struct mqtt_packet packet;
    packet.type = MQTT_PUBLISH;
    packet.id = id;
    packet.duplicate = is_duplicate;
    if (client->is_peer)
        traffic_prepare(client->session->peer, message, terms->is_greeting);
    bool is_new_alias = false;
    /* A feed's message may be taken back, and so must not be the one that sets an alias. */
    uint16_t alias = client->alias_maximum && !feed_has(message)
                         ? alias_choose(client, message->topic, &is_new_alias)
                         : 0;
    size_t length = compose(client, message, terms, alias, &packet);
    if (alias && length > client->packet_maximum) {
        alias = 0;
        length = compose(client, message, terms, alias, &packet);
    }
    if (length > client->packet_maximum) {
        client->broker->status.dropped++;
        return 0;
    }
    if (alias && is_new_alias)
        alias_record(client, message->topic, alias);
    else if (alias)
        packet.message.topic.length = 0;
    bool is_saved = session_is_kept(client->session) || (terms->group && terms->group->kept > 0);
    if (terms->qos == 2 && is_saved)
        output_hold(client);
    else if (terms->qos == 2)
        output_hold_until(client, LOG_AFTER(message->position));
    size_t before = queue_length(&client->output);
    output_send(client, &packet);
    client->broker->status.delivered++;
    if (!is_duplicate && !session_is_hub(client->session))
        headcount_note_delivery(client->session, message);
    return queue_length(&client->output) - before;
}

void send_lossy(struct session *session, const struct log_record *message,
                const struct terms *terms)
{
    if (send_has_lossy_room(session))
        parcel_add(session->client, message,
                   send_publish(session->client, message, terms, 0, false), NULL);
    else
        session->broker->status.dropped++;
}

void send_paced(struct session *session, const struct log_record *message,
                const struct terms *terms)
{
    uint16_t id = terms->qos > 0 ? flight_next_id(session) : 0;
    size_t length = send_publish(session->client, message, terms, id, false);
    session->client->paced += length;
    bool is_feeds = feed_has(message);
    struct flight flight = {
        .position = message->position,
        .group = terms->group,
        .id = id,
        .qos = terms->qos,
        .state = FLIGHT_PUBLISHED,
        .retain = terms->retain,
        .is_greeting = terms->is_greeting,
        .is_reading = is_feeds || slice_starts_with(message->topic, SLICE(RENDER_STREAM_PREFIX)),
        .is_bucket = is_feeds && message->reference == FETCH_BUCKETS,
        .source = terms->source,
    };
    if (is_feeds)
        parcel_add(session->client, message, length, &flight);
    if (length == 0 || terms->qos == 0)
        inbox_note_change(terms->group ? terms->group : &session->inbox, false);
    else
        flight_add(&session->inbox, flight);
}

bool send_again(struct session *session, const struct log_record *message,
                const struct terms *terms, uint16_t id)
{
    size_t length = send_publish(session->client, message, terms, id, true);
    session->client->paced += length;
    return length > 0;
}
