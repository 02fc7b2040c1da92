#include "cli/doors.h"

const struct door_kind door_kinds[DOORS] = {
    [DOOR_MQTT] = {"mqtt", "MQTT on ", .is_http = false},
    [DOOR_MQTTS] = {"mqtts", "MQTT on mqtts://", .layers = {.has_tls = true}},
    [DOOR_WS] = {"ws", "MQTT on ws://", .layers = {.has_websocket = true}},
    [DOOR_WSS] = {"wss", "MQTT on wss://", .layers = {.has_tls = true, .has_websocket = true}},
    [DOOR_HTTP] = {"http", "HTTP on http://", .is_http = true},
    [DOOR_HTTPS] = {"https", "HTTP on https://", .is_http = true, .layers = {.has_tls = true}},
};

void doors_describe(const struct addresses *addresses, struct buffer *out)
{
    const char *separator = "";
    for (enum door door = 0; door < DOORS; door++) {
        if (!*addresses->of[door])
            continue;
        buffer_printf(out, "%s%s%s", separator, door_kinds[door].preface, addresses->of[door]);
        separator = ", ";
    }
}
