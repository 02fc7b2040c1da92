#include "base/memory.h"
#include "mqtt/packet.h"
#include "mqtt/property.h"
#include "mqtt/wire.h"

/* Decoding runs on past a fault, over zeroes; the first fault is the one reported. */
struct decoder {
    struct reader body;
    enum mqtt_version version;
    struct mqtt_problem *problem;
};

static void require(struct decoder *decoder, bool holds, enum mqtt_reason reason, const char *words)
{
    if (holds || decoder->body.failed)
        return;
    *decoder->problem = (struct mqtt_problem){reason, words};
    decoder->body.failed = true;
}

static struct slice read_properties(struct decoder *decoder, enum mqtt_type place)
{
    if (decoder->version != MQTT_5)
        return (struct slice){0};
    struct slice properties = reader_take(&decoder->body, wire_read_varint(&decoder->body));
    if (properties.length > 0 && !mqtt_properties_check(properties, place, decoder->problem))
        decoder->body.failed = true;
    return properties;
}

static uint16_t read_id(struct decoder *decoder)
{
    uint16_t id = (uint16_t)reader_big_endian(&decoder->body, 2);
    require(decoder, id != 0, MQTT_PROTOCOL_ERROR, "the packet identifier is 0");
    return id;
}

static struct slice read_rest(struct decoder *decoder)
{
    return reader_take(&decoder->body, decoder->body.rest.length);
}

static void read_version(struct decoder *decoder, struct mqtt_connect *connect)
{
    struct slice name = wire_read_string(&decoder->body);
    uint8_t level = reader_byte(&decoder->body);
    require(decoder, slice_is(name, "MQTT") || slice_is(name, "MQIsdp"), MQTT_MALFORMED_PACKET,
            "the protocol is not MQTT");
    connect->is_bridge = level & LEVEL_BRIDGE;
    level &= ~LEVEL_BRIDGE;
    bool is_known = level >= MQTT_3_1 && level <= MQTT_5;
    require(decoder, is_known && slice_is(name, wire_protocol_name(level)),
            MQTT_UNSUPPORTED_VERSION, "the protocol version is not 3.1, 3.1.1 or 5");
    connect->version = decoder->version = is_known ? level : MQTT_3_1_1;
}

static uint8_t read_connect_flags(struct decoder *decoder, struct mqtt_connect *connect)
{
    uint8_t flags = reader_byte(&decoder->body);
    connect->clean_start = flags & CONNECT_CLEAN_START;
    connect->has_will = flags & CONNECT_WILL;
    connect->will.qos = flags >> CONNECT_WILL_QOS_SHIFT & 3;
    connect->will.retain = flags & CONNECT_WILL_RETAIN;
    bool will_fits =
        connect->has_will ? connect->will.qos < 3 : !connect->will.qos && !connect->will.retain;
    bool password_fits =
        decoder->version == MQTT_5 || flags & CONNECT_USERNAME || !(flags & CONNECT_PASSWORD);
    require(decoder, !(flags & CONNECT_RESERVED) && will_fits && password_fits,
            MQTT_MALFORMED_PACKET, "the connect flags contradict each other");
    return flags;
}

static void decode_connect(struct decoder *decoder, struct mqtt_packet *packet)
{
    struct reader *body = &decoder->body;
    struct mqtt_connect *connect = &packet->connect;
    read_version(decoder, connect);
    uint8_t flags = read_connect_flags(decoder, connect);
    connect->keep_alive = (uint16_t)reader_big_endian(body, 2);
    packet->properties = read_properties(decoder, MQTT_CONNECT);
    connect->client_id = wire_read_string(body);
    if (connect->has_will) {
        connect->will.properties = read_properties(decoder, MQTT_WILL);
        connect->will.topic = wire_read_string(body);
        connect->will.payload = wire_read_bytes(body);
    }
    if (flags & CONNECT_USERNAME)
        connect->username = wire_read_string(body);
    if (flags & CONNECT_PASSWORD)
        connect->password = wire_read_bytes(body);
}

static void decode_connack(struct decoder *decoder, struct mqtt_packet *packet)
{
    uint8_t flags = reader_byte(&decoder->body);
    require(decoder, flags <= 1, MQTT_MALFORMED_PACKET, "a reserved flag is set");
    packet->session_present = flags;
    packet->reason = reader_byte(&decoder->body);
    if (decoder->version != MQTT_5)
        packet->reason = packet->reason < COUNT_OF(wire_return_codes)
                             ? wire_return_codes[packet->reason]
                             : MQTT_UNSPECIFIED_ERROR;
    packet->properties = read_properties(decoder, MQTT_CONNACK);
}

static void decode_publish(struct decoder *decoder, uint8_t flags, struct mqtt_packet *packet)
{
    struct mqtt_message *message = &packet->message;
    message->retain = flags & PUBLISH_RETAIN;
    message->qos = flags >> PUBLISH_QOS_SHIFT & 3;
    packet->duplicate = flags & PUBLISH_DUPLICATE;
    require(decoder, message->qos < 3 && (message->qos > 0 || !packet->duplicate),
            MQTT_MALFORMED_PACKET, "the QoS is 3, or 0 with the DUP flag");
    message->topic = wire_read_string(&decoder->body);
    if (message->qos > 0)
        packet->id = read_id(decoder);
    message->properties = read_properties(decoder, MQTT_PUBLISH);
    message->payload = read_rest(decoder);
}

/* Either may be left off the end of a packet. */
static void decode_reason_and_properties(struct decoder *decoder, struct mqtt_packet *packet)
{
    if (decoder->version == MQTT_5 && reader_has_more(&decoder->body))
        packet->reason = reader_byte(&decoder->body);
    if (reader_has_more(&decoder->body))
        packet->properties = read_properties(decoder, packet->type);
}

