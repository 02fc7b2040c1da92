/* One thread serves every webhook, and alone changes them. Each has at most one post under way. */
#include "compute/notify/notifier.h"

#include "access/party.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "base/url.h"
#include "compute/computation.h"
#include "compute/notify/bodies.h"
#include "compute/notify/positions.h"
#include "contract/courier/round.h"
#include "remote/poster.h"
#include "remote/retry.h"

/* A stream is looked at so often unprompted, for a start does not tell of what was stored before.
 * What was read is trusted no longer, for it may have been erased since. */
#define LOOK_INTERVAL SECOND
#define CATALOGUE_RETRY SECOND
#define NO_POSITION UINT64_MAX

struct webhook {
    struct notifier *notifier;
    struct webhook_key key;
    struct document *rule;
    char *url, *label;
    log_position start; /* the stored one, which leaps if the URL is dropped and listed again */
    struct bodies bodies;
    int64_t looked_at;
    bool is_listed, is_behind, is_posting, is_unsaved;
    /* These change only under the lock. */
    struct retry retry;
    uint64_t delivered;
};

struct notifier {
    struct catalog *catalog;
    struct lake *lake;
    struct refinery *refinery; /* NULL until it starts */
    struct poster *poster;
    pthread_t thread;
    atomic_bool is_running, has_changed;
    int64_t follow_at, save_at;
    bool is_ailing;

    pthread_mutex_t lock; /* over the rest; taken after the database's */
    struct map webhooks;
    struct map heard;      /* by a rule's name: the position before which its alerts lie */
    log_position unstored; /* where the webhooks start whose positions could not be stored */
};

static void settle(struct webhook *webhook, const struct error *err, bool was_posted)
{
    struct notifier *notifier = webhook->notifier;
    struct body body = {0};
    bodies_first(&webhook->bodies, &body);
    struct retry_attempt attempt = {webhook->label, "alert", (int64_t)body.id, was_posted};
    int64_t now = clock_steady();
    pthread_mutex_lock(&notifier->lock);
    bool is_over = retry_settle(&webhook->retry, &attempt, err, now);
    webhook->delivered += was_posted && !err;
    pthread_mutex_unlock(&notifier->lock);
    webhook->is_posting = false;
    if (is_over && was_posted) {
        bodies_drop_first(&webhook->bodies);
        webhook->is_unsaved = true;
        notifier->save_at = MIN(notifier->save_at, now + ROUND_SAVE_DELAY);
    } else if (!is_over) {
        bodies_clear(&webhook->bodies);
        webhook->looked_at = INT64_MIN;
    }
}

static void on_posted(void *webhook, const struct error *err)
{
    settle(webhook, err, true);
}

static log_position heard_of(struct notifier *notifier, const struct document *rule)
{
    pthread_mutex_lock(&notifier->lock);
    const log_position *heard = map_find(&notifier->heard, slice_of(rule->name));
    log_position position = heard ? *heard : LOG_START;
    pthread_mutex_unlock(&notifier->lock);
    return position;
}

static int look(struct webhook *webhook, int64_t now, struct error *err)
{
    struct notifier *notifier = webhook->notifier;
    log_position heard = heard_of(notifier, webhook->rule);
    log_position refined = refinery_status(notifier->refinery).refined;
    log_position end = MAX(heard, refined);
    struct bodies *bodies = &webhook->bodies;
    bodies->position = MAX(bodies->position, webhook->start);
    bodies_clear(bodies);
    if (bodies_read(bodies, notifier->catalog, notifier->lake, webhook->rule, end, err) < 0)
        return -1;
    webhook->looked_at = now;
    webhook->is_behind = bodies->end < end;
    return 0;
}

static int post(struct webhook *webhook, struct slice json, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(webhook->notifier->catalog);
    int result = party_check_webhook(snapshot, webhook->rule->owner, webhook->url, err);
    snapshot_release(snapshot);
    webhook->is_posting = result == 0;
    if (webhook->is_posting)
        poster_post(webhook->notifier->poster, webhook->url, json, webhook);
    return result;
}

static int64_t turn_of(struct webhook *webhook)
{
    if (webhook->is_posting)
        return NEVER;
    bool has_news = webhook->is_behind || bodies_first(&webhook->bodies, &(struct body){0}) ||
                    webhook->bodies.position < heard_of(webhook->notifier, webhook->rule);
    return MAX(webhook->retry.at, has_news ? 0 : webhook->looked_at + LOOK_INTERVAL);
}

