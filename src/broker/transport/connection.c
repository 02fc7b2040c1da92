#include "broker/transport/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"

#include <unistd.h>

#define COMPLAINTS_PER_SECOND 10
/* A tunnel takes the broker's output a piece at a time, each once the socket has had the last. */
#define PIECE_BYTES (64 * KIB)
#define PIECES_PER_TURN 64
/* Only a tunnel's own replies can add up to this, and then it is given no more to reply to. */
#define UNSENT_BYTES_MAX (2 * PIECE_BYTES)

struct connection {
    uv_poll_t poll;
    struct connections *shared;
    struct client *client;
    struct tunnel *tunnel; /* NULL for plain TCP */
    struct buffer unsent;  /* made by the tunnel, and not yet taken by the socket */
    int socket;
    int events;     /* being polled for */
    bool has_ended; /* the tunnel will yield no more */
    char peer[SOCKET_ADDRESS_SIZE];
};

static void free_connection(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    tunnel_free(connection->tunnel);
    buffer_free(&connection->unsent);
    free(connection);
}

/* Leaves the socket to the caller. */
static void release(struct connection *connection)
{
    broker_drop(connection->client);
    connection->shared->count--;
    uv_close((uv_handle_t *)&connection->poll, free_connection);
}

static void close_gently(struct connection *connection)
{
    broker_withhold_feeds(connection->client);
    struct slice output = broker_needs(connection->client).output;
    /* One that is far behind would never get to the end of it. */
    if (output.length > 0 && output.length <= PIECE_BYTES) {
        if (connection->tunnel)
            tunnel_send(connection->tunnel, output, &connection->unsent);
        else
            buffer_append_slice(&connection->unsent, output);
    }
    if (connection->tunnel)
        tunnel_close(connection->tunnel, &connection->unsent);
    release(connection);
    linger_add(&connection->shared->lingerers, connection->socket,
               buffer_slice(&connection->unsent));
}

bool connections_may_complain(struct connections *shared)
{
    int64_t second = clock_steady() / SECOND;
    if (second != shared->complaint_second)
        shared->complaints = 0;
    shared->complaint_second = second;
    return shared->complaints++ < COMPLAINTS_PER_SECOND;
}

static void complain(const struct connection *connection, const char *complaint)
{
    if (!connections_may_complain(connection->shared))
        return;
    struct client_needs needs = broker_needs(connection->client);
    const char *handshake = connection->tunnel ? tunnel_handshake(connection->tunnel) : NULL;
    if (handshake)
        report(REPORT_WARNING, "closed the client at %s in its %s handshake: %s", connection->peer,
               handshake, complaint);
    else
        report(REPORT_WARNING, "closed the client \"%.100s\" (user \"%s\") at %s: %s", needs.name,
               needs.username, connection->peer, complaint);
}

static void send_unsent(struct connection *connection)
{
    struct buffer *unsent = &connection->unsent;
    buffer_consume(unsent, socket_send_some(connection->socket, buffer_slice(unsent)));
    if (unsent->length == 0)
        buffer_free(unsent);
}

void connections_outdate(struct connections *connections)
{
    connections->is_outdated = true;
    pthread_mutex_lock(&connections->writing);
    pthread_mutex_unlock(&connections->writing);
}

/* Returns the client's output, by the documents as they are until end_write. */
static struct slice begin_write(struct connection *connection)
{
    struct connections *shared = connection->shared;
    pthread_mutex_lock(&shared->writing);
    while (shared->is_outdated) {
        shared->is_outdated = false;
        pthread_mutex_unlock(&shared->writing);
        shared->before_input(shared);
        pthread_mutex_lock(&shared->writing);
    }
    return broker_needs(connection->client).output;
}

static void end_write(struct connection *connection, size_t count)
{
    pthread_mutex_unlock(&connection->shared->writing);
    if (count > 0)
        broker_sent(connection->client, count);
}

/* False if there was none. */
static bool send_piece(struct connection *connection)
{
    struct buffer *wire = &connection->shared->wire;
    struct slice piece = begin_write(connection);
    piece.length = MIN(piece.length, PIECE_BYTES);
    if (piece.length > 0) {
        wire->length = 0;
        tunnel_send(connection->tunnel, piece, wire);
        size_t count = socket_send_some(connection->socket, buffer_slice(wire));
        buffer_append_slice(&connection->unsent, slice_after(buffer_slice(wire), count));
    }
    end_write(connection, piece.length);
    return piece.length > 0;
}

static void send_through_tunnel(struct connection *connection)
{
    if (connection->unsent.length > 0)
        send_unsent(connection);
    for (int i = 0; i < PIECES_PER_TURN && connection->unsent.length == 0; i++)
        if (!send_piece(connection))
            return;
}

static void send_plain(struct connection *connection)
{
    struct slice output = begin_write(connection);
    end_write(connection, output.length > 0 ? socket_send_some(connection->socket, output) : 0);
}

