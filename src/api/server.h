/* The HTTP server. Each connection has a thread, so a route may block. */
#pragma once

#include "api/hub.h"
#include "broker/transport/certificates.h"

#define SERVER_CONNECTIONS_MAX 256 /* for each socket */

struct server;

struct server_options {
    int plain_socket, tls_socket; /* listening, or -1; they stay the caller's */
    struct certificates *certificates;
};

struct server *server_start(struct hub *hub, const struct server_options *options,
                            struct error *err);
/* For connections from now on. It takes its own reference, or on failure keeps those it had. */
int server_set_certificates(struct server *server, struct certificates *certificates,
                            struct error *err);
/* Waits for the routes that are running. */
void server_stop(struct server *server);
