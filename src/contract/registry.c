#include "contract/registry.h"

#include "access/rights.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "contract/negotiation.h"
#include "contract/record.h"
#include "contract/revision.h"

/* The time of day can be set while the thread sleeps. */
#define SLEEP_MAX (10 * SECOND)
#define RETRY_INTERVAL (2 * SECOND)

struct registry {
    struct registry_options options;
    pthread_t thread;
    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t wake;
    int64_t due; /* no contract starts or ends before this */
    atomic_bool is_stopping;
};

struct attempt {
    struct registry *registry;
    const struct move *move;
    struct registry_outcome *outcome;
    int events;
};

static void wake_at(struct registry *registry, int64_t due)
{
    pthread_mutex_lock(&registry->lock);
    if (due < registry->due) {
        registry->due = due;
        pthread_cond_signal(&registry->wake);
    }
    pthread_mutex_unlock(&registry->lock);
}

static int make_and_record(struct change *change, void *context, struct error *err)
{
    struct attempt *attempt = context;
    const struct registry_options *options = &attempt->registry->options;
    struct deal deal = {attempt->move, change_snapshot(change), options->lake,
                        change_database(change), .now = clock_now()};
    int result = deal_make(&deal, err);
    if (result == 0)
        result = record_deal(change, options->courier, &deal, &attempt->outcome->contract, err);
    if (result == 0 && deal.agreed)
        result = monitor_check_room(options->monitor, deal.before, attempt->outcome->contract, err);
    attempt->outcome->is_new = !deal.before;
    attempt->events = deal.events;
    deal_free(&deal);
    return result;
}

static bool has_running_account(struct registry *registry, const struct move *move)
{
    struct snapshot *snapshot = catalog_snapshot(registry->options.catalog);
    const struct document *found = snapshot_find(snapshot, &contract_kind, move->name);
    const struct contract *contract = found ? found->spec : NULL;
    bool is_running = contract && contract->agreed && contract->state != CONTRACT_ENDED &&
                      (move->kind == MOVE_ADVANCE || rights_may_see(move->caller, found));
    snapshot_release(snapshot);
    return is_running;
}

static void settle_if_possible(struct registry *registry, const char *name)
{
    struct error err;
    if (ledger_settle(registry->options.ledger, name, &err) < 0)
        report(REPORT_WARNING, "the accounts of the contract \"%s\" are behind: %s", name,
               err.message);
}

/* New terms wait for the accounts of the old. Nothing keeps a contract from being stopped. */
static int settle_before(struct registry *registry, const struct move *move, struct error *err)
{
    if (move->kind == MOVE_REJECT || !has_running_account(registry, move))
        return 0;
    if (move->kind == MOVE_PROPOSE || move->kind == MOVE_ACCEPT || move->kind == MOVE_RESUME)
        return ledger_settle(registry->options.ledger, move->name, err);
    settle_if_possible(registry, move->name);
    return 0;
}

int registry_move(struct registry *registry, const struct move *move,
                  struct registry_outcome *outcome, struct error *err)
{
    struct attempt attempt = {registry, move, outcome, 0};
    *outcome = (struct registry_outcome){0};
    if (settle_before(registry, move, err) < 0 ||
        catalog_change(registry->options.catalog, make_and_record, &attempt, err) < 0) {
        document_release(outcome->contract);
        outcome->contract = NULL;
        return -1;
    }
    if (outcome->contract)
        wake_at(registry, negotiation_due(outcome->contract->spec));
    if (attempt.events & ~(EVENT_PROPOSED | EVENT_REJECTED))
        settle_if_possible(registry, move->name);
    return 0;
}

static void advance(struct registry *registry, const char *name)
{
    struct registry_outcome outcome;
    struct error err;
    if (registry_move(registry, &(struct move){MOVE_ADVANCE, .name = name}, &outcome, &err) < 0 &&
        err.code != ERROR_NOT_FOUND) {
        report(REPORT_WARNING, "cannot note that \"%s\" starts or ends: %s", name, err.message);
        wake_at(registry, clock_now() + RETRY_INTERVAL);
    }
    document_release(outcome.contract);
}

static void advance_all(struct registry *registry)
{
    struct snapshot *snapshot = catalog_snapshot(registry->options.catalog);
    const struct shelf *shelf = snapshot_shelf(snapshot, &contract_kind);
    int64_t now = clock_now();
    int64_t next = NEVER;
    for (size_t i = 0; i < shelf->count && !registry->is_stopping; i++) {
        int64_t due = negotiation_due(shelf->documents[i]->spec);
        if (due <= now)
            advance(registry, shelf->documents[i]->name);
        else
            next = MIN(next, due);
    }
    snapshot_release(snapshot);
    wake_at(registry, next);
}

/* False when it is time to stop. */
static bool wait_until_due(struct registry *registry)
{
    pthread_mutex_lock(&registry->lock);
    for (int64_t left; !registry->is_stopping && (left = registry->due - clock_now()) > 0;)
        thread_wait_until(&registry->wake, &registry->lock, clock_steady() + MIN(left, SLEEP_MAX));
    registry->due = NEVER;
    pthread_mutex_unlock(&registry->lock);
    return !registry->is_stopping;
}

static void *run(void *registry)
{
    while (wait_until_due(registry))
        advance_all(registry);
    return NULL;
}

struct registry *registry_start(const struct registry_options *options)
{
    struct registry *registry = memory_new(1, sizeof *registry);
    registry->options = *options;
    pthread_mutex_init(&registry->lock, NULL);
    pthread_cond_init(&registry->wake, NULL);
    registry->thread = thread_start("registry", run, registry);
    return registry;
}

void registry_stop(struct registry *registry)
{
    if (!registry)
        return;
    pthread_mutex_lock(&registry->lock);
    registry->is_stopping = true;
    pthread_cond_signal(&registry->wake);
    pthread_mutex_unlock(&registry->lock);
    pthread_join(registry->thread, NULL);
    free(registry);
}

int registry_check_unneeded(const struct snapshot *snapshot, const struct document *document,
                            int64_t now, struct error *err)
{
    const struct shelf *shelf = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < shelf->count; i++) {
        const struct contract *contract = shelf->documents[i]->spec;
        const char *name = shelf->documents[i]->name;
        if (contract_is_live(contract, now) && (contract_sides_of(contract, document->id) ||
                                                revision_covers(contract->agreed, document->id)))
            return error_set(err, ERROR_CONFLICT,
                             "it is under the contract \"%s\": end that first, with \"weir "
                             "contract terminate %s\"",
                             name, name);
    }
    return 0;
}
