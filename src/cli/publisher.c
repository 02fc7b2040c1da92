#include "cli/publisher.h"

#include "base/memory.h"
#include "base/socket.h"
#include "mqtt/packet.h"

#include <errno.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#define PATIENCE_SECONDS 30
#define READ_BYTES (16 * KIB)

static uint16_t id_of(int64_t index)
{
    return (uint16_t)(index % UINT16_MAX + 1);
}

static int take_packet(struct publisher *publisher, const struct mqtt_packet *packet,
                       struct error *err)
{
    if (packet->type == MQTT_CONNACK && packet->reason != MQTT_SUCCESS)
        return error_set(err, ERROR_FORBIDDEN, "the broker refused the connection (reason 0x%02x)",
                         packet->reason);
    if (packet->type == MQTT_SUBACK || packet->type == MQTT_PUBLISH)
        return 0;
    if (packet->type == MQTT_CONNACK)
        publisher->is_connected = true;
    else if (packet->type != MQTT_PUBACK || packet->id != id_of(publisher->acknowledged++))
        return error_set(err, ERROR_IO, "the broker sent something other than the next PUBACK");
    return 0;
}

int publisher_receive(struct publisher *publisher, struct error *err)
{
    struct buffer *input = &publisher->input;
    ssize_t count = TEMP_FAILURE_RETRY(
        recv(publisher->socket, buffer_reserve(input, READ_BYTES), READ_BYTES, 0));
    if (count <= 0)
        return error_set(err, ERROR_IO, "the broker %s",
                         count < 0 && errno == EAGAIN ? "has stopped answering"
                                                      : "closed the connection");
    input->length += (size_t)count;

    struct slice rest = buffer_slice(input);
    struct mqtt_packet packet;
    struct mqtt_problem problem;
    for (int64_t length; (length = mqtt_decode(rest, MQTT_3_1_1, READ_BYTES, &packet, &problem));) {
        if (length < 0)
            return error_set(err, ERROR_IO, "in the broker's reply, %s", problem.words);
        if (take_packet(publisher, &packet, err) < 0)
            return -1;
        rest = slice_after(rest, (size_t)length);
    }
    buffer_consume(input, input->length - rest.length);
    return 0;
}

bool publisher_has_input(const struct publisher *publisher)
{
    return poll(&(struct pollfd){.fd = publisher->socket, .events = POLLIN}, 1, 0) > 0;
}

int publisher_send(struct publisher *publisher, struct error *err)
{
    if (!socket_send_all(publisher->socket, buffer_slice(&publisher->output)))
        return error_system(err, errno, "cannot send to the broker");
    publisher->output.length = 0;
    return 0;
}

void publisher_add(struct publisher *publisher, struct slice topic, struct slice payload)
{
    struct mqtt_packet packet = {
        .type = MQTT_PUBLISH,
        .id = id_of(publisher->published++),
        .message = {.topic = topic, .payload = payload, .qos = 1},
    };
    mqtt_encode(&publisher->output, MQTT_3_1_1, &packet);
}

void publisher_subscribe(struct publisher *publisher, const char *filter)
{
    struct buffer filters = {0};
    mqtt_encode_filter(&filters, MQTT_SUBSCRIBE, &(struct mqtt_filter){.filter = slice_of(filter)});
    struct mqtt_packet packet = {
        .type = MQTT_SUBSCRIBE, .id = UINT16_MAX, .filters = buffer_slice(&filters)};
    mqtt_encode(&publisher->output, MQTT_3_1_1, &packet);
    buffer_free(&filters);
}

int publisher_connect(struct publisher *publisher, const struct publisher_login *login,
                      const char *client_id, struct error *err)
{
    *publisher = (struct publisher){.socket = socket_connect_loopback(login->address, err)};
    if (publisher->socket < 0)
        return -1;
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(publisher->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(publisher->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

    struct mqtt_packet packet = {
        .type = MQTT_CONNECT, .connect = {.clean_start = true, .client_id = slice_of(client_id)}};
    if (login->username)
        packet.connect.username = slice_of(login->username);
    if (login->username && login->password)
        packet.connect.password = slice_of(login->password);
    mqtt_encode(&publisher->output, MQTT_3_1_1, &packet);
    int result = publisher_send(publisher, err);
    while (result == 0 && !publisher->is_connected)
        result = publisher_receive(publisher, err);
    return result;
}

void publisher_close(struct publisher *publisher)
{
    if (publisher->socket >= 0) {
        mqtt_encode(&publisher->output, MQTT_3_1_1, &(struct mqtt_packet){.type = MQTT_DISCONNECT});
        send(publisher->socket, publisher->output.data, publisher->output.length,
             MSG_NOSIGNAL | MSG_DONTWAIT);
        close(publisher->socket);
    }
    buffer_free(&publisher->input);
    buffer_free(&publisher->output);
}
