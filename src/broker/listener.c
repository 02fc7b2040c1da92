#include "broker/listener.h"

#include "access/credential.h"
#include "access/policy/alerts.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "broker/errand.h"
#include "broker/supply/supplier.h"
#include "broker/transport/connection.h"

#include <utlist.h>

#define LAST_SAVE_PATIENCE (20 * SECOND)
#define POST_PATIENCE (5 * SECOND)

/* A call of listener_post, on its caller's stack. */
struct post {
    const struct posting *postings;
    size_t count, taken;
    bool is_over;
    int result;
    log_position position;
    struct error *err;
    struct post *prev, *next;
};

/* Work for the loop's thread, on its caller's stack. */
struct errand {
    errand_work *run;
    void *context;
};

struct listener {
    struct connections connections;
    struct listener_options options;
    struct broker *broker;
    struct supplier *supplier;
    struct alerts *alerts;
    struct snapshot *snapshot;
    uint64_t readership_version; /* of the one that the supplier has */
    bool is_restored;
    pthread_t thread;
    uv_loop_t loop;
    struct acceptor *acceptor;
    uv_timer_t ticker, peer_timer;
    uv_async_t waker;
    uv_check_t flusher;
    atomic_bool stopping, has_new_settings;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t errand_done, posted;
    struct post *posts;    /* that are waiting for the loop */
    struct errand *errand; /* that is waiting for the loop; one a turn */
    struct broker_status status;
    struct listener_settings settings;

