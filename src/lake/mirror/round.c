/* The mirror's thread. Each round takes up what has been posted, and brings the store level. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "lake/mirror/state.h"

/* The wait after a failure doubles from the one to the other. */
#define RETRY_FIRST (250 * MILLISECOND)
#define RETRY_LAST (15 * SECOND)
/* How often the catalogue is looked at for changes. */
#define INVENTORY_INTERVAL SECOND

struct round {
    struct mirror *mirror;
    uint64_t ticket; /* it answers the waiters up to this */
    struct consignment **all;
    size_t count, capacity;
};

/* With the lock. */
static void take_post(struct consignment *consignment)
{
    if (consignment->post.manifest) {
        manifest_succeed(&consignment->manifest, consignment->post.manifest, &consignment->passing);
        file_set_add_all(&consignment->passing, &consignment->post.passing);
        consignment->needs_head = true;
    }
    consignment->needs_log |= consignment->post.is_nudged;
    consignment->is_dropped |= consignment->post.is_dropped;
    if (consignment->post.wants_purge) {
        consignment->is_purging = consignment->needs_head = true;
        consignment->is_surveyed = false;
    }
    if (consignment->is_dropped) {
        manifest_free(consignment->manifest);
        consignment->manifest = NULL;
        file_set_clear(&consignment->passing);
    }
    file_set_clear(&consignment->post.passing);
    memset(&consignment->post, 0, sizeof consignment->post);
}

static bool is_due(const struct consignment *consignment, int64_t now)
{
    return consignment->is_dropped || consignment->is_purging || consignment->sweep_due <= now ||
           (consignment->manifest && (consignment->needs_head || consignment->needs_log));
}

/* With the lock. Only this thread frees a consignment, so it may keep them without. */
static void gather(struct round *round)
{
    struct mirror *mirror = round->mirror;
    int64_t now = clock_steady();
    round->ticket = mirror->asked;
    round->count = 0;
    mirror->has_post = false;
    for (struct consignment *each = map_first(&mirror->consignments); each; each = map_next(each)) {
        take_post(each);
        if (is_due(each, now))
            ARRAY_PUSH(round->all, round->count, round->capacity, each);
    }
}

/* One table's trouble holds up no other, but if the store cannot be reached the round ends. */
static int settle(struct consignment *consignment, int result, struct error *err)
{
    consignment->failure.code = 0;
    if (result == 0)
        return 0;
    error_format_prefix(err, "the table \"%s\"", consignment->address.table);
    consignment->failure = *err;
    return err->code == ERROR_BUSY ? -1 : 0;
}

/* A new stream must not move into the folders of a deleted namesake that are still being cleared.
 */
static bool is_in_way(const struct round *round, const struct consignment *consignment)
{
    for (size_t i = 0; i < round->count; i++)
        if (round->all[i]->is_dropped && round->all[i]->failure.code &&
            strcmp(round->all[i]->address.stream_name, consignment->address.stream_name) == 0)
            return true;
    return false;
}

static int ship_one(void *context, size_t index, struct error *err)
{
    const struct round *round = context;
    struct consignment *consignment = round->all[index];
    if (consignment->is_dropped || (!consignment->is_claimed && is_in_way(round, consignment)))
        return 0;
    int result = ship_table(round->mirror, consignment, err);
    /* It is no failure if the table has gone meanwhile, and the next round clears it. */
    if (result < 0 && ship_check_wanted(round->mirror, consignment, &(struct error){0}) < 0)
        result = 0;
    return settle(consignment, result, err);
}

static int find_failure(const struct round *round, struct error *err)
{
    for (size_t i = 0; i < round->count; i++) {
        if (round->all[i]->failure.code) {
            *err = round->all[i]->failure;
            return -1;
        }
    }
    return 0;
}

