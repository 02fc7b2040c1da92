/* Connecting to a link's far end, and finding out what it is. */
#pragma once

#include "network/link/channel.h"
#include "network/link/link.h"

struct dial {
    const struct document *link;
    const struct identity *hub;
    int interrupter; /* once it is readable, the attempt is given up */
    /* The link has been connected there before, in that dialect, and goes on with its session. */
    bool is_known;
    enum dialect dialect;
};

/* What a CONNACK has said. */
struct far_terms {
    enum dialect dialect;
    bool is_weir;
    bool has_session; /* from before */
    bool has_retain, has_identifiers;
    uint8_t qos_max;
    uint16_t receive_max;
    size_t packet_max;
};

/* Blocks. It appends the hello that this hub's broker is to be given. */
struct channel *handshake_open(const struct dial *dial, struct far_terms *terms,
                               struct buffer *hello, struct error *err);
/* Tries once, for a few seconds, to have the far end drop the link's session. */
void handshake_forsake(const struct dial *dial);

/* Appends the properties of a CONNECT to a session that never expires. */
void handshake_append_terms(struct buffer *properties, struct slice hello, uint16_t receive_max);