static bool may_read(const struct connection *connection, const struct client_needs *needs)
{
    return needs->wants_input && !connection->has_ended &&
           connection->unsent.length <= UNSENT_BYTES_MAX;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void serve(struct connection *connection)
{
    if (connection->tunnel)
        send_through_tunnel(connection);
    else
        send_plain(connection);
    struct client_needs needs = broker_needs(connection->client);
    /* Until the broker wants more, it has not dealt with all that came before the end. */
    if (needs.is_closing || (connection->has_ended && needs.wants_input)) {
        if (needs.is_closing && needs.complaint)
            complain(connection, needs.complaint);
        close_gently(connection);
        return;
    }
    bool has_output = needs.output.length > 0 || connection->unsent.length > 0;
    int events = (may_read(connection, &needs) ? UV_READABLE : 0) | (has_output ? UV_WRITABLE : 0);
    if (events != connection->events)
        uv_poll_start(&connection->poll, events, on_ready);
    connection->events = events;
}

static struct slice unwrap(struct connection *connection, struct slice bytes)
{
    struct slice content;
    struct error err;
    enum layer_result result =
        tunnel_receive(connection->tunnel, bytes, &content, &connection->unsent, &err);
    connection->has_ended = result != LAYER_CONTINUES;
    if (result == LAYER_FAILED)
        complain(connection, err.message);
    if (result == LAYER_FAILED && tunnel_handshake(connection->tunnel))
        broker_record_refusal(connection->client, "its TLS or WebSocket handshake failed");
    char *name = tunnel_take_name(connection->tunnel);
    if (name)
        broker_vouch(connection->client, name);
    free(name);
    return content;
}

/* False if the peer has gone. */
static bool receive(struct connection *connection)
{
    struct connections *shared = connection->shared;
    ssize_t count = recv(connection->socket, shared->input, sizeof shared->input, 0);
    bool is_open = count > 0 || socket_would_block(count);
    shared->before_input(shared);
    if (count <= 0)
        return is_open;
    struct slice bytes = {shared->input, (size_t)count};
    if (connection->tunnel)
        bytes = unwrap(connection, bytes);
    /* A ping of WebSocket's does not stand for one of MQTT's. */
    if (bytes.length > 0)
        broker_receive(connection->client, bytes);
    return true;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;
    /* What waits to be written may have been withdrawn since. */
    if (events & UV_WRITABLE)
        connection->shared->before_input(connection->shared);
    struct client_needs needs = broker_needs(connection->client);
    /* libuv stops polling after an error, which reading then reports. */
    if (status < 0)
        connection->events = 0;
    if ((status < 0 || events & UV_READABLE) && may_read(connection, &needs) &&
        !receive(connection)) {
        release(connection);
        close(connection->socket);
        return;
    }
    /* The broker knows nothing of what a tunnel has to say, and will not ask for it to be sent. */
    if (status < 0 || events & UV_WRITABLE || connection->unsent.length > 0 ||
        connection->has_ended)
        serve(connection);
}

struct client *connection_open(struct connections *connections, int socket,
                               const struct sockaddr_storage *peer, struct layers layers)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    bool is_plain = !layers.has_tls && !layers.has_websocket;
    if (!is_plain)
        connection->tunnel = tunnel_new(layers, connections->certificates, &connections->scratch);
    if ((!is_plain && !connection->tunnel) ||
        uv_poll_init_socket(connections->loop, &connection->poll, socket) != 0) {
        tunnel_free(connection->tunnel);
        free(connection);
        close(socket);
        return NULL;
    }
    connections->count++;
    connection->poll.data = connection;
    connection->shared = connections;
    connection->socket = socket;
    socket_format_address(peer, connection->peer);
    /* Now, so that the time allowed for CONNECT covers the handshakes too. */
    connection->client = broker_accept(connections->broker, connection, connection->peer);
    socket_disable_delay(socket);
    /* Finds the dead among clients that ask for no keep-alive. */
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    serve(connection);
    return connection->client;
}

void connections_flush(struct connections *connections)
{
    for (struct client *client; (client = broker_next_changed(connections->broker));)
        serve(broker_needs(client).transport);
}

void connections_init(struct connections *connections, uv_loop_t *loop, struct broker *broker,
                      void (*before_input)(struct connections *connections))
{
    connections->loop = loop;
    connections->broker = broker;
    connections->before_input = before_input;
    pthread_mutex_init(&connections->writing, NULL);
    linger_init(&connections->lingerers, loop);
}

void connections_set_certificates(struct connections *connections,
                                  struct certificates *certificates)
{
    struct certificates *former = connections->certificates;
    connections->certificates = certificates_retain(certificates);
    certificates_release(former);
}

void connections_end(struct connections *connections)
{
    linger_end(&connections->lingerers);
    connections_set_certificates(connections, NULL);
    tunnel_scratch_free(&connections->scratch);
    buffer_free(&connections->wire);
}
