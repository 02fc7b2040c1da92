#include "mqtt/property.h"

#include "base/memory.h"
#include "mqtt/topic.h"
#include "mqtt/wire.h"

/* The integers' values are their widths. */
enum representation {
    UNKNOWN = 0,
    BYTE = 1,
    TWO_BYTES = 2,
    FOUR_BYTES = 4,
    VARINT,
    STRING,
    BYTES,
    PAIR,
};

#define IN(type) (1U << MQTT_##type)
#define IN_MESSAGES (IN(PUBLISH) | IN(WILL))
#define IN_HANDSHAKE (IN(CONNECT) | IN(CONNACK))
#define IN_REPLIES                                                                   \
    (IN(CONNACK) | IN(PUBACK) | IN(PUBREC) | IN(PUBREL) | IN(PUBCOMP) | IN(SUBACK) | \
     IN(UNSUBACK) | IN(DISCONNECT) | IN(AUTH))

/* Section 2.2.2.2. Every BYTE is 0 or 1. */
static const struct rule {
    enum representation representation;
    unsigned places;
    uint32_t minimum;
} rules[] = {
    [MQTT_PAYLOAD_FORMAT] = {BYTE, IN_MESSAGES, 0},
    [MQTT_MESSAGE_EXPIRY] = {FOUR_BYTES, IN_MESSAGES, 0},
    [MQTT_CONTENT_TYPE] = {STRING, IN_MESSAGES, 0},
    [MQTT_RESPONSE_TOPIC] = {STRING, IN_MESSAGES, 0},
    [MQTT_CORRELATION_DATA] = {BYTES, IN_MESSAGES, 0},
    [MQTT_SUBSCRIPTION_ID] = {VARINT, IN(PUBLISH) | IN(SUBSCRIBE), 1},
    [MQTT_SESSION_EXPIRY] = {FOUR_BYTES, IN_HANDSHAKE | IN(DISCONNECT), 0},
    [MQTT_ASSIGNED_CLIENT_ID] = {STRING, IN(CONNACK), 0},
    [MQTT_SERVER_KEEP_ALIVE] = {TWO_BYTES, IN(CONNACK), 0},
    [MQTT_AUTHENTICATION_METHOD] = {STRING, IN_HANDSHAKE | IN(AUTH), 0},
    [MQTT_AUTHENTICATION_DATA] = {BYTES, IN_HANDSHAKE | IN(AUTH), 0},
    [MQTT_REQUEST_PROBLEM_INFORMATION] = {BYTE, IN(CONNECT), 0},
    [MQTT_WILL_DELAY] = {FOUR_BYTES, IN(WILL), 0},
    [MQTT_REQUEST_RESPONSE_INFORMATION] = {BYTE, IN(CONNECT), 0},
    [MQTT_RESPONSE_INFORMATION] = {STRING, IN(CONNACK), 0},
    [MQTT_SERVER_REFERENCE] = {STRING, IN(CONNACK) | IN(DISCONNECT), 0},
    [MQTT_REASON_STRING] = {STRING, IN_REPLIES, 0},
    [MQTT_RECEIVE_MAXIMUM] = {TWO_BYTES, IN_HANDSHAKE, 1},
    [MQTT_TOPIC_ALIAS_MAXIMUM] = {TWO_BYTES, IN_HANDSHAKE, 0},
    [MQTT_TOPIC_ALIAS] = {TWO_BYTES, IN(PUBLISH), 0},
    [MQTT_MAXIMUM_QOS] = {BYTE, IN(CONNACK), 0},
    [MQTT_RETAIN_AVAILABLE] = {BYTE, IN(CONNACK), 0},
    [MQTT_USER_PROPERTY] = {PAIR, ~0U, 0},
    [MQTT_MAXIMUM_PACKET_SIZE] = {FOUR_BYTES, IN_HANDSHAKE, 1},
    [MQTT_WILDCARDS_AVAILABLE] = {BYTE, IN(CONNACK), 0},
    [MQTT_SUBSCRIPTION_IDS_AVAILABLE] = {BYTE, IN(CONNACK), 0},
    [MQTT_SHARED_SUBSCRIPTIONS_AVAILABLE] = {BYTE, IN(CONNACK), 0},
};

