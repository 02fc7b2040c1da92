#include "broker/transport/linger.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/socket.h"

#include <unistd.h>
#include <utlist.h>

#define LINGER_MILLISECONDS 5000
#define ENDING_MILLISECONDS 1000
#define DISCARDED_BYTES_MAX (64 * MIB) /* from each */
#define UNSENT_BYTES_MAX (16 * MIB)    /* of all */

struct lingerer {
    uv_poll_t poll;
    struct lingerers *all;
    int socket;
    uint64_t deadline;
    size_t discarded;
    struct buffer unsent;
    struct lingerer *prev, *next;
};

static void free_lingerer(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_timer_if_done(struct lingerers *all)
{
    if (all->is_ending && !all->list)
        uv_close((uv_handle_t *)&all->timer, NULL);
}

static void finish(struct lingerer *lingerer)
{
    struct lingerers *all = lingerer->all;
    DL_DELETE(all->list, lingerer);
    all->count--;
    all->unsent_bytes -= lingerer->unsent.length;
    buffer_free(&lingerer->unsent);
    uv_close((uv_handle_t *)&lingerer->poll, free_lingerer);
    close(lingerer->socket);
    close_timer_if_done(all);
}

/* False once there is nothing more to wait for. */
static bool discard_input(struct lingerer *lingerer)
{
    char unused[64 * KIB]; /* MSG_TRUNC copies nothing */
    ssize_t count = recv(lingerer->socket, unused, sizeof unused, MSG_TRUNC);
    if (count <= 0)
        return socket_would_block(count);
    lingerer->discarded += (size_t)count;
    return lingerer->discarded < DISCARDED_BYTES_MAX;
}

static void send_unsent(struct lingerer *lingerer)
{
    size_t count = socket_send_some(lingerer->socket, buffer_slice(&lingerer->unsent));
    buffer_consume(&lingerer->unsent, count);
    lingerer->all->unsent_bytes -= count;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct lingerer *lingerer)
{
    bool has_unsent = lingerer->unsent.length > 0;
    if (!has_unsent) {
        buffer_free(&lingerer->unsent);
        shutdown(lingerer->socket, SHUT_WR);
    }
    uv_poll_start(&lingerer->poll, UV_READABLE | (has_unsent ? UV_WRITABLE : 0), on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct lingerer *lingerer = poll->data;
    if (events & UV_WRITABLE) {
        send_unsent(lingerer);
        watch(lingerer);
    }
    if (status < 0 || (events & UV_READABLE && !discard_input(lingerer)))
        finish(lingerer);
}

static void on_timer(uv_timer_t *timer)
{
    struct lingerers *all = timer->data;
    uint64_t now = uv_now(timer->loop);
    while (all->list && (all->is_ending || all->list->deadline <= now))
        finish(all->list);
    if (all->list)
        uv_timer_start(timer, on_timer, all->list->deadline - now, 0);
}

void linger_init(struct lingerers *lingerers, uv_loop_t *loop)
{
    *lingerers = (struct lingerers){.timer.data = lingerers};
    uv_timer_init(loop, &lingerers->timer);
}

void linger_add(struct lingerers *lingerers, int socket, struct slice unsent)
{
    uv_loop_t *loop = lingerers->timer.loop;
    struct lingerer *lingerer = memory_new(1, sizeof *lingerer);
    if (uv_poll_init_socket(loop, &lingerer->poll, socket) != 0) {
        free(lingerer);
        close(socket);
        return;
    }
    lingerer->poll.data = lingerer;
    lingerer->all = lingerers;
    lingerer->socket = socket;
    lingerer->deadline = uv_now(loop) + LINGER_MILLISECONDS;
    if (lingerers->unsent_bytes + unsent.length <= UNSENT_BYTES_MAX)
        buffer_append_slice(&lingerer->unsent, unsent);
    lingerers->unsent_bytes += lingerer->unsent.length;
    if (lingerers->count++ == 0)
        uv_timer_start(&lingerers->timer, on_timer, LINGER_MILLISECONDS, 0);
    DL_APPEND(lingerers->list, lingerer);
    watch(lingerer);
}

bool linger_evict(struct lingerers *lingerers)
{
    if (!lingerers->list)
        return false;
    finish(lingerers->list);
    return true;
}

void linger_end(struct lingerers *lingerers)
{
    lingerers->is_ending = true;
    uv_update_time(lingerers->timer.loop);
    uv_timer_start(&lingerers->timer, on_timer, ENDING_MILLISECONDS, 0);
    close_timer_if_done(lingerers);
}
