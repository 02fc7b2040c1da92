/* A small MQTT 3.1.1 client that publishes at QoS 1 to a broker on this machine. It can also
 * subscribe, and drops what it is sent. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct publisher {
    int socket;
    bool is_connected;
    struct buffer input, output;
    int64_t published, acknowledged;
};

struct publisher_login {
    const char *address;
    const char *username, *password; /* or NULL */
};

/* Blocks. Close it whatever the result. */
int publisher_connect(struct publisher *publisher, const struct publisher_login *login,
                      const char *client_id, struct error *err);
void publisher_close(struct publisher *publisher);

/* Queues a message. At most 65,535 may be unacknowledged. */
void publisher_add(struct publisher *publisher, struct slice topic, struct slice payload);
/* Sends what is queued. Blocks. */
int publisher_send(struct publisher *publisher, struct error *err);
/* Reads once, blocking, and counts the PUBACKs, which must come in order. */
int publisher_receive(struct publisher *publisher, struct error *err);
/* Whether that would return at once. */
bool publisher_has_input(const struct publisher *publisher);
/* Queues a subscription at QoS 0. */
void publisher_subscribe(struct publisher *publisher, const char *filter);
