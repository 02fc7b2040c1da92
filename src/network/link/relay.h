/* Passes messages and their acknowledgements between the far end and this hub's broker, under the
 * same packet identifiers. So what a connection loses is sent again by whichever broker still has
 * it, and nothing here need last. It only adds to the channels' output. */
#pragma once

#include "network/link/bridge.h"

struct relay {
    const struct link_spec *spec;
    struct far_terms terms;
    struct channel *far, *local;
    struct bridge *bridge; /* NULL if the far end is a Weir */
    uint64_t fresh;        /* see far_session_renew */
    int64_t now;           /* by the steady clock */
    bool is_ending;        /* new messages are left for the next connection */

    int64_t unanswered; /* messages that have been passed on, either way */
    bool has_carried;   /* one of those has been taken */
    /* For the caller to take: how many it has refused on their way in, and why the last. */
    uint64_t refused;
    struct error refusal;

    struct buffer topic, properties;
};

void relay_free(struct relay *relay);

/* Each takes a packet from that side. A failure must end the connection. */
int relay_from_far(struct relay *relay, const struct mqtt_packet *packet, struct error *err);
int relay_from_local(struct relay *relay, const struct mqtt_packet *packet, struct error *err);
/* For good, with words for its sender. */
void relay_refuse(struct relay *relay, struct channel *source, const struct mqtt_packet *publish,
                  const char *words);
