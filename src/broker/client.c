/* One client's life, and which packet may come in which state. */
#include "base/clock.h"
#include "base/text.h"
#include "broker/internal.h"

#include <stdio.h>

#define CONNECT_PATIENCE (10 * SECOND)
#define CONNECT_PACKET_MAX (256 * KIB)
/* Past this in all, a stranger may have only a small part of a CONNECT waiting. */
#define STRANGER_BYTES_MAX (32 * MIB)
#define SMALL_CONNECT_BYTES KIB

struct client *broker_accept(struct broker *broker, void *transport, const char *address)
{
    struct client *client = memory_new(1, sizeof *client);
    client->broker = broker;
    client->number = ++broker->accepted;
    client->transport = transport;
    snprintf(client->address, sizeof client->address, "%s", address);
    client->version = MQTT_3_1_1;
    client->patience = CONNECT_PATIENCE;
    client->heard = broker->steady;
    client->packet_maximum = UINT32_MAX;
    client->reason_string_types = 1U << MQTT_CONNACK | 1U << MQTT_DISCONNECT;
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
    ENLIST(client->broker->changed, client, changed);
}

struct client *broker_next_changed(struct broker *broker)
{
    struct client *client = broker->changed;
    if (client)
        DELIST(broker->changed, client, changed);
    return client;
}

/* MQTT 3.1.1 has return codes for only a few refusals, and otherwise just closes. */
static bool has_connack(const struct client *client, enum mqtt_reason reason)
{
    if (client->version == MQTT_5)
        return reason != MQTT_SUCCESS;
    return (reason >= MQTT_UNSUPPORTED_VERSION && reason <= MQTT_SERVER_UNAVAILABLE) ||
           reason == MQTT_QUOTA_EXCEEDED;
}

void client_close(struct client *client, enum mqtt_reason reason, const char *words)
{
    if (client->state == CLIENT_CLOSING)
        return;
    output_discard_held(client);
    if (client->state == CLIENT_NEW && has_connack(client, reason))
        output_reply(client, (struct mqtt_packet){MQTT_CONNACK, .reason = reason}, words);
    else if (client->state != CLIENT_NEW && client->version == MQTT_5 && reason != MQTT_SUCCESS)
        output_reply(client, (struct mqtt_packet){MQTT_DISCONNECT, .reason = reason}, words);
    client->state = CLIENT_CLOSING;
    if (words && !client->complaint)
        client->complaint = memory_copy_text(words);
    client_mark_changed(client);
}

/* No farewell can follow half a packet. */
void client_expel(struct client *client, enum mqtt_reason reason, const char *words)
{
    bool can_be_told = output_discard_all(client);
    client_close(client, can_be_told ? reason : MQTT_SUCCESS, words);
}

bool client_dismiss(struct client *client, enum mqtt_reason reason, const char *words)
{
    if (!output_awaits_log(client)) {
        client_close(client, reason, words);
        return true;
    }
    client->state = CLIENT_DRAINING;
    client->closing_reason = reason;
    client->complaint = memory_copy_text(words);
    return true;
}

void client_warn(struct client *client, const char *deed, struct slice topic, const char *words)
{
    const struct broker_options *options = &client->broker->options;
    if (client->has_warned)
        return;
    client->has_warned = true;
    char *line = memory_printf(
        "the client \"%.100s\" (user \"%s\"): its %s \"%.*s\" is refused: %s", client->id,
        client->username, deed, SLICE_ARGS(text_shorten(topic, 200)), words);
    options->warn(options->context, line);
    free(line);
}

void broker_drop(struct client *client)
{
    struct broker *broker = client->broker;
    client_close(client, MQTT_SUCCESS, NULL);
    if (client->session)
        session_detach(client->session);
    DELIST(broker->expectant, client, expectant);
    DELIST(broker->changed, client, changed);
    DL_DELETE(broker->clients, client);
    broker->status.clients--;
    broker->stranger_bytes -= client->stranger_bytes;

    output_free(client);
    alias_free_all(client);
    login_forget(client);
    inquiry_forget(client);
    buffer_free(&client->input);
    free(client->id);
    free(client->username);
    free(client->complaint);
    free(client);
}

static bool handle_pingreq(struct client *client, const struct mqtt_packet *packet)
{
    (void)packet;
    output_send(client, &(struct mqtt_packet){.type = MQTT_PINGRESP});
    return true;
}

