/* One TCP connection, between the event loop and a client of the broker. The loop's thread only. */
#pragma once

#include "base/socket.h"
#include "broker/broker.h"
#include "broker/transport/linger.h"
#include "broker/transport/tunnel.h"

#include <pthread.h>
#include <uv.h>

/* What all of a loop's connections share. */
struct connections {
    uv_loop_t *loop;
    struct broker *broker;
    void (*before_input)(struct connections *connections);
    struct certificates *certificates; /* for those that open from now on */
    size_t count;
    struct lingerers lingerers;
    int64_t complaint_second; /* so that a flood of bad clients is not a flood of reports */
    int complaints;
    struct tunnel_scratch scratch;
    struct buffer wire;      /* what a tunnel has made, on its way to the socket */
    pthread_mutex_t writing; /* is held from looking at output until it has been written */
    atomic_bool is_outdated;
    char input[256 * 1024];
};

/* `connections` starts zeroed. `before_input` is called before the broker is told of anything. */
void connections_init(struct connections *connections, uv_loop_t *loop, struct broker *broker,
                      void (*before_input)(struct connections *connections));
/* Keeps its own reference. */
void connections_set_certificates(struct connections *connections,
                                  struct certificates *certificates);
/* Once the broker has no clients. The loop must then run until it has no handles, which takes up
 * to a second if clients are slow to hang up. */
void connections_end(struct connections *connections);

/* Once this has returned, none of the broker's output is written until `before_input` has been
 * called again. Any thread may call. It waits for at most one write, which does not block. */
void connections_outdate(struct connections *connections);

/* Counts a report to the operator, and says whether it is within the ration. */
bool connections_may_complain(struct connections *shared);

/* Takes the socket. NULL if it has had to be closed. */
struct client *connection_open(struct connections *connections, int socket,
                               const struct sockaddr_storage *peer, struct layers layers);
/* Writes to each connection that has output, and closes those that are done. */
void connections_flush(struct connections *connections);