static void forget_cleared(struct round *round)
{
    size_t kept = 0;
    pthread_mutex_lock(&round->mirror->lock);
    for (size_t i = 0; i < round->count; i++) {
        if (round->all[i]->is_dropped && !round->all[i]->failure.code)
            consignment_free(round->mirror, round->all[i]);
        else
            round->all[kept++] = round->all[i];
    }
    pthread_mutex_unlock(&round->mirror->lock);
    round->count = kept;
}

static int survey_once(struct round *round, struct error *err)
{
    struct mirror *mirror = round->mirror;
    if (mirror->has_surveyed)
        return 0;
    if (survey_store(mirror, err) < 0)
        return -1;
    mirror->has_surveyed = true;
    /* It may have found tables that have been dropped. */
    pthread_mutex_lock(&mirror->lock);
    gather(round);
    pthread_mutex_unlock(&mirror->lock);
    return 0;
}

/* The inventory goes first, so that it has the stream of every table that the store has. */
static int run_round(struct round *round, struct error *err)
{
    struct mirror *mirror = round->mirror;
    if (tenancy_check(mirror->options->store, &mirror->tenancy, err) < 0 ||
        survey_once(round, err) < 0 || ship_inventory(mirror, err) < 0)
        return -1;
    for (size_t i = 0; i < round->count; i++)
        if (round->all[i]->is_dropped &&
            settle(round->all[i], clear_dropped(mirror, round->all[i], err), err) < 0)
            return -1;
    forget_cleared(round);
    if (thread_share_out(round->count, MIRROR_TABLES_AT_ONCE, ship_one, round, err) < 0)
        return -1;
    return find_failure(round, err);
}

/* With the lock. Reports when shipping starts or stops failing, or fails in another way. */
static void announce(const struct round *round, const struct error *outcome)
{
    struct mirror *mirror = round->mirror;
    const char *url = store_url(mirror->options->store);
    if (outcome->code && outcome->code != mirror->outcome.code && !mirror->is_stopping)
        report(REPORT_ERROR, "new files stay on the hub's disk until %s takes them: %s", url,
               outcome->message);
    if (!outcome->code && mirror->outcome.code)
        report(REPORT_INFO, "%s has caught up", url);
    mirror->outcome = *outcome;
    mirror->is_cut_off = outcome->code == ERROR_BUSY;
    mirror->answered = round->ticket;
    pthread_cond_broadcast(&mirror->round_ended);
}

static bool has_work(const struct round *round)
{
    const struct mirror *mirror = round->mirror;
    return round->count > 0 || round->ticket > mirror->answered || mirror->outcome.code ||
           mirror->editions_shipped <= catalog_edition(mirror->options->catalog);
}

/* With the lock. After a failure, only a waiter brings the next try forward. */
static void rest(struct mirror *mirror, int64_t retry_wait)
{
    int64_t deadline = clock_steady() + (retry_wait ? retry_wait : INVENTORY_INTERVAL);
    while (!mirror->is_stopping && mirror->asked == mirror->answered &&
           (retry_wait || !mirror->has_post))
        if (!thread_wait_until(&mirror->work, &mirror->lock, deadline))
            return;
}

void *mirror_run(void *argument)
{
    struct mirror *mirror = argument;
    struct round round = {.mirror = mirror};
    pthread_mutex_lock(&mirror->lock);
    for (int64_t retry_wait = 0; !mirror->is_stopping; rest(mirror, retry_wait)) {
        cache_trim(mirror->cache);
        gather(&round);
        if (!has_work(&round))
            continue;
        pthread_mutex_unlock(&mirror->lock);
        struct error err;
        bool has_failed = run_round(&round, &err) < 0;
        pthread_mutex_lock(&mirror->lock);
        announce(&round, has_failed ? &err : &(struct error){0});
        retry_wait = has_failed ? MIN(MAX(2 * retry_wait, RETRY_FIRST), RETRY_LAST) : 0;
    }
    pthread_mutex_unlock(&mirror->lock);
    free(round.all);
    return NULL;
}