    /* Not `lock`, which is held over calls to the broker: the desk sends tasks from within those.
     */
    pthread_mutex_t task_lock;
    struct buffer tasks; /* each a unit's number and a sized payload */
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

static void tell_peer_desk(struct listener *listener)
{
    const struct peer_desk *desk = listener->options.peers;
    if (desk && listener->is_restored)
        desk->follow(desk->context, listener->broker, listener->snapshot);
}

/* Before any event, so that a change of rights holds from the moment that it is made. */
static void bring_up_to_date(struct connections *connections)
{
    struct listener *listener = CONTAINER_OF(connections, struct listener, connections);
    broker_set_time(listener->broker, clock_now(), clock_steady());
    if (catalog_refresh(listener->options.catalog, &listener->snapshot)) {
        broker_set_snapshot(listener->broker, listener->snapshot);
        tell_peer_desk(listener);
    }
    if (listener->has_new_settings)
        adopt_settings(listener);
}

static void publish_status(struct listener *listener)
{
    struct broker_status status = broker_status(listener->broker);
    supplier_want_readings(listener->supplier, status.stream_subscriptions > 0);
    if (status.readership_version != listener->readership_version) {
        struct readership readership = {0};
        broker_readership(listener->broker, &readership);
        supplier_set_readership(listener->supplier, &readership);
        listener->readership_version = status.readership_version;
    }
    if (status.awaited > listener->status.awaited)
        log_hurry(listener->options.log, status.awaited);
    *listener->options.needed = status.needed;
    pthread_mutex_lock(&listener->lock);
    listener->status = status;
    pthread_mutex_unlock(&listener->lock);
}

struct password_work {
    uv_work_t request;
    struct password_check *check;
};

static void check_password(uv_work_t *request)
{
    struct password_check *check = CONTAINER_OF(request, struct password_work, request)->check;
    check->matches = credential_password_matches(check->credential, buffer_slice(&check->password));
}

static void on_password_checked(uv_work_t *request, int status)
{
    (void)status;
    struct password_work *work = CONTAINER_OF(request, struct password_work, request);
    struct listener *listener = request->data;
    bring_up_to_date(&listener->connections);
    broker_password_checked(listener->broker, work->check);
    free(work);
}

static void follow_log(struct listener *listener)
{
    struct log_status status = log_status(listener->options.log);
    broker_set_log(listener->broker, &status);
}

struct inquiry_work {
    uv_work_t request;
    struct inquiry *inquiry;
};

static void serve_inquiry(uv_work_t *request)
{
    const struct listener *listener = request->data;
    struct inquiry *inquiry = CONTAINER_OF(request, struct inquiry_work, request)->inquiry;
    inquiry->service->serve(listener->options.service_context, inquiry);
}

static void on_inquiry_served(uv_work_t *request, int status)
{
    (void)status;
    struct inquiry_work *work = CONTAINER_OF(request, struct inquiry_work, request);
    struct listener *listener = request->data;
    bring_up_to_date(&listener->connections);
    broker_inquiry_served(listener->broker, work->inquiry);
    follow_log(listener);
    free(work);
}

/* Gives other threads what the broker must not wait for. */
static void delegate(struct listener *listener)
{
    for (struct fetch *fetch; (fetch = broker_next_fetch(listener->broker));)
        supplier_ask(listener->supplier, fetch);
    for (struct password_check *check; (check = broker_next_password_check(listener->broker));) {
        struct password_work *work = memory_new(1, sizeof *work);
        work->request.data = listener;
        work->check = check;
        uv_queue_work(&listener->loop, &work->request, check_password, on_password_checked);
    }
    for (struct inquiry *inquiry; (inquiry = broker_next_inquiry(listener->broker));) {
        struct inquiry_work *work = memory_new(1, sizeof *work);
        work->request.data = listener;
        work->inquiry = inquiry;
        uv_queue_work(&listener->loop, &work->request, serve_inquiry, on_inquiry_served);
    }
}

static void on_tick(uv_timer_t *ticker)
{
    struct listener *listener = ticker->data;
    bring_up_to_date(&listener->connections);
    broker_tick(listener->broker);
    /* Timers run before the loop sleeps, and the end of the turn only after. */
    uv_async_send(&listener->waker);
}

static void schedule_tick(struct listener *listener)
{
    int64_t interval = broker_tick_interval(listener->broker);
    uint64_t milliseconds = (uint64_t)(interval / MILLISECOND);
    if (interval != NEVER && (!uv_is_active((uv_handle_t *)&listener->ticker) ||
                              uv_timer_get_due_in(&listener->ticker) > milliseconds))
        uv_timer_start(&listener->ticker, on_tick, milliseconds, 0);
}

static void on_peer_timer(uv_timer_t *timer)
{
    listener_wake(timer->data);
}

static void tend_peers(struct listener *listener)
{
    const struct peer_desk *desk = listener->options.peers;
    int64_t now = clock_steady();
    int64_t due = desk ? desk->tend(desk->context, clock_now(), now) : NEVER;
    if (due != NEVER)
        uv_timer_start(&listener->peer_timer, on_peer_timer,
                       (uint64_t)(MAX(due - now, 0) / MILLISECOND) + 1, 0);
}

/* Ends each turn of the loop: one group for the log, and one write for each socket. */
static void on_turn_end(uv_check_t *flusher)
{
    struct listener *listener = flusher->data;
    bring_up_to_date(&listener->connections);
    /* Before a SUBACK or a fetch leaves, so that the readings which follow it are announced. */
    publish_status(listener);
    broker_save(listener->broker);
    log_submit(listener->options.log);
    connections_flush(&listener->connections);
    tend_peers(listener);
    delegate(listener);
    if (broker_end_turn(listener->broker))
        uv_async_send(&listener->waker);
    log_submit(listener->options.log);
    publish_status(listener);
    schedule_tick(listener);
}

static void take_postings(struct listener *listener, struct post *post)
{
    for (post->result = 0; post->result == 0 && post->taken < post->count;) {
        const struct posting *next = &post->postings[post->taken];
        post->result = broker_post(listener->broker, next->party, next->topic, next->payload,
                                   &post->position, post->err);
        post->taken += post->result == 0;
    }
}

/* What the log is too busy for is tried again when that wakes the loop. */
static void take_posts(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    for (struct post *post; (post = listener->posts);) {
        take_postings(listener, post);
        if (post->result < 0 && post->err->code == ERROR_BUSY)
            break;
        post->is_over = true;
        DL_DELETE(listener->posts, post);
        pthread_cond_broadcast(&listener->posted);
    }
    pthread_mutex_unlock(&listener->lock);
}

static void run_errand(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    if (listener->errand) {
        listener->errand->run(listener->broker, listener->errand->context);
        listener->errand = NULL;
        pthread_cond_broadcast(&listener->errand_done);
    }
    pthread_mutex_unlock(&listener->lock);
}

static void send_tasks(struct listener *listener)
{
    pthread_mutex_lock(&listener->task_lock);
    struct buffer tasks = listener->tasks;
    listener->tasks = (struct buffer){0};
    pthread_mutex_unlock(&listener->task_lock);
    for (struct reader reader = {.rest = buffer_slice(&tasks)}; reader_has_more(&reader);) {
        uint64_t unit = reader_varint(&reader);
        broker_send_task(listener->broker, unit, reader_sized(&reader));
    }
    buffer_free(&tasks);
}

/* The broker must judge what the supplier brings by documents no older than the supplier's. */
static void on_wake(uv_async_t *waker)
{
    struct listener *listener = waker->data;
    for (struct fetch *fetch; (fetch = supplier_take_answer(listener->supplier));) {
        bring_up_to_date(&listener->connections);
        broker_fetched(listener->broker, fetch);
    }
    struct slice readings = supplier_take_readings(listener->supplier);
    bring_up_to_date(&listener->connections);
    take_posts(listener); /* before stalled publishers fill the log again */
    follow_log(listener);
    broker_announce_readings(listener->broker, readings);
    send_tasks(listener);
    run_errand(listener);
    if (listener->stopping)
        uv_stop(&listener->loop);
}

void listener_wake(struct listener *listener)
{
    uv_async_send(&listener->waker);
}

static void wake(void *listener)
{
    listener_wake(listener);
}

/* So a change holds for every write from before catalog_change returns. */
static void on_change(void *listener)
{
    connections_outdate(&((struct listener *)listener)->connections);
    wake(listener);
}

static int store(void *listener, const struct log_record *record, log_position *position,
                 struct error *err)
{
    return log_append(((struct listener *)listener)->options.log, record, position, err);
}

static void warn(void *listener, const char *words)
{
    if (connections_may_complain(&((struct listener *)listener)->connections))
        report(REPORT_WARNING, "%s", words);
}

static void audit(void *listener, const struct audit_entry *entry)
{
    audit_record(((struct listener *)listener)->options.audit, entry);
}

static bool can_audit(void *listener)
{
    return audit_check_room(((struct listener *)listener)->options.audit, &(struct error){0}) == 0;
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
    buffer_free(&listener->tasks);
    alerts_free(listener->alerts);
    snapshot_release(listener->snapshot);
    certificates_release(listener->settings.certificates);
    free(listener);
}

static int start_handles(struct listener *listener, struct error *err)
{
    uv_loop_t *loop = &listener->loop;
    listener->ticker.data = listener->waker.data = listener->flusher.data = listener;
    listener->peer_timer.data = listener;
    uv_timer_init(loop, &listener->ticker);
    uv_timer_init(loop, &listener->peer_timer);
    uv_check_init(loop, &listener->flusher);
    uv_check_start(&listener->flusher, on_turn_end);
    int status = uv_async_init(loop, &listener->waker, on_wake);
    if (status != 0)
        return error_system(err, -status, "cannot start the event loop");
    listener->acceptor = acceptor_start(&listener->options.acceptor, &listener->connections, err);
    return listener->acceptor ? 0 : -1;
}

static int read_log(void *log, log_position from, broker_visit *visit, void *context,
                    struct error *err)
{
    struct log_cursor *cursor = log_cursor_open(log, from);
    struct log_batch batch;
    int result = 0;
    while ((result = log_cursor_next(cursor, &batch, err)) > 0)
        for (size_t i = 0; i < batch.count; i++)
            visit(context, &batch.records[i]);
    log_cursor_close(cursor);
    return result;
}

static int restore(struct listener *listener, struct error *err)
{
    struct log *log = listener->options.log;
    struct log_record checkpoint = {0};
    if (log_find_last(log, LOG_CHECKPOINT, &checkpoint, err) < 0)
        return -1;
    bring_up_to_date(&listener->connections);
    struct broker_past past = {log_status(log), checkpoint.reference, read_log, log};
    if (broker_restore(listener->broker, &past, err) < 0)
        return -1;
    listener->is_restored = true;
    tell_peer_desk(listener);
    return 0;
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
    listener->alerts = alerts_new();
    listener->broker = broker_new(&(struct broker_options){store, warn, audit, can_audit, listener,
                                                           listener->alerts, options->log_age / 8});
    broker_set_services(listener->broker, options->services);
    broker_set_desk(listener->broker, options->units);
    if (options->peers)
        broker_set_peer_desk(listener->broker, options->peers);
    connections_init(&listener->connections, &listener->loop, listener->broker, bring_up_to_date);
    pthread_mutex_init(&listener->lock, NULL);
    pthread_mutex_init(&listener->task_lock, NULL);
    pthread_cond_init(&listener->errand_done, NULL);
    pthread_cond_init(&listener->posted, NULL);
    int result = start_handles(listener, err);
    if (result == 0)
        listener_configure(listener, options->settings);
    if (result < 0 || restore(listener, err) < 0) {
        listener_free(listener);
        return NULL;
    }
    listener->supplier = supplier_start(&(struct supplier_options){
        options->log, options->catalog, options->lake, options->refinery, wake, listener});
    log_watch(options->log, wake, listener);
    catalog_watch(options->catalog, on_change, listener);
    listener->thread = thread_start("mqtt", run, listener);
    return listener;
}

/* All that is logged is acknowledged, or its sender would send it again. Acknowledging lets stalled
 * clients log more, hence the loop. */
static void acknowledge_all(struct listener *listener)
{
    struct log *log = listener->options.log;
    for (log_position end = LOG_START; end != log_status(log).end;) {
        end = log_status(log).end;
        log_sync(log, end, &(struct error){0});
        follow_log(listener);
    }
}

static void save_last(struct listener *listener)
{
    struct log *log = listener->options.log;
    int64_t deadline = clock_steady() + LAST_SAVE_PATIENCE;
    while (!broker_save(listener->broker)) {
        if (log_status(log).state != LOG_RUNNING || clock_steady() > deadline) {
            report(REPORT_WARNING, "the latest wills and changes to sessions could not be stored");
            return;
        }
        log_submit(log);
        clock_sleep(MILLISECOND);
    }
}

void listener_stop(struct listener *listener)
{
    if (!listener)
        return;
    pthread_mutex_lock(&listener->task_lock);
    listener->stopping = true;
    pthread_mutex_unlock(&listener->task_lock);
    wake(listener);
    pthread_join(listener->thread, NULL);
    log_watch(listener->options.log, NULL, NULL);
    catalog_watch(listener->options.catalog, NULL, NULL);
    for (struct fetch *fetch = supplier_stop(listener->supplier), *next; fetch; fetch = next) {
        next = fetch->next;
        broker_abandon_fetch(listener->broker, fetch);
    }
    acknowledge_all(listener);
    broker_shut_down(listener->broker);
    connections_flush(&listener->connections);
    save_last(listener);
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

int listener_post(struct listener *listener, const struct posting *postings, size_t count,
                  struct error *err)
{
    struct post post = {.postings = postings, .count = count, .err = err};
    int64_t deadline = clock_steady() + POST_PATIENCE;
    pthread_mutex_lock(&listener->lock);
    DL_APPEND(listener->posts, &post);
    wake(listener);
    while (!post.is_over && thread_wait_until(&listener->posted, &listener->lock, deadline))
        continue;
    if (!post.is_over) {
        DL_DELETE(listener->posts, &post);
        post.result = error_set(err, ERROR_BUSY, "the log is too far behind to take a notice");
    }
    pthread_mutex_unlock(&listener->lock);
    return post.result < 0 ? -1 : log_sync(listener->options.log, LOG_AFTER(post.position), err);
}

void listener_send_task(struct listener *listener, uint64_t unit, struct slice payload)
{
    pthread_mutex_lock(&listener->task_lock);
    if (!listener->stopping) {
        buffer_append_varint(&listener->tasks, unit);
        buffer_append_sized(&listener->tasks, payload);
        wake(listener);
    }
    pthread_mutex_unlock(&listener->task_lock);
}

struct broker_status listener_status(struct listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    struct broker_status status = listener->status;
    pthread_mutex_unlock(&listener->lock);
    status.renderings = supplier_renderings(listener->supplier);
    return status;
}

void listener_run(struct listener *listener, errand_work *work, void *context)
{
    struct errand errand = {work, context};
    pthread_mutex_lock(&listener->lock);
    while (listener->errand)
        pthread_cond_wait(&listener->errand_done, &listener->lock);
    listener->errand = &errand;
    wake(listener);
    while (listener->errand == &errand)
        pthread_cond_wait(&listener->errand_done, &listener->lock);
    pthread_mutex_unlock(&listener->lock);
}

struct adoption {
    struct connections *connections;
    const struct link_end *end;
};

static void adopt(struct broker *broker, void *context)
{
    (void)broker;
    const struct adoption *adoption = context;
    const struct link_end *end = adoption->end;
    struct client *client =
        connection_open(adoption->connections, end->socket, end->far_address, (struct layers){0});
    if (client)
        broker_vouch_for_link(client, end->party, end->name);
}

void listener_adopt(struct listener *listener, const struct link_end *end)
{
    listener_run(listener, adopt, &(struct adoption){&listener->connections, end});
}

int listener_port(const struct listener *listener, struct layers layers)
{
    const struct acceptor_options *options = &listener->options.acceptor;
    for (size_t i = 0; i < options->socket_count; i++) {
        const struct listening_socket *each = &options->sockets[i];
        if (each->layers.has_tls != layers.has_tls ||
            each->layers.has_websocket != layers.has_websocket)
            continue;
        char address[SOCKET_ADDRESS_SIZE];
        socket_local_address(each->socket, address);
        return (int)strtol(strrchr(address, ':') + 1, NULL, 10);
    }
    return 0;
}

struct alerts *listener_alerts(struct listener *listener)
{
    return listener->alerts;
}

struct log *listener_log(const struct listener *listener)
{
    return listener->options.log;
}
