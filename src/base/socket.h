/* TCP sockets, named HOST:PORT or [IPv6]:PORT. Descriptors are closed on exec. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <sys/socket.h>

#define SOCKET_ADDRESS_SIZE 64

/* Only its form. */
int socket_check_address(const char *address, struct error *err);
/* Returns a descriptor that does not block, or -1. Port 0 takes any free one, and
 * ERROR_CONFLICT means that the port is taken. */
int socket_listen(const char *address, struct error *err);
/* Returns a blocking descriptor, or -1. Any address other than this machine's own is refused. */
int socket_connect_loopback(const char *address, struct error *err);

/* Where a program on this machine can reach a listening socket. */
void socket_local_address(int socket, char text[SOCKET_ADDRESS_SIZE]);
void socket_format_address(const struct sockaddr_storage *address, char text[SOCKET_ADDRESS_SIZE]);

/* Small packets are sent at once: callers do their own batching. */
void socket_disable_delay(int socket);
/* Whether a call that returned `count` has only to be tried again later. */
bool socket_would_block(ssize_t count);
/* Returns how many bytes are done with. A broken socket swallows them all, so that what its peer
 * sent before the break can still be read. */
size_t socket_send_some(int socket, struct slice bytes);
/* On a blocking socket. False with errno set if it is broken. */
bool socket_send_all(int socket, struct slice bytes);
