/* Topics and webhooks each have a thread and a round, so that neither waits for the other. */
#include "contract/courier.h"

#include "access/party.h"
#include "base/memory.h"
#include "base/thread.h"
#include "base/url.h"
#include "catalog/keys.h"
#include "contract/courier/round.h"
#include "remote/poster.h"

#define TOPIC_BUNDLE_SIZE 256

struct courier {
    struct catalog *catalog;
    struct listener *listener; /* NULL unless the threads run */
    struct round *topics, *webhooks;
    struct poster *poster;
    pthread_t publishing, posting;
    atomic_bool stopping;

    pthread_mutex_t lock; /* over the next two */
    pthread_cond_t woken;
    bool is_woken;
};

static void wake_publishing(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    courier->is_woken = true;
    pthread_cond_signal(&courier->woken);
    pthread_mutex_unlock(&courier->lock);
}

static void sleep_until(struct courier *courier, int64_t deadline)
{
    pthread_mutex_lock(&courier->lock);
    while (!courier->is_woken && thread_wait_until(&courier->woken, &courier->lock, deadline))
        continue;
    courier->is_woken = false;
    pthread_mutex_unlock(&courier->lock);
}

static void publish(struct courier *courier, struct bundle *const *bundles, size_t count)
{
    struct posting *postings = NULL;
    size_t total = 0;
    size_t capacity = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < bundles[i]->count; j++) {
            struct posting posting = {bundles[i]->recipient.party, slice_of(bundles[i]->target),
                                      slice_of(bundles[i]->notices[j])};
            ARRAY_PUSH(postings, total, capacity, posting);
        }
    }
    struct error err;
    int result = listener_post(courier->listener, postings, total, &err);
    free(postings);
    for (size_t i = 0; i < count; i++)
        round_settle(bundles[i], result < 0 ? &err : NULL, clock_steady());
}

static void *run_publishing(void *context)
{
    struct courier *courier = context;
    while (!courier->stopping) {
        size_t count = 0;
        struct bundle **bundles = round_collect(courier->topics, clock_steady(), &count);
        if (count > 0)
            publish(courier, bundles, count);
        free(bundles);
        sleep_until(courier, round_deadline(courier->topics));
    }
    round_save(courier->topics, clock_steady());
    return NULL;
}

static void on_posted(void *bundle, const struct error *err)
{
    round_settle(bundle, err, clock_steady());
}

static void *run_posting(void *context)
{
    struct courier *courier = context;
    while (!courier->stopping) {
        size_t count = 0;
        struct bundle **bundles = round_collect(courier->webhooks, clock_steady(), &count);
        for (size_t i = 0; i < count; i++)
            poster_post(courier->poster, bundles[i]->target, slice_of(bundles[i]->notices[0]),
                        bundles[i]);
        free(bundles);
        poster_run(courier->poster, round_deadline(courier->webhooks));
    }
    round_save(courier->webhooks, clock_steady());
    return NULL;
}

struct addresses_of_party {
    int64_t items[1 + PARTY_WEBHOOKS_MAX];
    size_t count;
};

/* Tells the threads that there may be something for each of the party's addresses. */
static struct addresses_of_party alert(struct courier *courier, const struct document *party)
{
    const struct party_spec *spec = party->spec;
    struct addresses_of_party addresses = {{ADDRESS_OF_TOPIC}, 1 + spec->webhook_count};
    round_alert(courier->topics, (struct recipient){party->id, ADDRESS_OF_TOPIC});
    wake_publishing(courier);
    for (size_t i = 1; i < addresses.count; i++) {
        addresses.items[i] = outbox_address_of(spec->webhooks[i - 1]);
        round_alert(courier->webhooks, (struct recipient){party->id, addresses.items[i]});
        poster_wake(courier->poster);
    }
    return addresses;
}

struct courier *courier_open(struct catalog *catalog)
{
    struct courier *courier = memory_new(1, sizeof *courier);
    courier->catalog = catalog;
    courier->topics = round_new(catalog, TOPIC_BUNDLE_SIZE);
    courier->webhooks = round_new(catalog, 1);
    courier->poster = poster_new(POSTER_WEBHOOK_TIMEOUT, on_posted);
    pthread_mutex_init(&courier->lock, NULL);
    pthread_cond_init(&courier->woken, NULL);
    struct snapshot *snapshot = catalog_snapshot(catalog);
    const struct shelf *parties = snapshot_shelf(snapshot, &party_kind);
    for (size_t i = 0; i < parties->count; i++)
        alert(courier, parties->documents[i]);
    snapshot_release(snapshot);
    return courier;
}

