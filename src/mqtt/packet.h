/* The packets of MQTT 3.1, 3.1.1 and 5.0, in both directions. No I/O and no allocation: a decoded
 * packet points into the caller's bytes. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

enum mqtt_version {
    MQTT_3_1 = 3,
    MQTT_3_1_1 = 4,
    MQTT_5 = 5,
};

enum mqtt_type {
    MQTT_WILL, /* no packet: the place of a will's properties */
    MQTT_CONNECT,
    MQTT_CONNACK,
    MQTT_PUBLISH,
    MQTT_PUBACK,
    MQTT_PUBREC,
    MQTT_PUBREL,
    MQTT_PUBCOMP,
    MQTT_SUBSCRIBE,
    MQTT_SUBACK,
    MQTT_UNSUBSCRIBE,
    MQTT_UNSUBACK,
    MQTT_PINGREQ,
    MQTT_PINGRESP,
    MQTT_DISCONNECT,
    MQTT_AUTH,
};

/* The reason codes of MQTT 5. The codec translates them for 3.1.1. */
enum mqtt_reason {
    MQTT_SUCCESS = 0x00,
    MQTT_DISCONNECT_WITH_WILL = 0x04,
    MQTT_NO_SUBSCRIPTION_EXISTED = 0x11,
    MQTT_UNSPECIFIED_ERROR = 0x80, /* this and all above are failures */
    MQTT_MALFORMED_PACKET = 0x81,
    MQTT_PROTOCOL_ERROR = 0x82,
    MQTT_UNSUPPORTED_VERSION = 0x84,
    MQTT_CLIENT_ID_NOT_VALID = 0x85,
    MQTT_BAD_USER_NAME_OR_PASSWORD = 0x86,
    MQTT_NOT_AUTHORIZED = 0x87,
    MQTT_SERVER_UNAVAILABLE = 0x88,
    MQTT_SERVER_BUSY = 0x89,
    MQTT_SERVER_SHUTTING_DOWN = 0x8b,
    MQTT_BAD_AUTHENTICATION_METHOD = 0x8c,
    MQTT_KEEP_ALIVE_TIMEOUT = 0x8d,
    MQTT_SESSION_TAKEN_OVER = 0x8e,
    MQTT_TOPIC_FILTER_INVALID = 0x8f,
    MQTT_TOPIC_NAME_INVALID = 0x90,
    MQTT_PACKET_ID_NOT_FOUND = 0x92,
    MQTT_RECEIVE_MAXIMUM_EXCEEDED = 0x93,
    MQTT_TOPIC_ALIAS_INVALID = 0x94,
    MQTT_PACKET_TOO_LARGE = 0x95,
    MQTT_QUOTA_EXCEEDED = 0x97,
    MQTT_PAYLOAD_FORMAT_INVALID = 0x99,
};

struct mqtt_message {
    struct slice topic; /* UTF-8, but not yet checked to be a valid name */
    struct slice payload;
    struct slice properties;
    uint8_t qos;
    bool retain;
};

struct mqtt_connect {
    enum mqtt_version version;
    bool is_bridge; /* Mosquitto's mark on the version, which no specification has */
    bool clean_start;
    bool has_will;
    uint16_t keep_alive; /* seconds */
    struct slice client_id;
    struct slice username, password; /* `data` is NULL where one is absent */
    struct mqtt_message will;
};

struct mqtt_packet {
    enum mqtt_type type;
    uint16_t id;
    uint8_t reason;
    bool duplicate;          /* PUBLISH */
    bool session_present;    /* CONNACK */
    struct slice properties; /* see mqtt/property.h; a PUBLISH's are in its message */
    union {
        struct mqtt_connect connect;
        struct mqtt_message message;
        struct slice filters; /* SUBSCRIBE and UNSUBSCRIBE: see mqtt_next_filter */
        struct slice reasons; /* SUBACK and UNSUBACK: a byte for each filter */
    };
};

/* Whether a subscription is sent the retained messages. */
enum mqtt_retain_handling {
    MQTT_RETAINED_ALWAYS,
    MQTT_RETAINED_IF_NEW,
    MQTT_RETAINED_NEVER,
};

struct mqtt_filter {
    struct slice filter;
    uint8_t qos;
    bool no_local;
    bool retain_as_published;
    enum mqtt_retain_handling retain_handling;
};

struct mqtt_problem {
    enum mqtt_reason reason;
    const char *words;
};

/* Decodes the packet that starts `input`. Returns its length, 0 if more bytes are needed, or -1
 * with *problem set. A packet longer than `limit` is refused as soon as its header is there.
 * A CONNECT is read by the version that it names, which is set even on failure, once known. */
int64_t mqtt_decode(struct slice input, enum mqtt_version version, size_t limit,
                    struct mqtt_packet *packet, struct mqtt_problem *problem);

/* Steps through the `filters` of a decoded packet of the given type. */
bool mqtt_next_filter(struct reader *filters, enum mqtt_type type, struct mqtt_filter *filter);

/* Appends a packet. What `version` has no place for is left out. */
void mqtt_encode(struct buffer *out, enum mqtt_version version, const struct mqtt_packet *packet);
/* The length of the PUBLISH that would carry `message`. */
size_t mqtt_publish_length(enum mqtt_version version, const struct mqtt_message *message);
/* Appends to what will be the `filters` of a packet of the given type. */
void mqtt_encode_filter(struct buffer *filters, enum mqtt_type type,
                        const struct mqtt_filter *filter);
