/* One TCP connection, between the event loop and a client of the broker. The loop's thread only. */
#pragma once

#include "base/socket.h"
#include "broker/broker.h"

#include <uv.h>

/* What all of a loop's connections share. */
struct connections {
    uv_loop_t *loop;
    struct broker *broker;
    void (*before_input)(struct connections *connections);
    int64_t complaint_second; /* so that a flood of bad clients is not a flood of reports */
    int complaints;
    char input[256 * 1024];
};

/* Takes the socket. */
void connection_open(struct connections *connections, int socket,
                     const struct sockaddr_storage *peer);
/* Writes once to each connection that has output, and closes those that are done. */
void connections_flush(struct connections *connections);
