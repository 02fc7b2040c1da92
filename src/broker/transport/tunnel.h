/* The layers between a socket and MQTT: TLS, WebSocket, or one inside the other. It turns bytes
 * into bytes and makes no system calls. It keeps back no more than an incomplete record or header,
 * so nothing waits inside it while the socket is not being read. One thread. */
#pragma once

#include "base/buffer.h"
#include "broker/transport/certificates.h"
#include "broker/transport/layer.h"

struct tunnel;

struct layers {
    bool has_tls, has_websocket;
};

/* Room that all of a thread's tunnels work in, so that an idle one holds none. Starts zeroed. */
struct tunnel_scratch {
    struct buffer decrypted, unframed, framed;
};

void tunnel_scratch_free(struct tunnel_scratch *scratch);

/* `certificates` are needed only for TLS, and only during the call. NULL if OpenSSL fails. */
struct tunnel *tunnel_new(struct layers layers, const struct certificates *certificates,
                          struct tunnel_scratch *scratch);
void tunnel_free(struct tunnel *tunnel);

/* Takes all of `bytes`, and appends the layers' own replies to `wire`. *content is the MQTT in
 * them, whatever the result, and is valid until any tunnel is next given bytes. Not to be called
 * again after LAYER_ENDED or LAYER_FAILED. */
enum layer_result tunnel_receive(struct tunnel *tunnel, struct slice bytes, struct slice *content,
                                 struct buffer *wire, struct error *err);
/* Appends to `wire`. Before the handshakes or after a failure there is no way to, and it is lost.
 */
void tunnel_send(struct tunnel *tunnel, struct slice content, struct buffer *wire);
/* Appends each layer's farewell. */
void tunnel_close(struct tunnel *tunnel, struct buffer *wire);

/* "TLS" or "WebSocket" while that handshake is unfinished, else NULL. */
const char *tunnel_handshake(const struct tunnel *tunnel);
/* The common name in the client's verified certificate, once: then it is the caller's to free. */
char *tunnel_take_name(struct tunnel *tunnel);
