#include "broker/listener.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "broker/connection.h"
#include "reading/render.h"

#define TICK_MILLISECONDS 500
#define OFFERED_BYTES_MAX (4 * MIB)

struct listener {
    struct connections connections; /* first, so that one pointer serves for both */
    struct listener_options options;
    struct broker *broker;
    struct snapshot *snapshot;
    pthread_t thread;
    uv_loop_t loop;
    struct acceptor *acceptor;
    uv_timer_t ticker;
    uv_async_t waker;
    uv_check_t flusher;
    atomic_bool stopping, has_new_settings;
    struct buffer announcing;

    struct buffer rendered, topic, payload; /* of the thread that offers readings */

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t drained;
    struct broker_status status;
    struct listener_settings settings;
    struct buffer offered; /* party, topic and payload, again and again */
};

static void adopt_settings(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    listener->has_new_settings = false;
    struct broker_settings settings = listener->settings.broker;
    connections_set_certificates(&listener->connections, listener->settings.certificates);
    pthread_mutex_unlock(&listener->lock);
    broker_configure(listener->broker, settings);
}

/* Before any event, so that a change of rights holds from the moment that it is made. */
static void bring_up_to_date(struct connections *connections)
{
    struct listener *listener = (struct listener *)connections;
    broker_set_time(listener->broker, clock_now(), clock_steady());
    if (catalog_refresh(listener->options.catalog, &listener->snapshot))
        broker_set_snapshot(listener->broker, listener->snapshot);
    if (listener->has_new_settings)
        adopt_settings(listener);
}

static void publish_status(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    listener->status = broker_status(listener->broker);
    pthread_mutex_unlock(&listener->lock);
}

static void on_tick(uv_timer_t *ticker)
{
    struct listener *listener = ticker->data;
    bring_up_to_date(&listener->connections);
    broker_tick(listener->broker);
    connections_flush(&listener->connections);
    log_submit(listener->options.log);
    publish_status(listener);
    if (broker_status(listener->broker).clients == 0)
        uv_timer_stop(ticker);
}

/* Ends each turn of the loop: one group for the log, and one write for each socket. */
static void on_turn_end(uv_check_t *flusher)
{
    struct listener *listener = flusher->data;
    /* Before a SUBACK leaves, so that readings which follow it are offered. */
    publish_status(listener);
    log_submit(listener->options.log);
    uint64_t clients = broker_status(listener->broker).clients;
    connections_flush(&listener->connections);
    if (broker_end_turn(listener->broker))
        uv_async_send(&listener->waker);
    connections_flush(&listener->connections);
    if (broker_status(listener->broker).clients != clients) {
        publish_status(listener);
        log_submit(listener->options.log); /* their wills */
    }
    if (clients > 0 && !uv_is_active((uv_handle_t *)&listener->ticker))
        uv_timer_start(&listener->ticker, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
}

static void announce_offered(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    struct buffer taken = listener->offered;
    listener->offered = listener->announcing;
    listener->offered.length = 0;
    listener->announcing = taken;
    pthread_cond_signal(&listener->drained);
    pthread_mutex_unlock(&listener->lock);

    for (struct reader reader = {.rest = buffer_slice(&taken)}; reader_has_more(&reader);) {
        uint64_t party = reader_varint(&reader);
        struct slice topic = reader_sized(&reader);
        broker_announce(listener->broker, party, topic, reader_sized(&reader));
    }
}

static void follow_log(struct listener *listener)
{
    struct log_status status = log_status(listener->options.log);
    broker_log_advanced(listener->broker, status.acknowledged);
    if (status.state == LOG_FAILED)
        broker_log_failed(listener->broker);
}

static void on_wake(uv_async_t *waker)
{
    struct listener *listener = waker->data;
    bring_up_to_date(&listener->connections);
    follow_log(listener);
    announce_offered(listener);
    if (listener->stopping)
        uv_stop(&listener->loop);
}

static void wake(void *listener)
{
    uv_async_send(&((struct listener *)listener)->waker);
}

static int store(void *log, const struct log_record *record, log_position *position,
                 struct error *err)
{
    return log_append(log, record, position, err);
}

static void *run(void *listener)
{
    uv_run(&((struct listener *)listener)->loop, UV_RUN_DEFAULT);
    return NULL;
}

static void close_if_own(uv_handle_t *handle, void *listener)
{
    if (handle->data == listener)
        uv_close(handle, NULL);
}

static void listener_free(struct listener *listener)
{
    uv_walk(&listener->loop, close_if_own, listener);
    acceptor_stop(listener->acceptor);
    connections_end(&listener->connections);
    uv_run(&listener->loop, UV_RUN_DEFAULT);
    uv_loop_close(&listener->loop);
    broker_free(listener->broker);
    snapshot_release(listener->snapshot);
    certificates_release(listener->settings.certificates);
    buffer_free(&listener->announcing);
    buffer_free(&listener->offered);
    buffer_free(&listener->rendered);
    buffer_free(&listener->topic);
    buffer_free(&listener->payload);
    free(listener);
}

static int start_handles(struct listener *listener, struct error *err)
{
    uv_loop_t *loop = &listener->loop;
    listener->ticker.data = listener->waker.data = listener->flusher.data = listener;
    uv_timer_init(loop, &listener->ticker);
    uv_check_init(loop, &listener->flusher);
    uv_check_start(&listener->flusher, on_turn_end);
    int status = uv_async_init(loop, &listener->waker, on_wake);
    if (status != 0)
        return error_system(err, -status, "cannot start the event loop");
    listener->acceptor = acceptor_start(&listener->options.acceptor, &listener->connections, err);
    return listener->acceptor ? 0 : -1;
}

struct listener *listener_start(const struct listener_options *options, struct error *err)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    int status = uv_loop_init(&listener->loop);
    if (status != 0) {
        error_format_system(err, -status, "cannot make the event loop");
        free(listener);
        return NULL;
    }
    listener->options = *options;
    listener->broker = broker_new(&(struct broker_options){store, options->log});
    connections_init(&listener->connections, &listener->loop, listener->broker, bring_up_to_date);
    pthread_mutex_init(&listener->lock, NULL);
    pthread_cond_init(&listener->drained, NULL);
    if (start_handles(listener, err) < 0) {
        listener_free(listener);
        return NULL;
    }
    listener_configure(listener, options->settings);
    log_watch(options->log, wake, listener);
    catalog_watch(options->catalog, wake, listener);
    listener->thread = thread_start("mqtt", run, listener);
    return listener;
}

