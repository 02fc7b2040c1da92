#include "base/memory.h"
#include "mqtt/packet.h"
#include "mqtt/wire.h"

static void write_properties(struct buffer *out, enum mqtt_version version, struct slice properties)
{
    if (version == MQTT_5)
        buffer_append_sized(out, properties);
}

static size_t publish_body_length(enum mqtt_version version, const struct mqtt_message *message)
{
    size_t length = 2 + message->topic.length + (message->qos ? 2 : 0) + message->payload.length;
    if (version == MQTT_5)
        length += wire_varint_length(message->properties.length) + message->properties.length;
    return length;
}

size_t mqtt_publish_length(enum mqtt_version version, const struct mqtt_message *message)
{
    size_t body = publish_body_length(version, message);
    return 1 + wire_varint_length(body) + body;
}

static void encode_publish(struct buffer *out, enum mqtt_version version,
                           const struct mqtt_packet *packet)
{
    const struct mqtt_message *message = &packet->message;
    buffer_append_byte(out, MQTT_PUBLISH << 4 | message->qos << PUBLISH_QOS_SHIFT |
                                (packet->duplicate ? PUBLISH_DUPLICATE : 0) |
                                (message->retain ? PUBLISH_RETAIN : 0));
    buffer_append_varint(out, publish_body_length(version, message));
    wire_write_bytes(out, message->topic);
    if (message->qos > 0)
        wire_write_integer(out, packet->id, 2);
    write_properties(out, version, message->properties);
    buffer_append_slice(out, message->payload);
}

static uint8_t connect_flags(const struct mqtt_connect *connect)
{
    unsigned flags = connect->clean_start ? CONNECT_CLEAN_START : 0;
    if (connect->has_will)
        flags |= CONNECT_WILL | connect->will.qos << CONNECT_WILL_QOS_SHIFT |
                 (connect->will.retain ? CONNECT_WILL_RETAIN : 0);
    return (uint8_t)(flags | (connect->username.data ? CONNECT_USERNAME : 0) |
                     (connect->password.data ? CONNECT_PASSWORD : 0));
}

static void write_connect(struct buffer *out, enum mqtt_version version,
                          const struct mqtt_packet *packet)
{
    const struct mqtt_connect *connect = &packet->connect;
    wire_write_bytes(out, slice_of(wire_protocol_name(version)));
    buffer_append_byte(out, version | (connect->is_bridge ? LEVEL_BRIDGE : 0));
    buffer_append_byte(out, connect_flags(connect));
    wire_write_integer(out, connect->keep_alive, 2);
    write_properties(out, version, packet->properties);
    wire_write_bytes(out, connect->client_id);
    if (connect->has_will) {
        write_properties(out, version, connect->will.properties);
        wire_write_bytes(out, connect->will.topic);
        wire_write_bytes(out, connect->will.payload);
    }
    if (connect->username.data)
        wire_write_bytes(out, connect->username);
    if (connect->password.data)
        wire_write_bytes(out, connect->password);
}

static uint8_t return_code(uint8_t reason)
{
    enum {
        SERVER_UNAVAILABLE = 3
    };
    const uint8_t *found = memchr(wire_return_codes, reason, sizeof wire_return_codes);
    return found ? (uint8_t)(found - wire_return_codes) : SERVER_UNAVAILABLE;
}

static void write_reason_and_properties(struct buffer *out, enum mqtt_version version,
                                        const struct mqtt_packet *packet)
{
    if (version != MQTT_5 || (packet->reason == MQTT_SUCCESS && packet->properties.length == 0))
        return;
    buffer_append_byte(out, packet->reason);
    write_properties(out, version, packet->properties);
}

static void write_list(struct buffer *out, enum mqtt_version version,
                       const struct mqtt_packet *packet)
{
    wire_write_integer(out, packet->id, 2);
    write_properties(out, version, packet->properties);
    if (packet->type == MQTT_SUBSCRIBE || packet->type == MQTT_UNSUBSCRIBE)
        buffer_append_slice(out, packet->filters);
    else if (version == MQTT_5)
        buffer_append_slice(out, packet->reasons);
    else if (packet->type == MQTT_SUBACK)
        for (size_t i = 0; i < packet->reasons.length; i++)
            buffer_append_byte(out, MIN((uint8_t)packet->reasons.data[i], MQTT_UNSPECIFIED_ERROR));
}

static void write_body(struct buffer *out, enum mqtt_version version,
                       const struct mqtt_packet *packet)
{
    switch (packet->type) {
    case MQTT_CONNECT:
        write_connect(out, version, packet);
        break;
    case MQTT_CONNACK:
        buffer_append_byte(out, packet->session_present && version != MQTT_3_1);
        buffer_append_byte(out, version == MQTT_5 ? packet->reason : return_code(packet->reason));
        write_properties(out, version, packet->properties);
        break;
    case MQTT_PUBACK:
    case MQTT_PUBREC:
    case MQTT_PUBREL:
    case MQTT_PUBCOMP:
        wire_write_integer(out, packet->id, 2);
        write_reason_and_properties(out, version, packet);
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_SUBACK:
    case MQTT_UNSUBSCRIBE:
    case MQTT_UNSUBACK:
        write_list(out, version, packet);
        break;
    case MQTT_DISCONNECT:
    case MQTT_AUTH:
        write_reason_and_properties(out, version, packet);
        break;
    default:
        break;
    }
}

/* Puts the length of all that follows `at` into the one byte left there, widening it if need be. */
static void fill_in_length(struct buffer *out, size_t at)
{
    size_t length = out->length - at - 1;
    size_t width = wire_varint_length(length);
    if (width > 1) {
        buffer_reserve(out, width - 1);
        memmove(out->data + at + width, out->data + at + 1, length);
        out->length += width - 1;
    }
    for (size_t i = 0; i < width; i++, length >>= 7)
        out->data[at + i] = (char)((length & 0x7f) | (i + 1 < width ? 0x80 : 0));
}

void mqtt_encode(struct buffer *out, enum mqtt_version version, const struct mqtt_packet *packet)
{
    if (packet->type == MQTT_PUBLISH) {
        encode_publish(out, version, packet);
        return;
    }
    buffer_append_byte(out, packet->type << 4 | wire_fixed_flags(packet->type));
    size_t length_at = out->length;
    buffer_append_byte(out, 0);
    write_body(out, version, packet);
    fill_in_length(out, length_at);
}

void mqtt_encode_filter(struct buffer *filters, enum mqtt_type type,
                        const struct mqtt_filter *filter)
{
    wire_write_bytes(filters, filter->filter);
    if (type == MQTT_SUBSCRIBE)
        buffer_append_byte(filters,
                           filter->qos | (filter->no_local ? FILTER_NO_LOCAL : 0) |
                               (filter->retain_as_published ? FILTER_RETAIN_AS_PUBLISHED : 0) |
                               filter->retain_handling << FILTER_RETAIN_HANDLING_SHIFT);
}
