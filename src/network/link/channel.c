#include "network/link/channel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/socket.h"
#include "broker/peer/peer.h"
#include "mqtt/property.h"
#include "mqtt/wire.h"

#include <unistd.h>

#define READ_BYTES (256 * KIB)
/* Past this, a buffer that one large message has grown is given back. */
#define IDLE_BYTES_MAX (2 * MIB)
/* The start of a CONNACK that has no properties, and so is not of MQTT 5. */
#define OLD_CONNACK "\x20\x02"

struct channel *channel_new(const char *name, struct line *line, int socket)
{
    struct channel *channel = memory_new(1, sizeof *channel);
    *channel = (struct channel){name, line, line ? line_socket(line) : socket, .version = MQTT_5};
    channel->heard = channel->pinged = clock_steady();
    return channel;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    channel_add(channel, (struct mqtt_packet){.type = MQTT_DISCONNECT});
    channel_flush(channel);
    if (channel->line)
        line_close(channel->line);
    else
        close(channel->socket);
    buffer_free(&channel->input);
    buffer_free(&channel->output);
    buffer_free(&channel->sending);
    free(channel);
}

void channel_add(struct channel *channel, struct mqtt_packet packet)
{
    mqtt_encode(&channel->output, channel->version, &packet);
}

size_t channel_backlog(const struct channel *channel)
{
    return channel->output.length + channel->sending.length - channel->sent;
}

static void shrink_if_idle(struct buffer *buffer)
{
    if (buffer->length == 0 && buffer->capacity > IDLE_BYTES_MAX)
        buffer_free(buffer);
}

/* A broken connection swallows them all, so that what came before the break is still read. */
static size_t send_some(const struct channel *channel, struct slice bytes)
{
    if (!channel->line)
        return socket_send_some(channel->socket, bytes);
    ssize_t count = line_send(channel->line, bytes);
    return count < 0 ? bytes.length : (size_t)count;
}

void channel_flush(struct channel *channel)
{
    int64_t now = clock_steady();
    if (channel->ping_interval > 0 && now - channel->pinged >= channel->ping_interval) {
        channel_add(channel, (struct mqtt_packet){.type = MQTT_PINGREQ});
        channel->pinged = now;
    }
    while (channel_backlog(channel) > 0) {
        if (channel->sent == channel->sending.length) {
            struct buffer spent = channel->sending;
            channel->sending = channel->output;
            channel->output = spent;
            channel->output.length = channel->sent = 0;
            shrink_if_idle(&channel->output);
        }
        size_t count =
            send_some(channel, slice_after(buffer_slice(&channel->sending), channel->sent));
        /* Only the other end can have made room, and a ping may be stuck behind a long message. */
        if (count > 0 && channel->is_blocked)
            channel->heard = now;
        channel->is_blocked = count == 0;
        if (channel->is_blocked)
            return;
        channel->sent += count;
    }
}

static ssize_t receive_some(struct channel *channel)
{
    struct buffer *input = &channel->input;
    if (channel->line)
        return line_receive(channel->line, input);
    ssize_t count = recv(channel->socket, buffer_reserve(input, READ_BYTES), READ_BYTES, 0);
    if (count <= 0)
        return socket_would_block(count) ? 0 : -1;
    input->length += (size_t)count;
    return count;
}

void channel_fill(struct channel *channel)
{
    if (channel->taken > 0)
        buffer_consume(&channel->input, channel->taken);
    channel->taken = 0;
    shrink_if_idle(&channel->input);
    size_t before = channel->input.length;
    ssize_t count = 1;
    while (count > 0 && channel->input.length - before < READ_BYTES)
        count = receive_some(channel);
    channel->may_have_input = count > 0;
    channel->is_over = count < 0;
    if (channel->input.length > before)
        channel->heard = clock_steady();
}

/* A broker passes on what its clients send, and unanswered would send it on every connection. */
static enum channel_finding pass_over(struct channel *channel, struct slice bytes,
                                      struct mqtt_packet *packet)
{
    struct reader header = {.rest = bytes};
    uint8_t first = reader_byte(&header);
    size_t length = wire_read_varint(&header);
    *packet = (struct mqtt_packet){MQTT_PUBLISH, .message.qos = first >> PUBLISH_QOS_SHIFT & 3};
    if (header.failed || first >> 4 != MQTT_PUBLISH || packet->message.qos > 1)
        return CHANNEL_FAILED;
    struct reader body = {.rest = {header.rest.data, MIN(header.rest.length, length)}};
    packet->message.topic = wire_read_bytes(&body);
    if (packet->message.qos > 0)
        packet->id = (uint16_t)reader_big_endian(&body, 2);
    if (body.failed)
        return header.rest.length < length ? CHANNEL_EMPTY : CHANNEL_FAILED;
    channel->to_skip = bytes.length - header.rest.length + length;
    return CHANNEL_UNREADABLE;
}

