/* MQTT 5 properties. They are kept as they came, so that they pass through a broker unchanged. */
#pragma once

#include "mqtt/packet.h"

enum mqtt_property_id {
    MQTT_PAYLOAD_FORMAT = 0x01,
    MQTT_MESSAGE_EXPIRY = 0x02,
    MQTT_CONTENT_TYPE = 0x03,
    MQTT_RESPONSE_TOPIC = 0x08,
    MQTT_CORRELATION_DATA = 0x09,
    MQTT_SUBSCRIPTION_ID = 0x0b,
    MQTT_SESSION_EXPIRY = 0x11,
    MQTT_ASSIGNED_CLIENT_ID = 0x12,
    MQTT_SERVER_KEEP_ALIVE = 0x13,
    MQTT_AUTHENTICATION_METHOD = 0x15,
    MQTT_AUTHENTICATION_DATA = 0x16,
    MQTT_REQUEST_PROBLEM_INFORMATION = 0x17,
    MQTT_WILL_DELAY = 0x18,
    MQTT_REQUEST_RESPONSE_INFORMATION = 0x19,
    MQTT_RESPONSE_INFORMATION = 0x1a,
    MQTT_SERVER_REFERENCE = 0x1c,
    MQTT_REASON_STRING = 0x1f,
    MQTT_RECEIVE_MAXIMUM = 0x21,
    MQTT_TOPIC_ALIAS_MAXIMUM = 0x22,
    MQTT_TOPIC_ALIAS = 0x23,
    MQTT_MAXIMUM_QOS = 0x24,
    MQTT_RETAIN_AVAILABLE = 0x25,
    MQTT_USER_PROPERTY = 0x26,
    MQTT_MAXIMUM_PACKET_SIZE = 0x27,
    MQTT_WILDCARDS_AVAILABLE = 0x28,
    MQTT_SUBSCRIPTION_IDS_AVAILABLE = 0x29,
    MQTT_SHARED_SUBSCRIPTIONS_AVAILABLE = 0x2a,
};

struct mqtt_property {
    enum mqtt_property_id id;
    uint32_t number;
    struct slice name; /* of a user property */
    struct slice text;
};

/* Whether each property is well formed, in range, and allowed in `place` as often as it comes. */
bool mqtt_properties_check(struct slice properties, enum mqtt_type place,
                           struct mqtt_problem *problem);

bool mqtt_property_next(struct reader *properties, struct mqtt_property *property);
bool mqtt_property_is_present(struct slice properties, enum mqtt_property_id id);
uint32_t mqtt_property_number(struct slice properties, enum mqtt_property_id id, uint32_t absent);
/* These two have NULL for `data` if it is absent. The second gives the first of that name. */
struct slice mqtt_property_text(struct slice properties, enum mqtt_property_id id);
struct slice mqtt_property_user(struct slice properties, struct slice name);

void mqtt_property_append(struct buffer *out, struct mqtt_property property);
/* Appends all of `properties` but those with this id. */
void mqtt_properties_append_except(struct buffer *out, struct slice properties,
                                   enum mqtt_property_id id);
