/* The server's side of one WebSocket, as a layer of tunnel.h, which describes these calls. Its
 * binary messages are one stream of bytes: where they end means nothing to MQTT. */
#pragma once

#include "base/buffer.h"
#include "broker/transport/layer.h"

struct websocket;

struct websocket *websocket_new(void);
void websocket_free(struct websocket *websocket);

enum layer_result websocket_receive(struct websocket *websocket, struct slice bytes,
                                    struct buffer *content, struct buffer *wire, struct error *err);
void websocket_send(struct websocket *websocket, struct slice content, struct buffer *wire);
void websocket_close(struct websocket *websocket, struct buffer *wire);

bool websocket_is_established(const struct websocket *websocket);