static bool handle(struct client *client, const struct mqtt_packet *packet)
{
    static packet_handler *const handlers[CLIENT_DRAINING][MQTT_AUTH + 1] = {
        [CLIENT_NEW][MQTT_CONNECT] = connect_handle,
        [CLIENT_CONNECTED][MQTT_PUBLISH] = publish_handle,
        [CLIENT_CONNECTED][MQTT_PUBACK] = flight_handle_reply,
        [CLIENT_CONNECTED][MQTT_PUBREC] = flight_handle_reply,
        [CLIENT_CONNECTED][MQTT_PUBREL] = publish_handle_release,
        [CLIENT_CONNECTED][MQTT_PUBCOMP] = flight_handle_reply,
        [CLIENT_CONNECTED][MQTT_SUBSCRIBE] = subscribe_handle,
        [CLIENT_CONNECTED][MQTT_UNSUBSCRIBE] = subscribe_handle,
        [CLIENT_CONNECTED][MQTT_PINGREQ] = handle_pingreq,
        [CLIENT_CONNECTED][MQTT_DISCONNECT] = connect_handle_disconnect,
    };
    packet_handler *handler = handlers[client->state][packet->type];
    return handler ? handler(client, packet)
                   : client_dismiss(client, MQTT_PROTOCOL_ERROR,
                                    "it sent a packet that is out of place");
}

/* It goes behind those who have waited longer, so that each gets a turn at a busy log. */
static void stall(struct client *client)
{
    client->is_stalled = true;
    DELIST(client->broker->expectant, client, expectant);
    if (client->state != CLIENT_NEW)
        ENLIST(client->broker->expectant, client, expectant);
    client_mark_changed(client);
}

static const char *describe_stranger(struct slice bytes)
{
    if (bytes.data[0] == '\x16')
        return "it seems to speak TLS, and this port is for plain MQTT";
    if (bytes.data[0] == 'G')
        return "it seems to speak HTTP or WebSocket, and this port is for plain MQTT";
    return "its first packet is not CONNECT";
}

/* Returns how many bytes it has dealt with. */
static size_t handle_packet(struct client *client, struct slice bytes)
{
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    bool is_new = client->state == CLIENT_NEW;
    size_t limit = client->is_peer ? PEER_PACKET_MAX : BROKER_PACKET_MAX;
    int64_t length =
        mqtt_decode(bytes, client->version, is_new ? CONNECT_PACKET_MAX : limit, &packet, &problem);
    if (is_new && bytes.data[0] != MQTT_CONNECT << 4) {
        client_close(client, MQTT_PROTOCOL_ERROR, describe_stranger(bytes));
        return 0;
    }
    if (is_new && packet.connect.version)
        client->version = packet.connect.version;
    if (length < 0 && problem.reason == MQTT_PACKET_TOO_LARGE)
        problem.words = "the packet is larger than 4 MB, or 256 KB for CONNECT";
    if (length < 0 && (is_new || problem.reason == MQTT_PACKET_TOO_LARGE))
        broker_record_refusal(client, problem.words);
    if (length < 0)
        client_dismiss(client, problem.reason, problem.words);
    if (length <= 0)
        return 0;
    if (!handle(client, &packet)) {
        stall(client);
        return 0;
    }
    client->broker->status.packets_received++;
    return (size_t)length;
}

static size_t handle_packets(struct client *client, struct slice bytes)
{
    size_t used = 0;
    for (size_t length = 1; length > 0; used += length) {
        bool goes_on =
            used < bytes.length && client->state < CLIENT_DRAINING && !client->is_stalled;
        length = goes_on ? handle_packet(client, slice_after(bytes, used)) : 0;
    }
    if (client->state == CLIENT_CONNECTED)
        session_pump(client->session);
    return client->state < CLIENT_DRAINING ? used : bytes.length;
}

static void count_stranger_bytes(struct client *client)
{
    struct broker *broker = client->broker;
    broker->stranger_bytes -= client->stranger_bytes;
    client->stranger_bytes = client->state == CLIENT_NEW ? client->input.length : 0;
    broker->stranger_bytes += client->stranger_bytes;
    if (client->stranger_bytes > SMALL_CONNECT_BYTES && broker->stranger_bytes > STRANGER_BYTES_MAX)
        client_close(client, MQTT_SERVER_BUSY, "too many large CONNECT packets are unfinished");
}

static void take_input(struct client *client)
{
    buffer_consume(&client->input, handle_packets(client, buffer_slice(&client->input)));
}

void client_resume(struct client *client)
{
    client->is_stalled = false;
    client->heard = client->broker->steady;
    client_mark_changed(client);
    take_input(client);
    count_stranger_bytes(client);
}

void client_follow_log(struct client *client)
{
    DELIST(client->broker->expectant, client, expectant);
    output_release(client);
    if (client->is_stalled)
        client_resume(client);
    if (output_awaits_log(client))
        ENLIST(client->broker->expectant, client, expectant);
}

void broker_receive(struct client *client, struct slice bytes)
{
    client->broker->status.bytes_received += bytes.length;
    /* Until it has connected, a trickle of bytes buys no time. */
    if (client->state == CLIENT_CONNECTED)
        client->heard = client->broker->steady;
    if (client->input.length == 0) {
        buffer_append_slice(&client->input, slice_after(bytes, handle_packets(client, bytes)));
    } else {
        buffer_append_slice(&client->input, bytes);
        take_input(client);
    }
    count_stranger_bytes(client);
}
