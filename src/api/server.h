/* The HTTP server. Each connection has a thread, so a route may block. */
#pragma once

#include "api/hub.h"

#define SERVER_CONNECTIONS_MAX 256

struct server;

/* The listening socket stays the caller's. */
struct server *server_start(struct hub *hub, int socket, struct error *err);
/* Waits for the routes that are running. */
void server_stop(struct server *server);
