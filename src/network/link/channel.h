/* One of a link's two MQTT connections, to the far end or to this hub's broker: its buffers, and
 * its pings. Only channel_await blocks. */
#pragma once

#include "mqtt/packet.h"
#include "remote/line.h"

#include <poll.h>

#define CHANNEL_TOO_LARGE "it is larger than 4 MB"

struct channel {
    const char *name;  /* of what is at the other end, for errors */
    struct line *line; /* or NULL */
    int socket;
    enum mqtt_version version;
    struct buffer output;  /* for callers to add to */
    bool is_over;          /* nothing more will come, though there may be packets left to take */
    int64_t heard;         /* when it last gave a sign of life */
    int64_t ping_interval; /* zero for no pings */

    /* The rest is channel.c's. */
    struct buffer input, sending; /* the second stays where it is, for TLS */
    size_t taken, sent;
    size_t to_skip; /* of a message that is unreadable */
    bool may_have_input, is_blocked;
    int64_t pinged;
};

/* It takes the line, or if that is NULL the socket. */
struct channel *channel_new(const char *name, struct line *line, int socket);
/* Says goodbye if that takes no waiting. Takes NULL. */
void channel_close(struct channel *channel);

void channel_add(struct channel *channel, struct mqtt_packet packet);
/* How many bytes are yet to be sent. */
size_t channel_backlog(const struct channel *channel);
/* Sends what it can, with a ping if one is due. */
void channel_flush(struct channel *channel);

/* Reads a bounded amount. It ends the life of the packets that have been taken. */
void channel_fill(struct channel *channel);

enum channel_finding {
    CHANNEL_FAILED = -1, /* the error is set; also for a DISCONNECT, and at the end */
    CHANNEL_EMPTY,
    CHANNEL_PACKET,
    /* A PUBLISH that is malformed or past PEER_PACKET_MAX, as the error says. Only its topic, which
     * may be any bytes, its QoS and its identifier are set. */
    CHANNEL_UNREADABLE,
};

enum channel_finding channel_take(struct channel *channel, struct mqtt_packet *packet,
                                  struct error *err);

/* What to poll for. It sets *is_ready if there is no need to wait. */
struct pollfd channel_watch(const struct channel *channel, bool wants_input, bool *is_ready);
/* Sends, and waits for a CONNACK. ERROR_BUSY: the steady clock has reached `deadline`, or
 * `interrupter` is readable. ERROR_IO: the connection was closed. */
int channel_await(struct channel *channel, int interrupter, int64_t deadline,
                  struct mqtt_packet *connack, struct error *err);
/* Pings often enough for `seconds`, or for what a CONNACK has put in its place. */
void channel_keep_alive(struct channel *channel, const struct mqtt_packet *connack,
                        uint16_t seconds);

/* Why a reply refuses: its own words, or else the usual ones for its reason. */
struct slice channel_words(uint8_t reason, struct slice properties);
/* Sets the error to "<name> <deed>: <why> (0x..)", and returns -1. */
int channel_explain(const struct channel *channel, const char *deed, uint8_t reason,
                    struct slice properties, struct error *err);
