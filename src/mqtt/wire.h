/* What the decoder and the encoder share: MQTT's data representations (5.0 section 1.5). */
#pragma once

#include "base/text.h"
#include "mqtt/packet.h"

enum {
    LEVEL_BRIDGE = 0x80,

    CONNECT_RESERVED = 0x01,
    CONNECT_CLEAN_START = 0x02,
    CONNECT_WILL = 0x04,
    CONNECT_WILL_QOS_SHIFT = 3,
    CONNECT_WILL_RETAIN = 0x20,
    CONNECT_PASSWORD = 0x40,
    CONNECT_USERNAME = 0x80,

    PUBLISH_RETAIN = 0x01,
    PUBLISH_QOS_SHIFT = 1,
    PUBLISH_DUPLICATE = 0x08,

    FILTER_NO_LOCAL = 0x04,
    FILTER_RETAIN_AS_PUBLISHED = 0x08,
    FILTER_RETAIN_HANDLING_SHIFT = 4,
};

/* The reason that each CONNACK return code of 3.1.1 stands for. */
static const uint8_t wire_return_codes[] = {
    MQTT_SUCCESS,
    MQTT_UNSUPPORTED_VERSION,
    MQTT_CLIENT_ID_NOT_VALID,
    MQTT_SERVER_UNAVAILABLE,
    MQTT_BAD_USER_NAME_OR_PASSWORD,
    MQTT_NOT_AUTHORIZED,
};

static inline const char *wire_protocol_name(enum mqtt_version version)
{
    return version == MQTT_3_1 ? "MQIsdp" : "MQTT";
}

/* The flags in the first byte of every packet but PUBLISH. */
static inline uint8_t wire_fixed_flags(enum mqtt_type type)
{
    return type == MQTT_PUBREL || type == MQTT_SUBSCRIBE || type == MQTT_UNSUBSCRIBE ? 2 : 0;
}

static inline size_t wire_varint_length(uint64_t value)
{
    return 1U + (value >= 1 << 7) + (value >= 1 << 14) + (value >= 1 << 21);
}

/* At most four bytes, and no more than the value needs. */
static inline uint32_t wire_read_varint(struct reader *reader)
{
    size_t before = reader->rest.length;
    uint64_t value = reader_varint(reader);
    if (before - reader->rest.length != wire_varint_length(value))
        reader->failed = true;
    return (uint32_t)value;
}

static inline struct slice wire_read_bytes(struct reader *reader)
{
    return reader_take(reader, reader_big_endian(reader, 2));
}

static inline struct slice wire_read_string(struct reader *reader)
{
    struct slice text = wire_read_bytes(reader);
    if (slice_contains(text, '\0') || !text_is_utf8(text))
        reader->failed = true;
    return text;
}

static inline void wire_write_integer(struct buffer *out, uint32_t value, int width)
{
    for (int shift = (width - 1) * 8; shift >= 0; shift -= 8)
        buffer_append_byte(out, (uint8_t)(value >> shift));
}

static inline void wire_write_bytes(struct buffer *out, struct slice bytes)
{
    wire_write_integer(out, (uint32_t)bytes.length, 2);
    buffer_append_slice(out, bytes);
}