void courier_start(struct courier *courier, struct listener *listener)
{
    courier->listener = listener;
    courier->publishing = thread_start("notices", run_publishing, courier);
    courier->posting = thread_start("webhooks", run_posting, courier);
}

void courier_stop(struct courier *courier)
{
    if (!courier || !courier->listener)
        return;
    courier->stopping = true;
    wake_publishing(courier);
    poster_wake(courier->poster);
    pthread_join(courier->publishing, NULL);
    pthread_join(courier->posting, NULL);
    courier->listener = NULL;
}

void courier_close(struct courier *courier)
{
    if (!courier)
        return;
    poster_free(courier->poster);
    round_free(courier->topics);
    round_free(courier->webhooks);
    free(courier);
}

static char *write_notice(const json_t *notice)
{
    json_t *dated = json_deep_copy(notice);
    json_object_del(dated, "id");
    json_object_set_new(dated, "ts", keys_from_time(clock_now()));
    char *body = keys_to_text(dated);
    /* Refusing it would undo the change that it tells of. */
    if (strlen(body) > COURIER_NOTICE_BYTES_MAX) {
        json_t *brief =
            json_pack("{sO*sO*sbsO}", "type", keys_get(dated, "type"), "contract",
                      keys_get(dated, "contract"), "shortened", true, "ts", keys_get(dated, "ts"));
        free(body);
        body = keys_to_text(brief);
        json_decref(brief);
    }
    json_decref(dated);
    return body;
}

int courier_add(struct courier *courier, uint64_t party, const json_t *notice, struct error *err)
{
    catalog_catch_up(courier->catalog);
    struct snapshot *snapshot = catalog_snapshot(courier->catalog);
    const struct document *document = snapshot_find_id(snapshot, &party_kind, party);
    int result = 0;
    if (document) {
        struct addresses_of_party addresses = alert(courier, document);
        char *body = write_notice(notice);
        result = outbox_add(catalog_database(courier->catalog), party, addresses.items,
                            addresses.count, body, err);
        free(body);
    }
    snapshot_release(snapshot);
    return result;
}

struct inspection {
    struct round *round;
    struct recipient recipient;
    struct recipient_state state;
    struct backlog backlog;
};

static int inspect(struct database *database, void *context, struct error *err)
{
    struct inspection *inspection = context;
    inspection->state = round_state(inspection->round, inspection->recipient);
    return outbox_measure(database, inspection->recipient, inspection->state.delivered,
                          &inspection->backlog, err);
}

static json_t *describe(struct courier *courier, struct round *round, struct recipient recipient,
                        const char *target)
{
    struct inspection seen = {.round = round, .recipient = recipient};
    struct error err;
    const char *problem = err.message;
    if (database_transact(catalog_database(courier->catalog), inspect, &seen, &err) == 0)
        problem = seen.state.failures > 0 ? seen.state.problem.message : NULL;
    return json_pack("{sssIsIsIss*}", "to", target, "waiting", (json_int_t)seen.backlog.waiting,
                     "dropped", (json_int_t)seen.backlog.dropped, "failures",
                     (json_int_t)seen.state.failures, "error", problem);
}

json_t *courier_status(struct courier *courier, const struct document *party)
{
    json_t *list = json_array();
    const struct party_spec *spec = party->spec;
    for (size_t i = 0; i < spec->webhook_count; i++) {
        struct recipient webhook = {party->id, outbox_address_of(spec->webhooks[i])};
        char *origin = url_origin(spec->webhooks[i]);
        json_array_append_new(list, describe(courier, courier->webhooks, webhook, origin));
        free(origin);
    }
    struct recipient topic = {party->id, ADDRESS_OF_TOPIC};
    if (round_state(courier->topics, topic).failures > 0) {
        char *name = memory_printf(PARTY_EVENTS_PREFIX "%s", party->name);
        json_array_append_new(list, describe(courier, courier->topics, topic, name));
        free(name);
    }
    return list;
}
