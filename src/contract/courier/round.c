#include "contract/courier/round.h"

#include "access/party.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/timestamp.h"
#include "base/url.h"
#include "remote/retry.h"

#include <pthread.h>

/* A collection goes on to no further recipient once it holds this much. */
#define COLLECTED_BYTES_MAX (4 * MIB)
#define CATALOGUE_RETRY SECOND

/* A recipient, for as long as it has notices to get or progress to save. */
struct errand {
    struct bundle bundle; /* empty unless it is on its way */
    char *label;          /* for the hub's output */
    int64_t delivered;    /* at least */
    struct retry retry;
    bool has_news, is_unsaved, has_lost;
};

struct round {
    struct catalog *catalog;
    size_t bundle_size;
    int64_t collect_from, save_at;
    bool is_ailing;
    pthread_mutex_t lock; /* over the errands; taken after the database's */
    struct map errands;
};

struct round *round_new(struct catalog *catalog, size_t bundle_size)
{
    struct round *round = memory_new(1, sizeof *round);
    *round = (struct round){.catalog = catalog, .bundle_size = bundle_size, .save_at = NEVER};
    pthread_mutex_init(&round->lock, NULL);
    return round;
}

static void empty_bundle(struct bundle *bundle)
{
    while (bundle->count > 0)
        free(bundle->notices[--bundle->count]);
}

static void end_errand(struct round *round, struct errand *errand)
{
    empty_bundle(&errand->bundle);
    free(errand->bundle.notices);
    free(errand->bundle.target);
    free(errand->label);
    map_remove(&round->errands, errand);
}

void round_free(struct round *round)
{
    for (struct errand *errand; (errand = map_first(&round->errands));)
        end_errand(round, errand);
    free(round);
}

void round_alert(struct round *round, struct recipient recipient)
{
    pthread_mutex_lock(&round->lock);
    struct errand *errand = map_find(&round->errands, MAP_KEY(recipient));
    if (!errand) {
        errand = map_add(&round->errands, MAP_KEY(recipient), sizeof *errand);
        errand->bundle = (struct bundle){.round = round, .recipient = recipient};
    }
    errand->has_news = true;
    pthread_mutex_unlock(&round->lock);
}

struct recipient_state round_state(struct round *round, struct recipient recipient)
{
    pthread_mutex_lock(&round->lock);
    const struct errand *errand = map_find(&round->errands, MAP_KEY(recipient));
    struct recipient_state state = {0};
    if (errand)
        state = (struct recipient_state){errand->delivered, errand->retry.failures,
                                         errand->retry.problem};
    pthread_mutex_unlock(&round->lock);
    return state;
}

static int64_t turn_of(const struct errand *errand)
{
    return errand->has_news && errand->bundle.count == 0 ? errand->retry.at : NEVER;
}

static int64_t next_turn(struct round *round)
{
    int64_t next = NEVER;
    pthread_mutex_lock(&round->lock);
    for (struct errand *errand = map_first(&round->errands); errand; errand = map_next(errand))
        next = MIN(next, turn_of(errand));
    pthread_mutex_unlock(&round->lock);
    return MAX(next, round->collect_from);
}

int64_t round_deadline(struct round *round)
{
    int64_t turn = next_turn(round);
    return MIN(turn, round->save_at);
}

static void end_idle_errands(struct round *round)
{
    pthread_mutex_lock(&round->lock);
    for (struct errand *errand = map_first(&round->errands), *next; errand; errand = next) {
        next = map_next(errand);
        if (!errand->has_news && !errand->is_unsaved && errand->bundle.count == 0)
            end_errand(round, errand);
    }
    pthread_mutex_unlock(&round->lock);
}

static bool transact(struct round *round, database_work *work, void *context)
{
    struct error err;
    bool is_done = database_transact(catalog_database(round->catalog), work, context, &err) == 0;
    if (!is_done && !round->is_ailing)
        report(REPORT_ERROR, "notices may be late, or come twice: %s", err.message);
    round->is_ailing |= !is_done;
    return is_done;
}

static int save_errands(struct database *database, void *context, struct error *err)
{
    struct round *round = context;
    int result = 0;
    pthread_mutex_lock(&round->lock);
    for (struct errand *errand = map_first(&round->errands); errand; errand = map_next(errand))
        if (result == 0 && errand->is_unsaved)
            result = outbox_advance(database, errand->bundle.recipient, errand->delivered, err);
    pthread_mutex_unlock(&round->lock);
    return result;
}

void round_save(struct round *round, int64_t now)
{
    if (round->save_at == NEVER)
        return;
    round->save_at = now + CATALOGUE_RETRY;
    if (!transact(round, save_errands, round))
        return;
    round->save_at = NEVER;
    round->is_ailing = false;
    pthread_mutex_lock(&round->lock);
    for (struct errand *errand = map_first(&round->errands); errand; errand = map_next(errand))
        errand->is_unsaved = false;
    pthread_mutex_unlock(&round->lock);
    end_idle_errands(round);
}

