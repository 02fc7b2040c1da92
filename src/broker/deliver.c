/* Messages going out to live subscribers. A subscriber that falls too far behind has its QoS 0
 * messages dropped and counted; at QoS 1 it is disconnected, so that it knows. */
#include "base/memory.h"
#include "broker/internal.h"

static bool is_in_flight(const struct session *session, uint16_t id)
{
    return session->in_flight && session->in_flight[id / 64] >> id % 64 & 1;
}

static void flip_in_flight(struct session *session, uint16_t id)
{
    session->in_flight[id / 64] ^= UINT64_C(1) << id % 64;
}

static void send_publish(struct client *client, struct mqtt_packet *packet)
{
    struct session *session = &client->session;
    if (packet->message.qos > 0) {
        if (!session->in_flight)
            session->in_flight = memory_new((UINT16_MAX + 1) / 64, sizeof *session->in_flight);
        while (++session->last_id == 0 || is_in_flight(session, session->last_id))
            continue;
        packet->id = session->last_id;
        flip_in_flight(session, packet->id);
        session->in_flight_count++;
    }
    client_send(client, packet);
    client->broker->status.delivered++;
}

/* One large message to very many subscribers cannot wait for the end of the turn to be stopped. */
static bool is_too_far_behind(const struct client *client)
{
    return client_backlog(client) > CLIENT_BACKLOG_MAX ||
           client->broker->backlog > 4 * BROKER_BACKLOG_MAX;
}

static void deliver_to(struct client *client, struct mqtt_packet *packet)
{
    struct broker *broker = client->broker;
    struct session *session = &client->session;
    size_t length = mqtt_publish_length(client->version, &packet->message);
    if (length > client->packet_maximum) {
        broker->status.dropped++;
    } else if (is_too_far_behind(client)) {
        broker->status.dropped++;
        if (packet->message.qos > 0)
            client_close(client, MQTT_QUOTA_EXCEEDED,
                         "it is too far behind with its QoS 1 messages");
    } else if (packet->message.qos > 0 && session->in_flight_count >= client->receive_maximum) {
        packet->id = 1; /* until it is sent */
        mqtt_encode(&session->waiting.bytes, client->version, packet);
        broker->backlog += length;
    } else {
        send_publish(client, packet);
    }
}

void deliver(const struct route *route, const struct mqtt_message *message,
             const struct client *sender)
{
    for (size_t i = 0; i < route->count; i++) {
        const struct target *target = &route->targets[i];
        if (target->client->state != CLIENT_CONNECTED ||
            (target->no_local && target->client == sender))
            continue;
        struct mqtt_packet packet = {.type = MQTT_PUBLISH, .message = *message};
        packet.message.qos = MIN(message->qos, target->qos);
        packet.message.retain = message->retain && target->retain_as_published;
        deliver_to(target->client, &packet);
    }
}

static void send_next_waiting(struct client *client)
{
    struct queue *waiting = &client->session.waiting;
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    int64_t length =
        mqtt_decode(queue_front(waiting), client->version, SIZE_MAX, &packet, &problem);
    if (length <= 0)
        return;
    send_publish(client, &packet);
    queue_take(waiting, (size_t)length);
    client->broker->backlog -= (size_t)length;
}

void deliver_handle_puback(struct client *client, const struct mqtt_packet *packet)
{
    struct session *session = &client->session;
    if (!is_in_flight(session, packet->id))
        return;
    flip_in_flight(session, packet->id);
    session->in_flight_count--;
    send_next_waiting(client);
}