static void serve(struct webhook *webhook, int64_t now)
{
    struct error err;
    struct body body;
    bool is_fresh =
        bodies_first(&webhook->bodies, &body) && now < webhook->looked_at + LOOK_INTERVAL;
    if ((!is_fresh && look(webhook, now, &err) < 0) ||
        (bodies_first(&webhook->bodies, &body) && post(webhook, body.json, &err) < 0))
        settle(webhook, &err, false);
    else if (!webhook->is_posting && !webhook->is_behind && webhook->retry.failures > 0)
        settle(webhook, NULL, false); /* what failed has expired, or been erased */
}

static void remove_webhook(struct notifier *notifier, struct webhook *webhook)
{
    bodies_clear(&webhook->bodies);
    document_release(webhook->rule);
    free(webhook->url);
    free(webhook->label);
    pthread_mutex_lock(&notifier->lock);
    map_remove(&notifier->webhooks, webhook);
    pthread_mutex_unlock(&notifier->lock);
}

/* Returns when one's turn will next come. */
static int64_t serve_all(struct notifier *notifier)
{
    int64_t next = NEVER;
    for (struct webhook *webhook = map_first(&notifier->webhooks), *later; webhook;
         webhook = later) {
        later = map_next(webhook);
        if (!webhook->is_listed && !webhook->is_posting) {
            remove_webhook(notifier, webhook);
            continue;
        }
        int64_t now = clock_steady();
        if (turn_of(webhook) <= now && !notifier->has_changed)
            serve(webhook, now);
        int64_t turn = turn_of(webhook);
        next = MIN(next, turn);
    }
    return next;
}

static void list_webhook(void *context, const struct document *rule, const char *url,
                         struct webhook_key key, log_position position)
{
    struct notifier *notifier = context;
    pthread_mutex_lock(&notifier->lock);
    struct webhook *webhook = map_find(&notifier->webhooks, MAP_KEY(key));
    if (!webhook) {
        char *origin = url_origin(url);
        webhook = map_add(&notifier->webhooks, MAP_KEY(key), sizeof *webhook);
        *webhook =
            (struct webhook){notifier, key, document_retain(rule), memory_copy_text(url),
                             .label = memory_printf("alerts of \"%s\" on %s", rule->name, origin)};
        free(origin);
    }
    if (!map_find(&notifier->heard, slice_of(rule->name)))
        map_add(&notifier->heard, slice_of(rule->name), sizeof(log_position));
    pthread_mutex_unlock(&notifier->lock);
    webhook->is_listed = true;
    webhook->looked_at = INT64_MIN;
    webhook->start = position;
}

static int follow_rules(struct notifier *notifier, positions_visit *visit, struct error *err)
{
    log_position present = refinery_status(notifier->refinery).refined;
    pthread_mutex_lock(&notifier->lock);
    present = notifier->unstored = MIN(notifier->unstored, present);
    pthread_mutex_unlock(&notifier->lock);
    return positions_follow(notifier->catalog, present, visit, notifier, err);
}

static int store_positions(struct database *database, void *notifier, struct error *err)
{
    (void)database;
    return follow_rules(notifier, NULL, err);
}

static int load_webhooks(struct database *database, void *context, struct error *err)
{
    (void)database;
    struct notifier *notifier = context;
    pthread_mutex_lock(&notifier->lock);
    map_clear(&notifier->heard);
    pthread_mutex_unlock(&notifier->lock);
    for (struct webhook *each = map_first(&notifier->webhooks); each; each = map_next(each))
        each->is_listed = false;
    return follow_rules(notifier, list_webhook, err);
}

static int save_positions(struct database *database, void *context, struct error *err)
{
    struct notifier *notifier = context;
    for (struct webhook *each = map_first(&notifier->webhooks); each; each = map_next(each))
        if (each->is_unsaved &&
            positions_advance(database, each->key, each->bodies.position, err) < 0)
            return -1;
    return 0;
}

static bool transact(struct notifier *notifier, database_work *work)
{
    struct error err;
    bool is_done =
        database_transact(catalog_database(notifier->catalog), work, notifier, &err) == 0;
    pthread_mutex_lock(&notifier->lock);
    if (!is_done && !notifier->is_ailing)
        report(REPORT_ERROR, "alerts may reach webhooks late, or twice: %s", err.message);
    notifier->is_ailing = !is_done;
    if (is_done && work != save_positions)
        notifier->unstored = NO_POSITION;
    pthread_mutex_unlock(&notifier->lock);
    return is_done;
}