static const char *find_url(const struct party_spec *party, int64_t address)
{
    for (size_t i = 0; i < party->webhook_count; i++)
        if (outbox_address_of(party->webhooks[i]) == address)
            return party->webhooks[i];
    return NULL;
}

/* False if the party is gone, or no longer has that webhook. */
static bool find_target(struct errand *errand, const struct snapshot *snapshot)
{
    struct recipient recipient = errand->bundle.recipient;
    const struct document *party = snapshot_find_id(snapshot, &party_kind, recipient.party);
    const char *url = party ? find_url(party->spec, recipient.address) : NULL;
    if (!party || (!url && recipient.address != ADDRESS_OF_TOPIC))
        return false;
    if (errand->label)
        return true;
    errand->bundle.target =
        url ? memory_copy_text(url) : memory_printf(PARTY_EVENTS_PREFIX "%s", party->name);
    char *shown = url ? url_origin(url) : memory_copy_text(errand->bundle.target);
    errand->label = memory_printf("notices for \"%s\" on %s", party->name, shown);
    free(shown);
    return true;
}

struct collection {
    struct round *round;
    int64_t now;
    struct bundle **bundles;
    size_t count, capacity, bytes;
    struct errand *errand; /* whose bundle is being filled */
};

/* Takes the notice. */
static void pack(struct collection *collection, int64_t number, char *notice)
{
    struct bundle *bundle = &collection->errand->bundle;
    if (bundle->count == collection->round->bundle_size) {
        free(notice);
        return;
    }
    collection->bytes += strlen(notice);
    ARRAY_PUSH(bundle->notices, bundle->count, bundle->capacity, notice);
    bundle->last = number;
}

static void pack_loss(struct collection *collection, int64_t last, int64_t count)
{
    struct errand *errand = collection->errand;
    if (!errand->has_lost)
        report(REPORT_WARNING, "%s: more than %d were waiting, so the oldest are being dropped",
               errand->label, OUTBOX_NOTICES_MAX);
    errand->has_lost = true;
    char time[TIMESTAMP_SIZE];
    timestamp_format(clock_now(), time);
    pack(collection, last,
         memory_printf("{\"type\":\"dropped\",\"count\":%lld,\"ts\":\"%s\",\"id\":%lld}",
                       (long long)count, time, (long long)last));
}

static void pack_notice(void *collection, int64_t number, int64_t dropped, const char *body)
{
    if (dropped > 0)
        pack_loss(collection, number - 1, dropped);
    pack(collection, number,
         memory_printf("%.*s,\"id\":%lld}", (int)strlen(body) - 1, body, (long long)number));
}

static int fill_bundle(struct collection *collection, struct database *database,
                       struct errand *errand, struct error *err)
{
    struct bundle *bundle = &errand->bundle;
    size_t size = collection->round->bundle_size;
    collection->errand = errand;
    int result = outbox_read(database, bundle->recipient, errand->delivered, (int64_t)size,
                             pack_notice, collection, err);
    errand->has_news = result < 0 || bundle->count == size;
    if (bundle->count > 0)
        ARRAY_PUSH(collection->bundles, collection->count, collection->capacity, bundle);
    return result;
}

static int fill_bundles(struct database *database, void *context, struct error *err)
{
    struct collection *collection = context;
    struct round *round = collection->round;
    /* Whoever hears of a change must find it made. */
    catalog_catch_up(round->catalog);
    struct snapshot *snapshot = catalog_snapshot(round->catalog);
    int result = 0;
    pthread_mutex_lock(&round->lock);
    for (struct errand *errand = map_first(&round->errands);
         errand && result == 0 && collection->bytes < COLLECTED_BYTES_MAX;
         errand = map_next(errand)) {
        if (turn_of(errand) > collection->now)
            continue;
        errand->has_news = find_target(errand, snapshot);
        if (errand->has_news)
            result = fill_bundle(collection, database, errand, err);
    }
    pthread_mutex_unlock(&round->lock);
    snapshot_release(snapshot);
    return result;
}

struct bundle **round_collect(struct round *round, int64_t now, size_t *count)
{
    if (round->save_at <= now)
        round_save(round, now);
    struct collection collection = {.round = round, .now = now};
    if (next_turn(round) <= now) {
        if (!transact(round, fill_bundles, &collection))
            round->collect_from = now + CATALOGUE_RETRY;
        end_idle_errands(round);
    }
    *count = collection.count;
    return collection.bundles;
}

void round_settle(struct bundle *bundle, const struct error *err, int64_t now)
{
    struct errand *errand = CONTAINER_OF(bundle, struct errand, bundle);
    struct round *round = bundle->round;
    pthread_mutex_lock(&round->lock);
    struct retry_attempt attempt = {errand->label, "notice", bundle->last,
                                    .may_refuse = bundle->recipient.address != ADDRESS_OF_TOPIC};
    if (retry_settle(&errand->retry, &attempt, err, now)) {
        errand->delivered = bundle->last;
        errand->is_unsaved = true;
        round->save_at = MIN(round->save_at, now + ROUND_SAVE_DELAY);
    } else {
        errand->has_news = true;
    }
    empty_bundle(bundle);
    pthread_mutex_unlock(&round->lock);
}