static enum channel_finding decode(struct channel *channel, struct mqtt_packet *packet,
                                   struct error *err)
{
    size_t skipped = MIN(channel->to_skip, channel->input.length - channel->taken);
    channel->to_skip -= skipped;
    channel->taken += skipped;
    struct slice bytes = slice_after(buffer_slice(&channel->input), channel->taken);
    enum mqtt_version version =
        slice_starts_with(bytes, SLICE(OLD_CONNACK)) ? MQTT_3_1_1 : channel->version;
    struct mqtt_problem problem;
    int64_t length = mqtt_decode(bytes, version, PEER_PACKET_MAX, packet, &problem);
    if (length >= 0) {
        channel->taken += (size_t)length;
        return length > 0 ? CHANNEL_PACKET : CHANNEL_EMPTY;
    }
    enum channel_finding finding = pass_over(channel, bytes, packet);
    error_format(err, ERROR_INVALID, "%s",
                 problem.reason == MQTT_PACKET_TOO_LARGE ? CHANNEL_TOO_LARGE : problem.words);
    if (finding == CHANNEL_FAILED)
        error_format_prefix(err, "what %s sent is not MQTT", channel->name);
    return finding;
}

enum channel_finding channel_take(struct channel *channel, struct mqtt_packet *packet,
                                  struct error *err)
{
    enum channel_finding finding = decode(channel, packet, err);
    if (finding == CHANNEL_PACKET && packet->type == MQTT_DISCONNECT)
        return channel_explain(channel, "closed the connection", packet->reason, packet->properties,
                               err);
    if (finding == CHANNEL_EMPTY && channel->is_over)
        return error_set(err, ERROR_IO, "%s closed the connection", channel->name);
    return finding;
}

struct pollfd channel_watch(const struct channel *channel, bool wants_input, bool *is_ready)
{
    short events =
        (short)((wants_input ? POLLIN : 0) | (channel_backlog(channel) > 0 ? POLLOUT : 0));
    *is_ready |= wants_input && channel->may_have_input;
    /* A hang-up is reported even if nothing is asked for. */
    return (struct pollfd){events ? channel->socket : -1, .events = events};
}

int channel_await(struct channel *channel, int interrupter, int64_t deadline,
                  struct mqtt_packet *connack, struct error *err)
{
    for (;;) {
        channel_flush(channel);
        channel_fill(channel);
        enum channel_finding finding = channel_take(channel, connack, err);
        if (finding == CHANNEL_FAILED)
            return -1;
        if (finding != CHANNEL_EMPTY)
            return connack->type == MQTT_CONNACK
                       ? 0
                       : error_set(err, ERROR_INVALID, "%s did not answer as an MQTT broker does",
                                   channel->name);
        bool is_ready = false;
        struct pollfd watches[] = {channel_watch(channel, true, &is_ready),
                                   {interrupter, .events = POLLIN}};
        int64_t left = deadline - clock_steady();
        if (left > 0)
            poll(watches, COUNT_OF(watches), is_ready ? 0 : (int)(left / MILLISECOND) + 1);
        if (left <= 0 || watches[1].revents)
            return error_set(err, ERROR_BUSY, "%s did not answer in time", channel->name);
    }
}

void channel_keep_alive(struct channel *channel, const struct mqtt_packet *connack,
                        uint16_t seconds)
{
    uint32_t imposed = mqtt_property_number(connack->properties, MQTT_SERVER_KEEP_ALIVE, 0);
    bool is_sooner = imposed > 0 && (seconds == 0 || imposed < seconds);
    channel->ping_interval = (is_sooner ? imposed : seconds) * SECOND / 2;
}

struct slice channel_words(uint8_t reason, struct slice properties)
{
    static const struct mqtt_problem known[] = {
        {MQTT_UNSUPPORTED_VERSION, "it does not speak that version of MQTT"},
        {MQTT_CLIENT_ID_NOT_VALID, "it does not take the link's \"client_id\""},
        {MQTT_BAD_USER_NAME_OR_PASSWORD, "the user name or the password is wrong"},
        {MQTT_NOT_AUTHORIZED, "not authorised"},
        {MQTT_SERVER_UNAVAILABLE, "it is unavailable"},
        {MQTT_SERVER_BUSY, "it is busy"},
        {MQTT_SERVER_SHUTTING_DOWN, "it is stopping"},
        {MQTT_KEEP_ALIVE_TIMEOUT, "it heard nothing for too long"},
        {MQTT_SESSION_TAKEN_OVER, "another client has the link's \"client_id\""},
        {MQTT_TOPIC_FILTER_INVALID, "it does not take that filter"},
        {MQTT_TOPIC_NAME_INVALID, "it does not take that topic"},
        {MQTT_PACKET_TOO_LARGE, "it is too large"},
        {MQTT_QUOTA_EXCEEDED, "a quota is used up"},
    };
    struct slice given = mqtt_property_text(properties, MQTT_REASON_STRING);
    if (given.length > 0)
        return text_shorten(given, 300);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].reason == reason)
            return slice_of(known[i].words);
    return SLICE("it gave no cause");
}

int channel_explain(const struct channel *channel, const char *deed, uint8_t reason,
                    struct slice properties, struct error *err)
{
    struct slice words = channel_words(reason, properties);
    enum error_code code = ERROR_CONFLICT;
    if (reason == MQTT_UNSUPPORTED_VERSION)
        code = ERROR_UNSUPPORTED;
    else if (reason == MQTT_SERVER_SHUTTING_DOWN)
        code = ERROR_IO;
    return error_set(err, code, "%s %s: %.*s (0x%02x)", channel->name, deed, SLICE_ARGS(words),
                     reason);
}