static void save(struct notifier *notifier)
{
    bool is_saved = transact(notifier, save_positions);
    notifier->save_at = is_saved ? NEVER : clock_steady() + CATALOGUE_RETRY;
    for (struct webhook *each = map_first(&notifier->webhooks); each; each = map_next(each))
        each->is_unsaved &= !is_saved;
}

static void *run(void *context)
{
    struct notifier *notifier = context;
    while (notifier->is_running) {
        if (atomic_exchange(&notifier->has_changed, false) || notifier->follow_at <= clock_steady())
            notifier->follow_at =
                transact(notifier, load_webhooks) ? NEVER : clock_steady() + CATALOGUE_RETRY;
        if (notifier->save_at <= clock_steady())
            save(notifier);
        int64_t next = serve_all(notifier);
        poster_run(notifier->poster, MIN(next, MIN(notifier->follow_at, notifier->save_at)));
    }
    if (notifier->save_at != NEVER)
        save(notifier);
    return NULL;
}

struct notifier *notifier_new(struct catalog *catalog, struct lake *lake)
{
    struct notifier *notifier = memory_new(1, sizeof *notifier);
    notifier->catalog = catalog;
    notifier->lake = lake;
    notifier->poster = poster_new(POSTER_WEBHOOK_TIMEOUT, on_posted);
    notifier->save_at = NEVER;
    notifier->unstored = NO_POSITION;
    pthread_mutex_init(&notifier->lock, NULL);
    return notifier;
}

void notifier_hear(void *context, const struct stream_readings *streams, size_t count,
                   log_position end)
{
    struct notifier *notifier = context;
    bool is_news = false;
    pthread_mutex_lock(&notifier->lock);
    for (size_t i = 0; i < count; i++) {
        log_position *heard = map_find(&notifier->heard, slice_of(streams[i].stream->name));
        if (heard)
            *heard = MAX(*heard, end);
        is_news |= heard != NULL;
    }
    pthread_mutex_unlock(&notifier->lock);
    if (is_news)
        poster_wake(notifier->poster);
}

void notifier_start(struct notifier *notifier, struct refinery *refinery)
{
    notifier->refinery = refinery;
    notifier->is_running = true;
    notifier->thread = thread_start("rule webhooks", run, notifier);
}

void notifier_stop(struct notifier *notifier)
{
    if (!notifier || !atomic_exchange(&notifier->is_running, false))
        return;
    poster_wake(notifier->poster);
    pthread_join(notifier->thread, NULL);
}

void notifier_free(struct notifier *notifier)
{
    if (!notifier)
        return;
    poster_free(notifier->poster);
    for (struct webhook *webhook; (webhook = map_first(&notifier->webhooks));)
        remove_webhook(notifier, webhook);
    map_clear(&notifier->heard);
    free(notifier);
}

void notifier_follow(struct notifier *notifier)
{
    transact(notifier, store_positions);
    notifier->has_changed = true;
    poster_wake(notifier->poster);
}

static json_t *describe(struct notifier *notifier, const struct document *rule, const char *url)
{
    static const struct webhook untried;
    struct webhook_key key = {rule->id, outbox_address_of(url)};
    char *origin = url_origin(url);
    pthread_mutex_lock(&notifier->lock);
    const struct webhook *found = map_find(&notifier->webhooks, MAP_KEY(key));
    const struct webhook *webhook = found ? found : &untried;
    json_t *description =
        json_pack("{sssIsIss*}", "to", origin, "delivered", (json_int_t)webhook->delivered,
                  "failures", (json_int_t)webhook->retry.failures, "error",
                  webhook->retry.failures > 0 ? webhook->retry.problem.message : NULL);
    pthread_mutex_unlock(&notifier->lock);
    free(origin);
    return description;
}

void notifier_add_status(struct notifier *notifier, const struct document *document, json_t *status)
{
    const json_t *urls = computation_of(document)->notify;
    if (json_array_size(urls) == 0)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(urls); i++)
        json_array_append_new(
            list, describe(notifier, document, json_string_value(json_array_get(urls, i))));
    json_object_set_new(status, "webhooks", list);
}
