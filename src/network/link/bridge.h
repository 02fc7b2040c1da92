/* What stands in for marks where the far end is another kind of broker. No I/O. */
#pragma once

#include "base/map.h"
#include "broker/peer/mark.h"
#include "mqtt/packet.h"
#include "network/link/handshake.h"

#define BRIDGE_SEAL_PROPERTY "weir-origin"
/* Of the messages whose echo is awaited, and of the topics that have been greeted. */
#define BRIDGE_MEMORY_MAX 65536

/* It outlasts a connection. Zero it to begin. */
struct bridge {
    struct far_terms terms;
    struct map
        greeted; /* the topics on which a fresh subscription has brought a retained message */
    struct map echoes;
};

/* For each connection. `now` is by the steady clock, here and below. */
void bridge_begin(struct bridge *bridge, const struct far_terms *terms, int64_t now);
void bridge_free(struct bridge *bridge);

/* Both change a message that has the far end's topic, and leave its properties in `room`. */

/* For one on its way out, whose mark has been taken. */
void bridge_export(const struct bridge *bridge, const struct mark *mark,
                   struct mqtt_message *message, struct buffer *room);
/* Gives one that has come in its mark. `is_fresh`: this connection made its subscription. */
void bridge_import(struct bridge *bridge, struct mqtt_message *message, bool is_fresh,
                   bool is_duplicate, struct buffer *room);

/* Whether it lacks the characters for which MQTT lets a broker hang up, as Mosquitto does. */
bool bridge_is_harmless(const struct mqtt_message *message);

/* A broker that knows neither No Local nor the bridge bit sends back what it is subscribed for. */
void bridge_expect_echo(struct bridge *bridge, const struct mqtt_message *message, int64_t now);
bool bridge_take_echo(struct bridge *bridge, const struct mqtt_message *message, int64_t now);
