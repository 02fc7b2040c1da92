/* Units and their backlog, as replies show them. */
#include "access/party.h"
#include "access/rights.h"
#include "base/clock.h"
#include "compute/process/builtin.h"
#include "compute/unit/pool.h"

#include <math.h>

static uint64_t backlog_of(const struct window *window)
{
    return window->row_count + window->unread;
}

static void add_tasks(json_t *object, const struct window *window)
{
    struct workload_figures figures = scheduler_workload_figures(window->workload);
    json_t *time = figures.time ? json_real((double)figures.time / MILLISECOND) : json_null();
    json_object_update_new(object, json_pack("{sIsIsIsfso}", "units", (json_int_t)figures.workers,
                                             "backlog", (json_int_t)backlog_of(window), "running",
                                             (json_int_t)figures.running, "rate",
                                             round(figures.rate * 100) / 100, "p95_ms", time));
}

static void warn_of_no_unit(json_t *status, const struct window *window)
{
    const char *function = window_process(window)->function;
    json_array_append_new(
        keys_get(status, "warnings"),
        json_sprintf("the process \"%s\": its tasks wait, for no unit has the function \"%s\"%s",
                     window->setting.document->name, function,
                     builtin_exists(function)
                         ? ". For the hub's own, write \"builtin\" in place of \"function\""
                         : ""));
}

void units_add_status(struct units *units, const struct document *process, json_t *status)
{
    pthread_mutex_lock(&units->lock);
    struct pool *pool = map_find(&units->pools, MAP_KEY(process->owner));
    if (pool)
        pool_run(units, pool);
    for (const struct window *window = pool ? pool->windows : NULL; window; window = window->next) {
        if (window->setting.document->id != process->id)
            continue;
        add_tasks(status, window);
        if (scheduler_workload_figures(window->workload).workers == 0)
            warn_of_no_unit(status, window);
    }
    pthread_mutex_unlock(&units->lock);
}

struct listing {
    struct snapshot *snapshot;
    uint64_t caller;
    json_t *items, *processes;
    json_int_t active, backlog;
};

/* NULL if the caller may not see what is this party's. */
static const char *visible_party(const struct listing *listing, const struct pool *pool)
{
    if (pool->party != listing->caller && !rights_is_admin(listing->caller))
        return NULL;
    const struct document *party = snapshot_find_id(listing->snapshot, &party_kind, pool->party);
    return party ? party->name : NULL;
}

static void list_processes(struct listing *listing, const struct pool *pool, const char *party)
{
    for (const struct window *window = pool->windows; window; window = window->next) {
        json_t *item = json_pack("{ssssss}", "name", window->setting.document->name, "party", party,
                                 "function", window_process(window)->function);
        add_tasks(item, window);
        json_array_append_new(listing->processes, item);
        listing->backlog += (json_int_t)backlog_of(window);
    }
}

static void list_unit(struct listing *listing, const struct unit *unit, const char *party)
{
    struct worker_figures figures =
        unit->worker ? scheduler_worker_figures(unit->worker) : (struct worker_figures){0};
    json_t *item = json_pack("{sssssosIsbsb}", "id", unit->id, "party", party, "functions",
                             json_deep_copy(unit->registration.functions), "concurrency",
                             (json_int_t)unit->registration.concurrency, "listening",
                             unit->worker != NULL, "active", figures.is_active);
    json_object_update_new(item, json_pack("{sIsIsIsI}", "running", (json_int_t)figures.running,
                                           "completed", (json_int_t)figures.completed, "failed",
                                           (json_int_t)figures.failed, "missed",
                                           (json_int_t)figures.missed));
    json_array_append_new(listing->items, item);
    listing->active += figures.is_active;
}

json_t *units_describe(struct units *units, uint64_t caller)
{
    struct listing listing = {catalog_snapshot(units->catalog), caller, .items = json_array(),
                              .processes = json_array()};
    pthread_mutex_lock(&units->lock);
    for (struct pool *pool = map_first(&units->pools); pool; pool = map_next(pool)) {
        const char *party = visible_party(&listing, pool);
        if (!party)
            continue;
        pool_run(units, pool); /* a rotation shrinks only when it is looked at */
        list_processes(&listing, pool, party);
    }
    for (struct unit *unit = map_first(&units->by_number); unit; unit = map_next(unit)) {
        const char *party = visible_party(&listing, unit->pool);
        if (party)
            list_unit(&listing, unit, party);
    }
    pthread_mutex_unlock(&units->lock);
    snapshot_release(listing.snapshot);
    return json_pack("{sosIsIso}", "items", listing.items, "active", listing.active, "backlog",
                     listing.backlog, "processes", listing.processes);
}
