/* One client's life: its bytes in and out, and which packet may come in which state. */
#include "base/clock.h"
#include "base/memory.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <utlist.h>

#define CONNECT_PATIENCE (10 * SECOND)
#define CONNECT_PACKET_MAX (256 * KIB)

void queue_take(struct queue *queue, size_t count)
{
    queue->taken += count;
    if (queue->taken >= queue_length(queue)) {
        buffer_consume(&queue->bytes, queue->taken);
        queue->taken = 0;
    }
}

struct client *broker_accept(struct broker *broker, void *transport)
{
    struct client *client = memory_new(1, sizeof *client);
    client->broker = broker;
    client->transport = transport;
    client->version = MQTT_3_1_1;
    client->patience = CONNECT_PATIENCE;
    client->heard = broker->steady;
    client->packet_maximum = UINT32_MAX;
    DL_APPEND(broker->clients, client);
    broker->status.clients++;
    return client;
}

void broker_vouch(struct client *client, const char *name)
{
    client->certified_name = memory_copy_text(name);
}

void client_mark_changed(struct client *client)
{
    if (client->is_changed)
        return;
    client->is_changed = true;
    DL_APPEND2(client->broker->changed, client, prev_changed, next_changed);
}

static void unmark_changed(struct client *client)
{
    if (!client->is_changed)
        return;
    client->is_changed = false;
    DL_DELETE2(client->broker->changed, client, prev_changed, next_changed);
}

struct client *broker_next_changed(struct broker *broker)
{
    struct client *client = broker->changed;
    if (client)
        unmark_changed(client);
    return client;
}

struct client_needs broker_needs(const struct client *client)
{
    struct slice output = queue_front(&client->output);
    return (struct client_needs){
        .transport = client->transport,
        .output = output,
        /* Replies are never dropped, so one that asks and does not read must stop asking. */
        .wants_input = !client->is_stalled && output.length < 2 * CLIENT_BACKLOG_MAX,
        .is_closing = client->state == CLIENT_CLOSING,
        .complaint = client->complaint,
        .name = client->session.id ? client->session.id : "",
    };
}

void broker_sent(struct client *client, size_t count)
{
    queue_take(&client->output, count);
    client->broker->backlog -= count;
}

void client_send(struct client *client, const struct mqtt_packet *packet)
{
    struct buffer *bytes = &client->output.bytes;
    size_t before = bytes->length;
    mqtt_encode(bytes, client->version, packet);
    client->broker->backlog += bytes->length - before;
    client->broker->turn_bytes += bytes->length - before;
    client_mark_changed(client);
}

static void send_farewell(struct client *client, enum mqtt_type type, enum mqtt_reason reason,
                          const char *words)
{
    enum {
        OVERHEAD = 16
    };
    struct buffer properties = {0};
    if (words && strlen(words) + OVERHEAD <= client->packet_maximum)
        mqtt_property_append(&properties,
                             (struct mqtt_property){MQTT_REASON_STRING, .text = slice_of(words)});
    client_send(client, &(struct mqtt_packet){.type = type,
                                              .reason = reason,
                                              .properties = buffer_slice(&properties)});
    buffer_free(&properties);
}

/* MQTT 3.1.1 has return codes for only a few refusals, and otherwise just closes. */
static bool has_connack(const struct client *client, enum mqtt_reason reason)
{
    return client->version == MQTT_5 ||
           (reason >= MQTT_UNSUPPORTED_VERSION && reason <= MQTT_SERVER_UNAVAILABLE);
}

void client_close(struct client *client, enum mqtt_reason reason, const char *words)
{
    if (client->state == CLIENT_CLOSING)
        return;
    if (client->state == CLIENT_NEW && has_connack(client, reason))
        send_farewell(client, MQTT_CONNACK, reason, words);
    else if (client->state != CLIENT_NEW && client->version == MQTT_5 && reason != MQTT_SUCCESS)
        send_farewell(client, MQTT_DISCONNECT, reason, words);
    client->state = CLIENT_CLOSING;
    if (words && !client->complaint)
        client->complaint = memory_copy_text(words);
    if (client->by_id)
        map_remove(&client->broker->by_id, client->by_id);
    client->by_id = NULL;
    client_mark_changed(client);
}

