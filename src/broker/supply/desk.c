#include "broker/supply/desk.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"

#define RETRY_INTERVAL (250 * MILLISECOND)
#define REST_AFTER (30 * SECOND)

struct desk {
    struct desk_options options;
    pthread_t thread;
    atomic_bool stopping;

    /* The thread's own. */
    struct fetch_queue in_hand;
    struct fetch_queue failed;
    int64_t retry_at, rest_at;
    bool has_reported;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t work;
    struct fetch_queue asked;
};

void fetch_queue_push(struct fetch_queue *queue, struct fetch *fetch)
{
    fetch->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = fetch;
    queue->last = fetch;
}

struct fetch *fetch_queue_pop(struct fetch_queue *queue)
{
    struct fetch *fetch = queue->first;
    if (fetch) {
        queue->first = fetch->next;
        fetch->next = NULL;
    }
    return fetch;
}

static void move_all(struct fetch_queue *from, struct fetch_queue *to)
{
    for (struct fetch *fetch; (fetch = fetch_queue_pop(from));)
        fetch_queue_push(to, fetch);
}

static void wait_for_work(struct desk *desk)
{
    int64_t deadline = desk->failed.first ? desk->retry_at : desk->rest_at;
    bool in_time = true;
    pthread_mutex_lock(&desk->lock);
    while (in_time && !desk->asked.first && !desk->stopping)
        in_time = thread_wait_until(&desk->work, &desk->lock, deadline);
    move_all(&desk->asked, &desk->in_hand);
    pthread_mutex_unlock(&desk->lock);
    if (clock_steady() >= desk->retry_at)
        move_all(&desk->failed, &desk->in_hand);
}

/* Readers never pass the sync, and after a failed one what was not synced never will be. */
static log_position sync_all(struct log *log)
{
    log_position end = log_status(log).end;
    return log_sync(log, end, &(struct error){0}) == 0 ? end : log_status(log).synced;
}

static void put_off(struct desk *desk, struct fetch *fetch, const struct error *cause)
{
    if (!desk->has_reported)
        report(REPORT_ERROR, "a subscriber waits until its messages can be read: %s",
               cause->message);
    desk->has_reported = true;
    if (!desk->failed.first)
        desk->retry_at = clock_steady() + RETRY_INTERVAL;
    fetch_queue_push(&desk->failed, fetch);
}

static void do_round(struct desk *desk)
{
    const struct desk_options *options = &desk->options;
    struct round round = {sync_all(options->log), clock_steady()};
    for (struct fetch *fetch; !desk->stopping && (fetch = fetch_queue_pop(&desk->in_hand));) {
        struct error err;
        fetch->records.length = 0;
        fetch->is_complete = false;
        if (options->answer(options->clerk, fetch, &round, &err) == 0)
            options->deliver(options->context, fetch);
        else
            put_off(desk, fetch, &err);
    }
    desk->has_reported = desk->failed.first != NULL;
    desk->rest_at = clock_steady() + REST_AFTER;
}

static void *run(void *argument)
{
    struct desk *desk = argument;
    for (wait_for_work(desk); !desk->stopping; wait_for_work(desk)) {
        if (desk->in_hand.first) {
            do_round(desk);
        } else if (clock_steady() >= desk->rest_at) {
            desk->options.rest(desk->options.clerk);
            desk->rest_at = NEVER;
        }
    }
    return NULL;
}

struct desk *desk_start(const struct desk_options *options)
{
    struct desk *desk = memory_new(1, sizeof *desk);
    desk->options = *options;
    desk->rest_at = NEVER;
    pthread_mutex_init(&desk->lock, NULL);
    pthread_cond_init(&desk->work, NULL);
    desk->thread = thread_start(options->name, run, desk);
    return desk;
}

void desk_stop(struct desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    desk->stopping = true;
    pthread_cond_signal(&desk->work);
    pthread_mutex_unlock(&desk->lock);
    pthread_join(desk->thread, NULL);
    move_all(&desk->failed, &desk->in_hand);
    move_all(&desk->asked, &desk->in_hand);
    for (struct fetch *fetch; (fetch = fetch_queue_pop(&desk->in_hand));)
        desk->options.deliver(desk->options.context, fetch);
    free(desk);
}

void desk_ask(struct desk *desk, struct fetch *fetch)
{
    pthread_mutex_lock(&desk->lock);
    fetch_queue_push(&desk->asked, fetch);
    pthread_cond_signal(&desk->work);
    pthread_mutex_unlock(&desk->lock);
}