bool mqtt_property_next(struct reader *properties, struct mqtt_property *property)
{
    if (!reader_has_more(properties))
        return false;
    uint8_t id = reader_byte(properties);
    enum representation representation = id < COUNT_OF(rules) ? rules[id].representation : UNKNOWN;
    *property = (struct mqtt_property){.id = id};
    switch (representation) {
    case UNKNOWN:
        properties->failed = true;
        break;
    case VARINT:
        property->number = wire_read_varint(properties);
        break;
    case PAIR:
        property->name = wire_read_string(properties);
        property->text = wire_read_string(properties);
        break;
    case STRING:
        property->text = wire_read_string(properties);
        break;
    case BYTES:
        property->text = wire_read_bytes(properties);
        break;
    default:
        property->number = reader_big_endian(properties, (int)representation);
    }
    return !properties->failed;
}

static bool in_range(const struct mqtt_property *property)
{
    const struct rule *rule = &rules[property->id];
    if (property->id == MQTT_RESPONSE_TOPIC)
        return !topic_name_problem(property->text);
    return property->number >= rule->minimum &&
           (rule->representation != BYTE || property->number <= 1);
}

static bool may_repeat(enum mqtt_property_id id, enum mqtt_type place)
{
    return id == MQTT_USER_PROPERTY || (id == MQTT_SUBSCRIPTION_ID && place == MQTT_PUBLISH);
}

static bool refuse(struct mqtt_problem *problem, enum mqtt_reason reason, const char *words)
{
    *problem = (struct mqtt_problem){reason, words};
    return false;
}

bool mqtt_properties_check(struct slice properties, enum mqtt_type place,
                           struct mqtt_problem *problem)
{
    struct reader reader = {.rest = properties};
    uint64_t seen = 0;
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);) {
        uint64_t bit = UINT64_C(1) << property.id;
        if (!(rules[property.id].places & 1U << place))
            return refuse(problem, MQTT_MALFORMED_PACKET, "a property belongs to another packet");
        if (seen & bit && !may_repeat(property.id, place))
            return refuse(problem, MQTT_PROTOCOL_ERROR, "a property comes twice");
        if (!in_range(&property))
            return refuse(problem, MQTT_PROTOCOL_ERROR, "a property's value is not allowed");
        seen |= bit;
    }
    return !reader.failed ||
           refuse(problem, MQTT_MALFORMED_PACKET, "a property is unknown or malformed");
}

static bool find(struct slice properties, enum mqtt_property_id id, struct mqtt_property *found)
{
    struct reader reader = {.rest = properties};
    while (mqtt_property_next(&reader, found))
        if (found->id == id)
            return true;
    return false;
}

bool mqtt_property_is_present(struct slice properties, enum mqtt_property_id id)
{
    struct mqtt_property property;
    return find(properties, id, &property);
}

uint32_t mqtt_property_number(struct slice properties, enum mqtt_property_id id, uint32_t absent)
{
    struct mqtt_property property;
    return find(properties, id, &property) ? property.number : absent;
}

struct slice mqtt_property_text(struct slice properties, enum mqtt_property_id id)
{
    struct mqtt_property property;
    return find(properties, id, &property) ? property.text : (struct slice){0};
}

struct slice mqtt_property_user(struct slice properties, struct slice name)
{
    struct reader reader = {.rest = properties};
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);)
        if (property.id == MQTT_USER_PROPERTY && slice_equal(property.name, name))
            return property.text;
    return (struct slice){0};
}

void mqtt_property_append(struct buffer *out, struct mqtt_property property)
{
    enum representation representation = rules[property.id].representation;
    buffer_append_byte(out, property.id);
    if (representation == PAIR)
        wire_write_bytes(out, property.name);
    if (representation > VARINT)
        wire_write_bytes(out, property.text);
    else if (representation == VARINT)
        buffer_append_varint(out, property.number);
    else
        wire_write_integer(out, property.number, (int)representation);
}

void mqtt_properties_append_except(struct buffer *out, struct slice properties,
                                   enum mqtt_property_id id)
{
    struct reader reader = {.rest = properties};
    for (struct mqtt_property property; mqtt_property_next(&reader, &property);)
        if (property.id != id)
            mqtt_property_append(out, property);
}