static void check_filter_options(struct decoder *decoder)
{
    uint8_t options = reader_byte(&decoder->body);
    uint8_t reserved = decoder->version == MQTT_5 ? 0xc0 : 0xfc;
    require(decoder, !(options & reserved), MQTT_MALFORMED_PACKET, "a reserved option is set");
    require(decoder, (options & 3) < 3 && options >> FILTER_RETAIN_HANDLING_SHIFT < 3,
            MQTT_PROTOCOL_ERROR, "a subscription's QoS or retain handling is 3");
}

static void decode_list(struct decoder *decoder, struct mqtt_packet *packet)
{
    packet->id = read_id(decoder);
    packet->properties = read_properties(decoder, packet->type);
    if (packet->type == MQTT_SUBACK || packet->type == MQTT_UNSUBACK) {
        packet->reasons = read_rest(decoder);
        return;
    }
    packet->filters = decoder->body.rest;
    require(decoder, packet->filters.length > 0, MQTT_PROTOCOL_ERROR, "there is no topic filter");
    while (reader_has_more(&decoder->body)) {
        wire_read_string(&decoder->body);
        if (packet->type == MQTT_SUBSCRIBE)
            check_filter_options(decoder);
    }
}

static void decode_body(struct decoder *decoder, uint8_t flags, struct mqtt_packet *packet)
{
    switch (packet->type) {
    case MQTT_CONNECT:
        decode_connect(decoder, packet);
        break;
    case MQTT_CONNACK:
        decode_connack(decoder, packet);
        break;
    case MQTT_PUBLISH:
        decode_publish(decoder, flags, packet);
        break;
    case MQTT_PUBACK:
    case MQTT_PUBREC:
    case MQTT_PUBREL:
    case MQTT_PUBCOMP:
        packet->id = read_id(decoder);
        decode_reason_and_properties(decoder, packet);
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_SUBACK:
    case MQTT_UNSUBSCRIBE:
    case MQTT_UNSUBACK:
        decode_list(decoder, packet);
        break;
    case MQTT_DISCONNECT:
    case MQTT_AUTH:
        decode_reason_and_properties(decoder, packet);
        break;
    default:
        break;
    }
    require(decoder, decoder->body.rest.length == 0, MQTT_MALFORMED_PACKET,
            "bytes follow the packet's last field");
}

static int refuse(struct mqtt_problem *problem, enum mqtt_reason reason, const char *words)
{
    *problem = (struct mqtt_problem){reason, words};
    return -1;
}

/* Returns the fixed header's length, 0 if it is incomplete, or -1. */
static int decode_fixed_header(struct slice input, size_t *body_length,
                               struct mqtt_problem *problem)
{
    *body_length = 0;
    for (size_t i = 1; i <= 4; i++) {
        if (i >= input.length)
            return 0;
        uint8_t byte = (uint8_t)input.data[i];
        *body_length |= (size_t)(byte & 0x7f) << 7 * (i - 1);
        if (byte < 0x80)
            return (int)i + 1;
    }
    return refuse(problem, MQTT_MALFORMED_PACKET, "the remaining length has more than four bytes");
}

int64_t mqtt_decode(struct slice input, enum mqtt_version version, size_t limit,
                    struct mqtt_packet *packet, struct mqtt_problem *problem)
{
    if (input.length == 0)
        return 0;
    uint8_t flags = input.data[0] & 0x0f;
    memset(packet, 0, sizeof *packet);
    packet->type = (uint8_t)input.data[0] >> 4;
    if (packet->type == MQTT_WILL || (packet->type == MQTT_AUTH && version != MQTT_5))
        return refuse(problem, MQTT_MALFORMED_PACKET, "the packet type is reserved");
    /* MQTT 3.1 marks any packet that is sent again, and not only a PUBLISH. */
    if (version == MQTT_3_1 && wire_fixed_flags(packet->type))
        flags &= ~PUBLISH_DUPLICATE;
    if (packet->type != MQTT_PUBLISH && flags != wire_fixed_flags(packet->type))
        return refuse(problem, MQTT_MALFORMED_PACKET, "the fixed header's flags are wrong");

    size_t body_length = 0;
    int header_length = decode_fixed_header(input, &body_length, problem);
    if (header_length <= 0)
        return header_length;
    size_t length = (size_t)header_length + body_length;
    if (length > limit)
        return refuse(problem, MQTT_PACKET_TOO_LARGE, "the packet is larger than the limit");
    if (length > input.length)
        return 0;

    *problem = (struct mqtt_problem){MQTT_MALFORMED_PACKET, "a field is cut short or not UTF-8"};
    struct decoder decoder = {
        {.rest = {input.data + header_length, body_length}}, version, problem};
    decode_body(&decoder, flags, packet);
    return decoder.body.failed ? -1 : (int64_t)length;
}

bool mqtt_next_filter(struct reader *filters, enum mqtt_type type, struct mqtt_filter *filter)
{
    if (!reader_has_more(filters))
        return false;
    struct slice text = wire_read_bytes(filters);
    uint8_t options = type == MQTT_SUBSCRIBE ? reader_byte(filters) : 0;
    *filter = (struct mqtt_filter){
        .filter = text,
        .qos = options & 3,
        .no_local = options & FILTER_NO_LOCAL,
        .retain_as_published = options & FILTER_RETAIN_AS_PUBLISHED,
        .retain_handling = options >> FILTER_RETAIN_HANDLING_SHIFT,
    };
    return true;
}
