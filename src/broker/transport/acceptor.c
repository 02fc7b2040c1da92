#include "broker/transport/acceptor.h"

#include "base/memory.h"
#include "base/report.h"

#include <errno.h>
#include <unistd.h>

#define ACCEPTS_PER_TURN 256
#define PAUSE_MILLISECONDS 500

struct acceptor {
    struct acceptor_options options;
    struct connections *connections;
    uv_poll_t polls[ACCEPTOR_SOCKETS_MAX];
    size_t poll_count;
    uv_timer_t pause;
    size_t closed_handles;
};

static void on_acceptable(uv_poll_t *poll, int status, int events);

static void resume(uv_timer_t *pause)
{
    struct acceptor *acceptor = pause->data;
    for (size_t i = 0; i < acceptor->poll_count; i++)
        uv_poll_start(&acceptor->polls[i], UV_READABLE, on_acceptable);
}

static void pause_for_room(struct acceptor *acceptor)
{
    report(REPORT_WARNING,
           "no more MQTT connections can be taken: raise the limit on open files (ulimit -n)");
    for (size_t i = 0; i < acceptor->poll_count; i++)
        uv_poll_stop(&acceptor->polls[i]);
    uv_timer_start(&acceptor->pause, resume, PAUSE_MILLISECONDS, 0);
}

/* A new client matters more than the last words to an old one. */
static bool make_room(struct acceptor *acceptor)
{
    struct connections *connections = acceptor->connections;
    return connections->count + connections->lingerers.count < acceptor->options.connections_max ||
           linger_evict(&connections->lingerers);
}

static void on_acceptable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct acceptor *acceptor = poll->data;
    const struct listening_socket *listening = &acceptor->options.sockets[poll - acceptor->polls];
    acceptor->connections->before_input(acceptor->connections);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_storage peer = {0};
        int socket = accept4(listening->socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer},
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && errno != EMFILE && errno != ENFILE)
            return;
        if (socket < 0 || !make_room(acceptor)) {
            if (socket >= 0)
                close(socket);
            pause_for_room(acceptor);
            return;
        }
        connection_open(acceptor->connections, socket, &peer, listening->layers);
    }
}

struct acceptor *acceptor_start(const struct acceptor_options *options,
                                struct connections *connections, struct error *err)
{
    struct acceptor *acceptor = memory_new(1, sizeof *acceptor);
    acceptor->options = *options;
    acceptor->connections = connections;
    acceptor->pause.data = acceptor;
    uv_timer_init(connections->loop, &acceptor->pause);
    for (size_t i = 0; i < options->socket_count; i++) {
        uv_poll_t *poll = &acceptor->polls[i];
        int status = uv_poll_init_socket(connections->loop, poll, options->sockets[i].socket);
        if (status != 0) {
            error_format_system(err, -status, "cannot wait for MQTT connections");
            acceptor_stop(acceptor);
            return NULL;
        }
        poll->data = acceptor;
        acceptor->poll_count++;
    }
    resume(&acceptor->pause);
    return acceptor;
}

static void on_closed(uv_handle_t *handle)
{
    struct acceptor *acceptor = handle->data;
    if (++acceptor->closed_handles == acceptor->poll_count + 1)
        free(acceptor);
}

void acceptor_stop(struct acceptor *acceptor)
{
    if (!acceptor)
        return;
    for (size_t i = 0; i < acceptor->poll_count; i++)
        uv_close((uv_handle_t *)&acceptor->polls[i], on_closed);
    uv_close((uv_handle_t *)&acceptor->pause, on_closed);
}
