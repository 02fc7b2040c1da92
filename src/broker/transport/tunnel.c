#include "broker/transport/tunnel.h"

#include "base/memory.h"
#include "broker/transport/tls.h"
#include "broker/transport/websocket.h"

struct tunnel {
    struct tls *tls;             /* or NULL */
    struct websocket *websocket; /* or NULL */
    struct tunnel_scratch *scratch;
};

void tunnel_scratch_free(struct tunnel_scratch *scratch)
{
    buffer_free(&scratch->decrypted);
    buffer_free(&scratch->unframed);
    buffer_free(&scratch->framed);
}

struct tunnel *tunnel_new(struct layers layers, const struct certificates *certificates,
                          struct tunnel_scratch *scratch)
{
    struct tunnel *tunnel = memory_new(1, sizeof *tunnel);
    tunnel->scratch = scratch;
    if (layers.has_tls && !(tunnel->tls = tls_new(certificates))) {
        free(tunnel);
        return NULL;
    }
    if (layers.has_websocket)
        tunnel->websocket = websocket_new();
    return tunnel;
}

void tunnel_free(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    tls_free(tunnel->tls);
    websocket_free(tunnel->websocket);
    free(tunnel);
}

/* Where WebSocket is to write. Each use is followed by seal_frames. */
static struct buffer *frames_for(struct tunnel *tunnel, struct buffer *wire)
{
    return tunnel->tls ? &tunnel->scratch->framed : wire;
}

static void seal_frames(struct tunnel *tunnel, struct buffer *wire)
{
    struct buffer *framed = &tunnel->scratch->framed;
    if (framed->length > 0)
        tls_send(tunnel->tls, buffer_slice(framed), wire);
    framed->length = 0;
}

enum layer_result tunnel_receive(struct tunnel *tunnel, struct slice bytes, struct slice *content,
                                 struct buffer *wire, struct error *err)
{
    struct tunnel_scratch *scratch = tunnel->scratch;
    scratch->decrypted.length = scratch->unframed.length = 0;
    enum layer_result outer = LAYER_CONTINUES;
    if (tunnel->tls) {
        outer = tls_receive(tunnel->tls, bytes, &scratch->decrypted, wire, err);
        *content = bytes = buffer_slice(&scratch->decrypted);
    }
    if (!tunnel->websocket)
        return outer;
    enum layer_result inner = websocket_receive(tunnel->websocket, bytes, &scratch->unframed,
                                                frames_for(tunnel, wire), err);
    seal_frames(tunnel, wire);
    *content = buffer_slice(&scratch->unframed);
    return inner == LAYER_CONTINUES ? outer : inner;
}

void tunnel_send(struct tunnel *tunnel, struct slice content, struct buffer *wire)
{
    if (!tunnel->websocket) {
        tls_send(tunnel->tls, content, wire);
        return;
    }
    websocket_send(tunnel->websocket, content, frames_for(tunnel, wire));
    seal_frames(tunnel, wire);
}

void tunnel_close(struct tunnel *tunnel, struct buffer *wire)
{
    if (tunnel->websocket) {
        websocket_close(tunnel->websocket, frames_for(tunnel, wire));
        seal_frames(tunnel, wire);
    }
    if (tunnel->tls)
        tls_close(tunnel->tls, wire);
}

const char *tunnel_handshake(const struct tunnel *tunnel)
{
    if (tunnel->tls && !tls_is_established(tunnel->tls))
        return "TLS";
    return tunnel->websocket && !websocket_is_established(tunnel->websocket) ? "WebSocket" : NULL;
}

char *tunnel_take_name(struct tunnel *tunnel)
{
    return tunnel->tls ? tls_take_name(tunnel->tls) : NULL;
}
