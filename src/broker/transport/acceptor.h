/* Takes new connections from the listening sockets, as far as descriptors allow. The loop's thread
 * only. */
#pragma once

#include "broker/transport/connection.h"

#define ACCEPTOR_SOCKETS_MAX 4

struct acceptor;

struct acceptor_options {
    struct listening_socket {
        int socket; /* stays the caller's */
        struct layers layers;
    } sockets[ACCEPTOR_SOCKETS_MAX];
    size_t socket_count;
    size_t connections_max;
};

struct acceptor *acceptor_start(const struct acceptor_options *options,
                                struct connections *connections, struct error *err);
/* It is freed when the loop next runs. Takes NULL. */
void acceptor_stop(struct acceptor *acceptor);
