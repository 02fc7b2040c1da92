#include "broker/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"

#include <errno.h>
#include <unistd.h>

#define COMPLAINTS_PER_SECOND 10

struct connection {
    uv_poll_t poll;
    struct connections *shared;
    struct client *client;
    int socket;
    int events; /* being polled for */
    char peer[SOCKET_ADDRESS_SIZE];
};

static void free_connection(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_connection(struct connection *connection)
{
    broker_drop(connection->client);
    uv_close((uv_handle_t *)&connection->poll, free_connection);
    close(connection->socket);
}

static void complain(const struct connection *connection, const struct client_needs *needs)
{
    struct connections *shared = connection->shared;
    int64_t second = clock_steady() / SECOND;
    if (second != shared->complaint_second)
        shared->complaints = 0;
    shared->complaint_second = second;
    if (shared->complaints++ < COMPLAINTS_PER_SECOND)
        report(REPORT_WARNING, "closed the client \"%.100s\" at %s: %s", needs->name,
               connection->peer, needs->complaint);
}

static bool is_passing(ssize_t count)
{
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void serve(struct connection *connection)
{
    struct client_needs needs = broker_needs(connection->client);
    if (needs.output.length > 0) {
        ssize_t count =
            send(connection->socket, needs.output.data, needs.output.length, MSG_NOSIGNAL);
        /* If it is broken, what it sent before that is still read. */
        if (!is_passing(count))
            broker_sent(connection->client, count < 0 ? needs.output.length : (size_t)count);
        needs = broker_needs(connection->client);
    }
    if (needs.is_closing) {
        if (needs.complaint)
            complain(connection, &needs);
        close_connection(connection);
        return;
    }
    int events =
        (needs.wants_input ? UV_READABLE : 0) | (needs.output.length > 0 ? UV_WRITABLE : 0);
    if (events != connection->events)
        uv_poll_start(&connection->poll, events, on_ready);
    connection->events = events;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;
    struct connections *shared = connection->shared;
    /* libuv stops polling after an error, which reading then reports. */
    if (status < 0)
        connection->events = 0;
    if ((status < 0 || events & UV_READABLE) && broker_needs(connection->client).wants_input) {
        ssize_t count = recv(connection->socket, shared->input, sizeof shared->input, 0);
        bool has_ended = count <= 0 && !is_passing(count);
        shared->before_input(shared);
        if (has_ended) {
            close_connection(connection);
            return;
        }
        broker_receive(connection->client, (struct slice){shared->input, (size_t)MAX(count, 0)});
    }
    if (status < 0 || events & UV_WRITABLE)
        serve(connection);
}

void connection_open(struct connections *connections, int socket,
                     const struct sockaddr_storage *peer)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    if (uv_poll_init_socket(connections->loop, &connection->poll, socket) != 0) {
        free(connection);
        close(socket);
        return;
    }
    connection->poll.data = connection;
    connection->shared = connections;
    connection->socket = socket;
    connection->client = broker_accept(connections->broker, connection);
    socket_format_address(peer, connection->peer);
    socket_disable_delay(socket);
    /* Finds the dead among clients that ask for no keep-alive. */
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    serve(connection);
}

void connections_flush(struct connections *connections)
{
    for (struct client *client; (client = broker_next_changed(connections->broker));)
        serve(broker_needs(client).transport);
}