void client_close_when_acknowledged(struct client *client, enum mqtt_reason reason,
                                    const char *words)
{
    if (queue_length(&client->acknowledgements) == 0) {
        client_close(client, reason, words);
        return;
    }
    client->state = CLIENT_DRAINING;
    client->closing_reason = reason;
    client->complaint = memory_copy_text(words);
}

size_t client_backlog(const struct client *client)
{
    return queue_length(&client->output) + queue_length(&client->session.waiting);
}

void broker_drop(struct client *client)
{
    struct broker *broker = client->broker;
    struct session *session = &client->session;
    client_close(client, MQTT_SUCCESS, NULL);
    subscribe_remove_all(client);
    will_publish(client);
    publish_set_expectant(client, false);
    unmark_changed(client);
    DL_DELETE(broker->clients, client);
    broker->status.clients--;
    broker->backlog -= client_backlog(client);

    buffer_free(&session->waiting.bytes);
    free(session->in_flight);
    free(session->id);
    buffer_free(&client->input);
    buffer_free(&client->output.bytes);
    buffer_free(&client->acknowledgements.bytes);
    document_release(client->credential);
    free(client->complaint);
    free(client->certified_name);
    free(client);
}

static void handle_disconnect(struct client *client, const struct mqtt_packet *packet)
{
    if (packet->reason == MQTT_SUCCESS) {
        free(client->will);
        client->will = NULL;
    }
    client_close(client, MQTT_SUCCESS, NULL);
}

static void handle_pingreq(struct client *client, const struct mqtt_packet *packet)
{
    (void)packet;
    client_send(client, &(struct mqtt_packet){.type = MQTT_PINGRESP});
}

/* False if the packet must be offered again. */
static bool handle(struct client *client, const struct mqtt_packet *packet)
{
    static void (*const handlers[CLIENT_DRAINING][MQTT_AUTH + 1])(struct client *,
                                                                  const struct mqtt_packet *) = {
        [CLIENT_NEW][MQTT_CONNECT] = connect_handle,
        [CLIENT_CONNECTED][MQTT_PUBACK] = deliver_handle_puback,
        [CLIENT_CONNECTED][MQTT_SUBSCRIBE] = subscribe_handle,
        [CLIENT_CONNECTED][MQTT_UNSUBSCRIBE] = subscribe_handle,
        [CLIENT_CONNECTED][MQTT_PINGREQ] = handle_pingreq,
        [CLIENT_CONNECTED][MQTT_DISCONNECT] = handle_disconnect,
    };
    if (client->state == CLIENT_CONNECTED && packet->type == MQTT_PUBLISH)
        return publish_handle(client, packet);
    if (handlers[client->state][packet->type])
        handlers[client->state][packet->type](client, packet);
    else
        client_close_when_acknowledged(client, MQTT_PROTOCOL_ERROR,
                                       client->state == CLIENT_NEW
                                           ? "its first packet is not CONNECT"
                                           : "it sent a packet that is out of place");
    return true;
}

/* Returns how many bytes it has dealt with. */
static size_t handle_packets(struct client *client, struct slice bytes)
{
    size_t used = 0;
    while (client->state < CLIENT_DRAINING && !client->is_stalled) {
        struct mqtt_packet packet;
        struct mqtt_problem problem;
        bool is_new = client->state == CLIENT_NEW;
        int64_t length =
            mqtt_decode(slice_after(bytes, used), client->version,
                        is_new ? CONNECT_PACKET_MAX : BROKER_PACKET_MAX, &packet, &problem);
        if (length == 0)
            break;
        if (is_new && packet.type == MQTT_CONNECT && packet.connect.version == MQTT_5)
            client->version = MQTT_5;
        if (length < 0)
            client_close_when_acknowledged(client, problem.reason, problem.words);
        else if (handle(client, &packet))
            used += (size_t)length;
    }
    return client->state < CLIENT_DRAINING ? used : bytes.length;
}

void client_take_input(struct client *client)
{
    buffer_consume(&client->input, handle_packets(client, buffer_slice(&client->input)));
}

void broker_receive(struct client *client, struct slice bytes)
{
    /* Until it has connected, a trickle of bytes buys no time. */
    if (client->state == CLIENT_CONNECTED)
        client->heard = client->broker->steady;
    if (client->input.length == 0) {
        buffer_append_slice(&client->input, slice_after(bytes, handle_packets(client, bytes)));
        return;
    }
    buffer_append_slice(&client->input, bytes);
    client_take_input(client);
}