void listener_stop(struct listener *listener)
{
    if (!listener)
        return;
    struct log *log = listener->options.log;
    listener->stopping = true;
    wake(listener);
    pthread_join(listener->thread, NULL);
    log_watch(log, NULL, NULL);
    catalog_watch(listener->options.catalog, NULL, NULL);

    /* All that is logged is acknowledged, or its sender would send it again. Acknowledging lets
     * stalled clients log more, hence the loop. */
    struct error err;
    for (log_position end = LOG_START; end != log_status(log).end;) {
        end = log_status(log).end;
        log_sync(log, end, &err);
        follow_log(listener);
    }
    broker_shut_down(listener->broker);
    connections_flush(&listener->connections);
    listener_free(listener);
}

void listener_configure(struct listener *listener, struct listener_settings settings)
{
    certificates_retain(settings.certificates);
    pthread_mutex_lock(&listener->lock);
    certificates_release(listener->settings.certificates);
    listener->settings = settings;
    listener->has_new_settings = true;
    pthread_mutex_unlock(&listener->lock);
    wake(listener);
}

struct broker_status listener_status(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    struct broker_status status = listener->status;
    pthread_mutex_unlock(&listener->lock);
    return status;
}

static void hand_over_rendered(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    while (listener->offered.length > OFFERED_BYTES_MAX)
        pthread_cond_wait(&listener->drained, &listener->lock);
    buffer_append_slice(&listener->offered, buffer_slice(&listener->rendered));
    pthread_mutex_unlock(&listener->lock);
    listener->rendered.length = 0;
    wake(listener);
}

static void offer_stream(struct listener *listener, const struct document *stream,
                         const struct schema *schema, const struct batch *readings)
{
    for (size_t row = 0; row < readings->rows; row++) {
        listener->topic.length = listener->payload.length = 0;
        render_stream_topic(&listener->topic, stream->name,
                            batch_text(readings, READING_DEVICE, row));
        render_reading(&listener->payload, schema, readings, row);
        buffer_append_varint(&listener->rendered, stream->owner);
        buffer_append_sized(&listener->rendered, buffer_slice(&listener->topic));
        buffer_append_sized(&listener->rendered, buffer_slice(&listener->payload));
        if (row + 1 == readings->rows || listener->rendered.length > OFFERED_BYTES_MAX / 4)
            hand_over_rendered(listener);
    }
}

void listener_offer_readings(void *opaque, const struct stream_readings *streams, size_t count)
{
    for (size_t i = 0; i < count && listener_status(opaque).stream_subscriptions > 0; i++)
        offer_stream(opaque, streams[i].stream, streams[i].schema, streams[i].batch);
}
