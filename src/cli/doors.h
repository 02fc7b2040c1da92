/* The ways into a hub: each has a flag, a listening socket, and a key in addresses.json. */
#pragma once

#include "base/socket.h"
#include "broker/transport/tunnel.h"

enum door {
    DOOR_MQTT,
    DOOR_MQTTS,
    DOOR_WS,
    DOOR_WSS,
    DOOR_HTTP,
    DOOR_HTTPS,
    DOORS,
};

struct door_kind {
    const char *name;    /* of its flag and its key */
    const char *preface; /* to its address, for people */
    bool is_http;
    struct layers layers;
};

extern const struct door_kind door_kinds[DOORS];

/* Where a program on this machine reaches each door, or "" for one that is shut. */
struct addresses {
    char of[DOORS][SOCKET_ADDRESS_SIZE];
};

/* Appends "MQTT on 127.0.0.1:1883, HTTP on …". */
void doors_describe(const struct addresses *addresses, struct buffer *out);
