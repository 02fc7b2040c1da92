/* Each link has a thread. So has each session that a link has left behind, while it is dropped. */
#include "network/link/dialer.h"

#include "access/party.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "network/link/call.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

/* The wait after a failure doubles from the one to the other. */
#define WAIT_FIRST (100 * MILLISECOND)
#define WAIT_LAST (5 * SECOND)
#define LEAVERS_MAX 64

struct worker {
    struct dialer *dialer;
    struct caller caller;
    char *client_id;
    pthread_t thread;
    bool has_thread;
    bool is_interrupted, has_left; /* under the dialer's `lock` */
    struct worker *next;
};

struct dialer {
    struct dialer_options options;
    pthread_mutex_t following; /* held throughout a change to the lists */
    pthread_mutex_t lock;      /* held for each step of one, and to read them */
    pthread_cond_t changed;
    struct worker *workers;
    struct worker *leavers; /* whose links have gone or moved */
};

/* A leaver would drop the new session too, if two addresses lead to one broker. */
static bool is_held_up(const struct worker *worker)
{
    for (const struct worker *each = worker->dialer->leavers; each; each = each->next)
        if (!each->has_left && strcmp(each->client_id, worker->client_id) == 0)
            return true;
    return false;
}

/* False if it has been interrupted. */
static bool await_try(struct worker *worker, int64_t deadline)
{
    struct dialer *dialer = worker->dialer;
    pthread_mutex_lock(&dialer->lock);
    while (!worker->is_interrupted && clock_steady() < deadline)
        thread_wait_until(&dialer->changed, &dialer->lock, deadline);
    while (!worker->is_interrupted && is_held_up(worker))
        pthread_cond_wait(&dialer->changed, &dialer->lock);
    bool goes_on = !worker->is_interrupted;
    pthread_mutex_unlock(&dialer->lock);
    return goes_on;
}

static bool is_interrupted(struct worker *worker)
{
    pthread_mutex_lock(&worker->dialer->lock);
    bool result = worker->is_interrupted;
    pthread_mutex_unlock(&worker->dialer->lock);
    return result;
}

static void *keep_connected(void *context)
{
    struct worker *worker = context;
    struct caller *caller = &worker->caller;
    int64_t wait = 0;
    /* Up to a quarter sooner, so that the links to one hub do not all come back at once. */
    while (await_try(worker, clock_steady() + wait - clock_steady() % (wait / 4 + 1))) {
        struct error err;
        if (call_make(caller, &err) == 0 || is_interrupted(worker)) {
            wait = WAIT_FIRST;
            continue;
        }
        wait = caller->was_fruitful || wait == 0 ? WAIT_FIRST : MIN(2 * wait, WAIT_LAST);
        health_fail(&caller->health, &err);
    }
    return NULL;
}

static void *leave(void *context)
{
    struct worker *worker = context;
    const struct caller *caller = &worker->caller;
    handshake_forsake(&(struct dial){caller->link, caller->options->identity, caller->interrupter,
                                     true, caller->session.dialect});
    pthread_mutex_lock(&worker->dialer->lock);
    worker->has_left = true;
    pthread_cond_broadcast(&worker->dialer->changed);
    pthread_mutex_unlock(&worker->dialer->lock);
    return NULL;
}

static void start_worker(struct dialer *dialer, const struct document *link)
{
    const struct dialer_options *options = &dialer->options;
    struct worker *worker = memory_new(1, sizeof *worker);
    struct caller *caller = &worker->caller;
    worker->dialer = dialer;
    worker->client_id = link_client_id(link, options->identity);
    caller->options = options;
    caller->link = document_retain(link);
    far_session_init(&caller->session, catalog_database(options->catalog), link, options->identity);
    health_init(&caller->health, link);
    caller->interrupter = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    worker->has_thread = caller->interrupter >= 0;
    if (worker->has_thread) {
        worker->thread = thread_start("link", keep_connected, worker);
    } else {
        struct error err;
        error_format_system(&err, errno, "it cannot start until a link is next changed");
        health_fail(&caller->health, &err);
    }
    pthread_mutex_lock(&dialer->lock);
    LL_PREPEND(dialer->workers, worker);
    pthread_mutex_unlock(&dialer->lock);
}

static void interrupt(struct worker *worker)
{
    pthread_mutex_lock(&worker->dialer->lock);
    worker->is_interrupted = true;
    pthread_cond_broadcast(&worker->dialer->changed);
    pthread_mutex_unlock(&worker->dialer->lock);
    if (worker->has_thread)
        eventfd_write(worker->caller.interrupter, 1);
}

/* Waits for its thread, and takes it off the list. */
static void retire(struct worker **list, struct worker *worker)
{
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    pthread_mutex_lock(&worker->dialer->lock);
    LL_DELETE(*list, worker);
    pthread_mutex_unlock(&worker->dialer->lock);
}

