#include "broker/transport/upgrade.h"

#include "base/memory.h"
#include "mqtt/packet.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/ssl3.h>

#define KEY_LENGTH 24 /* 16 bytes in base64 */
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define BAD_REQUEST "400 Bad Request"
#define UPGRADE_REQUIRED "426 Upgrade Required"

/* What the headers say. */
struct offer {
    bool upgrades, names_websocket, has_version, names_protocols;
    struct slice key;
    struct slice protocol; /* the first of its subprotocols that is MQTT */
};

static void note_item(struct offer *offer, struct slice header, struct slice item)
{
    if (slice_is_any_case(header, "Connection")) {
        offer->upgrades |= slice_is_any_case(item, "upgrade");
    } else if (slice_is_any_case(header, "Upgrade")) {
        offer->names_websocket |= slice_is_any_case(item, "websocket");
    } else if (slice_is_any_case(header, "Sec-WebSocket-Version")) {
        offer->has_version |= slice_is(item, "13");
    } else if (slice_is_any_case(header, "Sec-WebSocket-Key")) {
        offer->key = item;
    } else if (slice_is_any_case(header, "Sec-WebSocket-Protocol")) {
        offer->names_protocols = true;
        if (!offer->protocol.data && (slice_is(item, "mqtt") || slice_is(item, "mqttv3.1")))
            offer->protocol = item;
    }
}

static struct offer read_offer(struct slice request)
{
    struct offer offer = {0};
    struct slice line, header, item;
    slice_split(&request, '\n', &line); /* any path will do */
    while (slice_split(&request, '\n', &line))
        for (slice_split(&line, ':', &header); slice_split(&line, ',', &item);)
            note_item(&offer, header, slice_trim(item));
    return offer;
}

static int refuse(const char *status, const char *why, struct buffer *reply, struct error *err)
{
    buffer_printf(reply,
                  "HTTP/1.1 %s\r\nConnection: upgrade, close\r\nUpgrade: websocket\r\n"
                  "Sec-WebSocket-Version: 13\r\nContent-Type: text/plain\r\n\r\n"
                  "This port takes only MQTT over WebSocket: %s.\n",
                  status, why);
    return error_set(err, ERROR_INVALID, "this port takes only MQTT over WebSocket: %s", why);
}

static void accept_offer(const struct offer *offer, struct buffer *reply)
{
    unsigned char salted[KEY_LENGTH + sizeof KEY_SUFFIX];
    unsigned char digest[SHA_DIGEST_LENGTH];
    unsigned char proof[2 * SHA_DIGEST_LENGTH];
    memcpy(salted, offer->key.data, KEY_LENGTH);
    memcpy(salted + KEY_LENGTH, KEY_SUFFIX, sizeof KEY_SUFFIX);
    SHA1(salted, sizeof salted - 1, digest);
    EVP_EncodeBlock(proof, digest, sizeof digest);
    buffer_printf(reply,
                  "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                  "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n",
                  proof);
    if (offer->protocol.data)
        buffer_printf(reply, "Sec-WebSocket-Protocol: %.*s\r\n", SLICE_ARGS(offer->protocol));
    buffer_append_text(reply, "\r\n");
}

static int answer(struct slice request, struct buffer *reply, struct error *err)
{
    struct offer offer = read_offer(request);
    if (!offer.upgrades || !offer.names_websocket)
        return refuse(UPGRADE_REQUIRED, "the request asks for no upgrade", reply, err);
    if (!offer.has_version)
        return refuse(UPGRADE_REQUIRED, "Sec-WebSocket-Version must be 13", reply, err);
    if (offer.key.length != KEY_LENGTH)
        return refuse(BAD_REQUEST, "Sec-WebSocket-Key must be 16 bytes in base64", reply, err);
    /* Some clients name none, and can only mean MQTT. */
    if (offer.names_protocols && !offer.protocol.data)
        return refuse(BAD_REQUEST, "the subprotocol must be mqtt or mqttv3.1", reply, err);
    accept_offer(&offer, reply);
    return (int)request.length;
}

static const char *describe_stranger(char first_byte)
{
    if (first_byte == MQTT_CONNECT << 4)
        return "it sent plain MQTT";
    return first_byte == SSL3_RT_HANDSHAKE ? "it began a TLS handshake" : "it sent no GET request";
}

int upgrade_answer(struct slice received, struct buffer *reply, struct error *err)
{
    struct slice method = SLICE("GET ");
    struct slice blank_line = SLICE("\r\n\r\n");
    method.length = MIN(method.length, received.length);
    if (!slice_starts_with(received, method))
        return refuse(BAD_REQUEST, describe_stranger(received.data[0]), reply, err);
    const char *end = memmem(received.data, MIN(received.length, UPGRADE_REQUEST_MAX),
                             blank_line.data, blank_line.length);
    if (end)
        return answer(slice_between(received.data, end + blank_line.length), reply, err);
    if (received.length >= UPGRADE_REQUEST_MAX)
        return refuse("431 Request Header Fields Too Large", "the request is longer than 16 KB",
                      reply, err);
    return 0;
}
