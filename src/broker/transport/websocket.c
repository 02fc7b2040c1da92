/* On wslay's frames and not its events, which would allocate and copy for each message sent. */
#include "broker/transport/websocket.h"

#include "base/memory.h"
#include "broker/transport/upgrade.h"

#include <wslay/wslay.h>

struct websocket {
    wslay_frame_context_ptr frames; /* NULL until the handshake is done */
    struct buffer partial;          /* the request, or later a control frame's payload */
    uint64_t frame_left;            /* of the payload that is arriving */
    bool is_in_message;             /* a final frame is still to come */
    uint16_t close_code;
    /* What wslay reads and writes during a call. */
    struct slice input;
    struct buffer *wire;
};

static ssize_t read_input(uint8_t *bytes, size_t size, int flags, void *context)
{
    (void)flags;
    struct websocket *websocket = context;
    size_t count = MIN(size, websocket->input.length);
    memcpy(bytes, websocket->input.data, count);
    websocket->input = slice_after(websocket->input, count);
    return (ssize_t)count;
}

static ssize_t write_wire(const uint8_t *bytes, size_t size, int flags, void *context)
{
    (void)flags;
    buffer_append(((struct websocket *)context)->wire, bytes, size);
    return (ssize_t)size;
}

struct websocket *websocket_new(void)
{
    struct websocket *websocket = memory_new(1, sizeof *websocket);
    websocket->close_code = WSLAY_CODE_NORMAL_CLOSURE;
    return websocket;
}

void websocket_free(struct websocket *websocket)
{
    if (!websocket)
        return;
    if (websocket->frames)
        wslay_frame_context_free(websocket->frames);
    buffer_free(&websocket->partial);
    free(websocket);
}

static void send_frame(struct websocket *websocket, uint8_t opcode, struct slice payload,
                       struct buffer *wire)
{
    struct wslay_frame_iocb frame = {.fin = 1,
                                     .opcode = opcode,
                                     .payload_length = payload.length,
                                     .data = (const uint8_t *)payload.data,
                                     .data_length = payload.length};
    websocket->wire = wire;
    if (websocket->frames)
        wslay_frame_send(websocket->frames, &frame);
}

static enum layer_result fail(struct websocket *websocket, uint16_t code, const char *what,
                              struct error *err)
{
    websocket->close_code = code;
    error_format(err, ERROR_INVALID, "it sent a WebSocket frame %s", what);
    return LAYER_FAILED;
}

static enum layer_result begin_frame(struct websocket *websocket,
                                     const struct wslay_frame_iocb *frame, struct error *err)
{
    websocket->frame_left = frame->payload_length;
    if (!frame->mask || frame->rsv)
        return fail(websocket, WSLAY_CODE_PROTOCOL_ERROR,
                    frame->mask ? "with reserved bits" : "with no mask", err);
    switch (frame->opcode) {
    case WSLAY_CONNECTION_CLOSE:
    case WSLAY_PING:
    case WSLAY_PONG:
        return LAYER_CONTINUES;
    case WSLAY_BINARY_FRAME:
    case WSLAY_CONTINUATION_FRAME:
        if (websocket->is_in_message != (frame->opcode == WSLAY_CONTINUATION_FRAME))
            return fail(websocket, WSLAY_CODE_PROTOCOL_ERROR, "that is out of place", err);
        websocket->is_in_message = !frame->fin;
        return LAYER_CONTINUES;
    case WSLAY_TEXT_FRAME:
        return fail(websocket, WSLAY_CODE_UNSUPPORTED_DATA, "of text, and MQTT is binary", err);
    default:
        return fail(websocket, WSLAY_CODE_PROTOCOL_ERROR, "of an unknown type", err);
    }
}

/* wslay hands a frame over in as many parts as it came in. */
static enum layer_result take_part(struct websocket *websocket, const struct wslay_frame_iocb *part,
                                   struct buffer *content, struct buffer *wire, struct error *err)
{
    if (websocket->frame_left == 0 && begin_frame(websocket, part, err) == LAYER_FAILED)
        return LAYER_FAILED;
    bool is_control = wslay_is_ctrl_frame(part->opcode);
    buffer_append(is_control ? &websocket->partial : content, part->data, part->data_length);
    websocket->frame_left -= part->data_length;
    if (!is_control || websocket->frame_left > 0)
        return LAYER_CONTINUES;
    if (part->opcode == WSLAY_PING)
        send_frame(websocket, WSLAY_PONG, buffer_slice(&websocket->partial), wire);
    websocket->partial.length = 0;
    return part->opcode == WSLAY_CONNECTION_CLOSE ? LAYER_ENDED : LAYER_CONTINUES;
}

static enum layer_result take_frames(struct websocket *websocket, struct slice bytes,
                                     struct buffer *content, struct buffer *wire, struct error *err)
{
    enum layer_result result = LAYER_CONTINUES;
    for (websocket->input = bytes; result == LAYER_CONTINUES;) {
        struct wslay_frame_iocb part = {0};
        ssize_t status = wslay_frame_recv(websocket->frames, &part);
        if (status == WSLAY_ERR_WANT_READ)
            break;
        result = status < 0 ? fail(websocket, WSLAY_CODE_PROTOCOL_ERROR, "that is malformed", err)
                            : take_part(websocket, &part, content, wire, err);
    }
    return result;
}

/* Leaves in *bytes what follows the request. */
static int shake_hands(struct websocket *websocket, struct slice *bytes, struct buffer *wire,
                       struct error *err)
{
    static const struct wslay_frame_callbacks callbacks = {write_wire, read_input, NULL};
    struct buffer *request = &websocket->partial;
    size_t before = request->length;
    buffer_append(request, bytes->data, MIN(bytes->length, UPGRADE_REQUEST_MAX - before));
    int length = upgrade_answer(buffer_slice(request), wire, err);
    if (length <= 0)
        return length;
    *bytes = slice_after(*bytes, (size_t)length - before);
    buffer_free(request);
    if (wslay_frame_context_init(&websocket->frames, &callbacks, websocket) != 0)
        abort();
    return 0;
}

enum layer_result websocket_receive(struct websocket *websocket, struct slice bytes,
                                    struct buffer *content, struct buffer *wire, struct error *err)
{
    if (!websocket->frames && shake_hands(websocket, &bytes, wire, err) < 0)
        return LAYER_FAILED;
    return websocket->frames ? take_frames(websocket, bytes, content, wire, err) : LAYER_CONTINUES;
}

void websocket_send(struct websocket *websocket, struct slice content, struct buffer *wire)
{
    send_frame(websocket, WSLAY_BINARY_FRAME, content, wire);
}

void websocket_close(struct websocket *websocket, struct buffer *wire)
{
    char code[] = {(char)(websocket->close_code >> 8), (char)websocket->close_code};
    send_frame(websocket, WSLAY_CONNECTION_CLOSE, (struct slice){code, sizeof code}, wire);
}

bool websocket_is_established(const struct websocket *websocket)
{
    return websocket->frames != NULL;
}