static void free_worker(struct worker *worker)
{
    struct caller *caller = &worker->caller;
    if (worker->has_thread)
        close(caller->interrupter);
    health_free(&caller->health);
    bridge_free(&caller->bridge);
    far_session_free(&caller->session);
    document_release(caller->link);
    free(worker->client_id);
    free(worker);
}

/* Returns how many are still at work. */
static size_t reap_leavers(struct dialer *dialer)
{
    size_t count = 0;
    struct worker *next = NULL;
    for (struct worker *each = dialer->leavers; each; each = next) {
        next = each->next;
        pthread_mutex_lock(&dialer->lock);
        bool has_left = each->has_left;
        pthread_mutex_unlock(&dialer->lock);
        count += !has_left;
        if (has_left) {
            retire(&dialer->leavers, each);
            free_worker(each);
        }
    }
    return count;
}

/* Whether no link will go back to its session, and it may still connect to drop that. */
static bool must_leave(const struct worker *worker, const struct snapshot *snapshot)
{
    const struct caller *caller = &worker->caller;
    const struct document *link = caller->link;
    if (!caller->session.is_known ||
        party_check_link(snapshot, link->owner, link_spec(link)->address, &(struct error){0}) < 0)
        return false;
    const struct document *later = snapshot_find_id(snapshot, &link_kind, link->id);
    char *place = later ? far_session_place(later, caller->options->identity) : NULL;
    bool stays = place && strcmp(place, caller->session.place) == 0;
    free(place);
    return !stays;
}

static void dismiss(struct worker *worker, const struct snapshot *snapshot)
{
    struct dialer *dialer = worker->dialer;
    interrupt(worker);
    retire(&dialer->workers, worker);
    if (reap_leavers(dialer) >= LEAVERS_MAX || !must_leave(worker, snapshot)) {
        free_worker(worker);
        return;
    }
    eventfd_read(worker->caller.interrupter, &(eventfd_t){0});
    pthread_mutex_lock(&dialer->lock);
    LL_PREPEND(dialer->leavers, worker);
    pthread_mutex_unlock(&dialer->lock);
    worker->thread = thread_start("link", leave, worker);
}

static struct worker *find_worker(const struct dialer *dialer, const struct document *link)
{
    struct worker *each = dialer->workers;
    while (each && !link_is_same(each->caller.link, link))
        each = each->next;
    return each;
}

void dialer_follow(struct dialer *dialer)
{
    if (!dialer)
        return;
    pthread_mutex_lock(&dialer->following);
    struct snapshot *snapshot = catalog_snapshot(dialer->options.catalog);
    struct worker *next = NULL;
    for (struct worker *each = dialer->workers; each; each = next) {
        next = each->next;
        const struct document *link = each->caller.link;
        if (!each->has_thread ||
            !link_is_same(link, snapshot_find(snapshot, &link_kind, link->name)))
            dismiss(each, snapshot);
    }
    const struct shelf *links = snapshot_shelf(snapshot, &link_kind);
    for (size_t i = 0; i < links->count; i++)
        if (!find_worker(dialer, links->documents[i]))
            start_worker(dialer, links->documents[i]);
    snapshot_release(snapshot);
    pthread_mutex_unlock(&dialer->following);
}

void dialer_describe(struct dialer *dialer, const struct document *link, json_t *status)
{
    json_object_set_new(status, "state", json_string("connecting"));
    pthread_mutex_lock(&dialer->lock);
    struct worker *worker = find_worker(dialer, link);
    if (worker)
        health_describe(&worker->caller.health, status);
    pthread_mutex_unlock(&dialer->lock);
}

struct dialer *dialer_start(const struct dialer_options *options)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct dialer *dialer = memory_new(1, sizeof *dialer);
    dialer->options = *options;
    pthread_mutex_init(&dialer->following, NULL);
    pthread_mutex_init(&dialer->lock, NULL);
    pthread_cond_init(&dialer->changed, NULL);
    dialer_follow(dialer);
    return dialer;
}

static void stop_all(struct worker **list)
{
    for (struct worker *each = *list; each; each = each->next)
        interrupt(each);
    for (struct worker *each; (each = *list);) {
        retire(list, each);
        free_worker(each);
    }
}

void dialer_stop(struct dialer *dialer)
{
    if (!dialer)
        return;
    stop_all(&dialer->workers);
    stop_all(&dialer->leavers);
    pthread_cond_destroy(&dialer->changed);
    pthread_mutex_destroy(&dialer->lock);
    pthread_mutex_destroy(&dialer->following);
    free(dialer);
    curl_global_cleanup();
}
