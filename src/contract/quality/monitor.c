#include "contract/quality/monitor.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "contract/quality/room.h"
#include "contract/quality/trail.h"
#include "contract/quality/verdict.h"

/* How often the clock and the catalogue are looked at. */
#define TICK (200 * MILLISECOND)
/* Closed windows wait this long after a save, so that a busy lake's own saves take them along. */
#define SAVE_INTERVAL SECOND
/* A message is stamped a moment before it is acknowledged, and should still make its window. */
#define GRACE (20 * MILLISECOND)

struct monitor {
    struct monitor_options options;
    struct refinery *refinery; /* from its start */
    pthread_t thread;

    pthread_mutex_t save_lock; /* taken before `lock`, and over what follows */
    log_position saved;
    _Atomic int64_t saved_at; /* by the steady clock */

    /* Over what follows. The refinery waits for it, so it is never held across the disk. */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct board board;
    struct snapshot *snapshot;
    bool is_running;
    /* Of the last save, or with a code of zero. While saving fails only messages close windows, so
     * that they cannot pile up. */
    struct error failure;
};

/* With the lock. */
static void follow(struct monitor *monitor, int64_t now)
{
    struct snapshot *before = monitor->snapshot ? snapshot_retain(monitor->snapshot) : NULL;
    if (catalog_refresh(monitor->options.catalog, &monitor->snapshot))
        board_follow(&monitor->board, before, monitor->snapshot, now);
    snapshot_release(before);
}

static int64_t first_arrival(const struct observation *streams, size_t count, int64_t now)
{
    for (size_t i = 0; i < count; i++) {
        const struct batch *batches[] = {streams[i].readings, &streams[i].defects->rejects};
        for (size_t j = 0; j < COUNT_OF(batches); j++)
            if (batches[j]->rows > 0)
                now = MIN(now, batch_cell(batches[j], READING_RECEIVED, 0).integer);
    }
    return now;
}

/* The moment at which a replayed reading went on the feed was lost in the crash. */
void monitor_observe(void *context, const struct observation *streams, size_t count,
                     log_position end)
{
    struct monitor *monitor = context;
    pthread_mutex_lock(&monitor->lock);
    int64_t now = clock_now();
    follow(monitor, first_arrival(streams, count, now));
    board_observe(&monitor->board, streams, count,
                  (struct gauge_intake){.now = monitor->refinery ? now : 0});
    monitor->board.position = end;
    pthread_mutex_unlock(&monitor->lock);
}

/* With the lock on saving. */
static int save_locked(struct monitor *monitor, struct error *err)
{
    pthread_mutex_lock(&monitor->lock);
    log_position position = monitor->board.position;
    struct trail_changes *changes = trail_take_changes(&monitor->board);
    pthread_mutex_unlock(&monitor->lock);
    int result = changes ? trail_save(catalog_database(monitor->options.catalog),
                                      monitor->options.courier, changes, err)
                         : 0;
    pthread_mutex_lock(&monitor->lock);
    if (changes)
        trail_end_changes(&monitor->board, changes, result == 0);
    monitor->failure = result < 0 ? *err : (struct error){0};
    pthread_mutex_unlock(&monitor->lock);
    if (result == 0)
        monitor->saved = position;
    if (changes)
        monitor->saved_at = clock_steady();
    return result;
}

/* What the lake will not have refined again must be in the stored counts first. */
static int save_up_to(void *context, log_position end, struct error *err)
{
    struct monitor *monitor = context;
    pthread_mutex_lock(&monitor->save_lock);
    int result = monitor->saved >= end ? 0 : save_locked(monitor, err);
    pthread_mutex_unlock(&monitor->save_lock);
    return result;
}

/* Counts alone need no saving, for a replay makes them again. `only` may be NULL. */
static int save_assays(struct monitor *monitor, const struct document *only, struct error *err)
{
    const struct board *board = &monitor->board;
    pthread_mutex_lock(&monitor->save_lock);
    pthread_mutex_lock(&monitor->lock);
    bool is_needed = !only && (board->dropped_count > 0 || monitor->failure.code);
    for (const struct assay *assay = only ? board_find(board, only->id) : map_first(&board->assays);
         assay && !is_needed; assay = only ? NULL : map_next(assay))
        is_needed = assay->rolls && !assay->is_saved;
    pthread_mutex_unlock(&monitor->lock);
    int result = is_needed ? save_locked(monitor, err) : 0;
    pthread_mutex_unlock(&monitor->save_lock);
    return result;
}

/* Returns with the lock, unless it fails. */
static int bring_up_to(struct monitor *monitor, int64_t now, struct error *err)
{
    if (refinery_catch_up(monitor->refinery, err) < 0)
        return -1;
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, now);
    if (!monitor->failure.code)
        board_advance(&monitor->board, now);
    return 0;
}

/* The same, for whoever needs each of the contract's windows that is due to have closed. */
static int settle(struct monitor *monitor, const struct document *contract, struct error *err)
{
    int64_t now = clock_now();
    if (bring_up_to(monitor, now, err) < 0)
        return -1;
    const struct assay *assay = board_find(&monitor->board, contract->id);
    if (!assay || assay_due(assay) > now)
        return 0;
    *err = monitor->failure;
    pthread_mutex_unlock(&monitor->lock);
    return -1;
}

/* Returns 1 if all is saved, 0 if it is too soon for that, or -1. */
static int tick(struct monitor *monitor, struct error *err)
{
    int64_t now = clock_now();
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, now);
    bool is_due = monitor->board.due <= now - GRACE && !monitor->failure.code;
    pthread_mutex_unlock(&monitor->lock);
    if (is_due) {
        if (bring_up_to(monitor, now - GRACE, err) < 0)
            return -1;
        pthread_mutex_unlock(&monitor->lock);
    }
    if (clock_steady() < monitor->saved_at + SAVE_INTERVAL)
        return 0;
    return save_assays(monitor, NULL, err) < 0 ? -1 : 1;
}

/* False when it is time to stop. */
static bool wait_for_tick(struct monitor *monitor)
{
    int64_t deadline = clock_steady() + TICK;
    pthread_mutex_lock(&monitor->lock);
    while (monitor->is_running && thread_wait_until(&monitor->wake, &monitor->lock, deadline))
        continue;
    bool is_running = monitor->is_running;
    pthread_mutex_unlock(&monitor->lock);
    return is_running;
}

static void *run(void *monitor)
{
    for (bool is_failing = false; wait_for_tick(monitor);) {
        struct error err;
        int result = tick(monitor, &err);
        if (result < 0 && !is_failing)
            report(REPORT_WARNING, "windows of quality wait to be closed: %s", err.message);
        is_failing = result == 0 ? is_failing : result < 0;
    }
    return NULL;
}

static void monitor_free(struct monitor *monitor)
{
    board_free(&monitor->board);
    snapshot_release(monitor->snapshot);
    free(monitor);
}

struct monitor *monitor_open(const struct monitor_options *options, struct error *err)
{
    struct monitor *monitor = memory_new(1, sizeof *monitor);
    monitor->options = *options;
    pthread_mutex_init(&monitor->save_lock, NULL);
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->wake, NULL);
    struct snapshot *snapshot = catalog_snapshot(options->catalog);
    int result = trail_load(catalog_database(options->catalog), snapshot, &monitor->board, err);
    snapshot_release(snapshot);
    if (result < 0) {
        monitor_free(monitor);
        return NULL;
    }
    lake_add_guard(options->lake, save_up_to, monitor);
    return monitor;
}

void monitor_start(struct monitor *monitor, struct refinery *refinery)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->refinery = refinery;
    monitor->is_running = true;
    pthread_mutex_unlock(&monitor->lock);
    monitor->thread = thread_start("monitor", run, monitor);
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor || !monitor->refinery)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->is_running = false;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->lock);
    pthread_join(monitor->thread, NULL);
}

void monitor_close(struct monitor *monitor)
{
    struct error err;
    if (!monitor)
        return;
    if (save_assays(monitor, NULL, &err) < 0)
        report(REPORT_WARNING, "%s", err.message);
    monitor_free(monitor);
}

/* A replay would go by the consents of its own time, and might count less than was told. */
static void want_counts_saved(struct assay *assay)
{
    for (size_t i = 0; assay->rolls && i < assay->charter.stream_count; i++)
        if (gauge_has_purpose(assay->rolls[i].gauge) && !assay->rolls[i].gauge->is_saved)
            assay->is_saved = false;
}

int monitor_usage(struct monitor *monitor, const struct document *contract, struct usage *usage,
                  struct error *err)
{
    if (settle(monitor, contract, err) < 0)
        return -1;
    struct assay *assay = board_find(&monitor->board, contract->id);
    struct sum sum = assay ? assay_usage(assay) : (struct sum){0};
    if (sum.count > 0)
        want_counts_saved(assay);
    pthread_mutex_unlock(&monitor->lock);
    *usage = (struct usage){(uint64_t)sum.count, (uint64_t)sum.total};
    return sum.count > 0 ? save_assays(monitor, contract, err) : 0;
}

/* With the lock. NULL if the contract has none. */
static const struct assay *find_to_read(struct monitor *monitor, const struct document *contract)
{
    const struct assay *assay = board_find(&monitor->board, contract->id);
    if (assay)
        board_grant(&monitor->board, assay, monitor->snapshot);
    return assay;
}

bool monitor_is_personal(struct monitor *monitor, const struct document *contract)
{
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, clock_now());
    const struct assay *assay = board_find(&monitor->board, contract->id);
    bool is_personal = assay && assay_is_personal(assay);
    pthread_mutex_unlock(&monitor->lock);
    return is_personal;
}

static json_t *read_violations(struct monitor *monitor, const struct document *contract,
                               int64_t from, int64_t until, int64_t *count, struct error *err)
{
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, clock_now());
    const struct assay *assay = find_to_read(monitor, contract);
    struct legend legend =
        assay && assay_is_personal(assay) ? assay_legend(assay) : (struct legend){0};
    pthread_mutex_unlock(&monitor->lock);
    json_t *violations = trail_violations(catalog_database(monitor->options.catalog), contract->id,
                                          &legend, from, until, count, err);
    legend_free(&legend);
    return violations;
}

json_t *monitor_past_violations(struct monitor *monitor, const struct document *contract,
                                int64_t from, int64_t until, struct error *err)
{
    return read_violations(monitor, contract, from, until, &(int64_t){0}, err);
}

json_t *monitor_violations(struct monitor *monitor, const struct document *contract, int64_t from,
                           int64_t until, int64_t *count, struct error *err)
{
    if (settle(monitor, contract, err) < 0)
        return NULL;
    pthread_mutex_unlock(&monitor->lock);
    return save_assays(monitor, contract, err) < 0
               ? NULL
               : read_violations(monitor, contract, from, until, count, err);
}

int monitor_check_room(struct monitor *monitor, const struct document *before,
                       const struct document *after, struct error *err)
{
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, clock_now());
    int result = room_check(&monitor->board.ground, before, after, err);
    pthread_mutex_unlock(&monitor->lock);
    return result;
}

/* `now`, unless a failure to save has held the assay back. */
static int64_t reached_by(const struct assay *assay, int64_t now)
{
    int64_t due = assay_due(assay);
    return MIN(now, due - 1);
}

json_t *monitor_stream_quality(struct monitor *monitor, const struct document *stream)
{
    int64_t now = clock_now();
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, now);
    struct assay *assay = board_find(&monitor->board, stream->id);
    struct showcase showcase = assay ? assay->showcase : (struct showcase){0};
    bool may_glimpse = assay && showcase_may_glimpse(&showcase, assay->rolls, now);
    pthread_mutex_unlock(&monitor->lock);
    if (may_glimpse && bring_up_to(monitor, now, &(struct error){0}) == 0) {
        assay = board_find(&monitor->board, stream->id);
        if (assay) {
            assay_glimpse(assay, reached_by(assay, now));
            showcase = assay->showcase;
        }
        pthread_mutex_unlock(&monitor->lock);
    }
    return verdict_of_sums(showcase.sums);
}

/* On a full disk, windows that could not be stored are read from memory. */
static int read_windows(struct monitor *monitor, const struct document *contract,
                        struct trail_range *range, struct trail_page *page, struct error *err)
{
    if (save_assays(monitor, contract, err) < 0) {
        pthread_mutex_lock(&monitor->save_lock);
        pthread_mutex_lock(&monitor->lock);
        trail_read_unsaved(&monitor->board, range, page);
        pthread_mutex_unlock(&monitor->lock);
        pthread_mutex_unlock(&monitor->save_lock);
    }
    return trail_read(catalog_database(monitor->options.catalog), range, page, err);
}

json_t *monitor_report(struct monitor *monitor, const struct document *contract,
                       const struct quality_query *query, struct error *err)
{
    struct assay_reading reading = {0};
    int64_t now = clock_now();
    if (bring_up_to(monitor, now, err) < 0)
        return NULL;
    const struct assay *assay = find_to_read(monitor, contract);
    if (assay)
        assay_read(assay, reached_by(assay, now), &reading);
    pthread_mutex_unlock(&monitor->lock);

    const struct window *latest = &reading.latest;
    reading.is_open &= latest->until > query->from && latest->from < query->until;
    struct trail_range range = {contract->id, latest->number, query->from, query->until,
                                query->limit - reading.is_open};
    struct trail_page page = {0};
    json_t *report = read_windows(monitor, contract, &range, &page, err) < 0
                         ? NULL
                         : verdict_of_assay(&reading, page.windows, page.count, page.has_earlier);
    trail_page_free(&page);
    assay_reading_free(&reading);
    return report;
}

/* The board goes first, so that no window that closes meanwhile has anything to erase. */
static int purge_memory(struct monitor *monitor, struct purge *purge, struct error *err)
{
    pthread_mutex_lock(&monitor->save_lock);
    pthread_mutex_lock(&monitor->lock);
    follow(monitor, clock_now());
    purge_board(purge, &monitor->board);
    pthread_mutex_unlock(&monitor->lock);
    int result = purge->is_rehearsal ? 0 : save_locked(monitor, err);
    pthread_mutex_unlock(&monitor->save_lock);
    return result;
}

int monitor_erase(struct monitor *monitor, const struct document *stream,
                  const struct grants *readings, bool is_rehearsal, uint64_t *figures,
                  struct error *err)
{
    if (monitor->refinery && refinery_catch_up(monitor->refinery, err) < 0)
        return -1;
    struct purge purge = {.stream = stream, .readings = readings, .is_rehearsal = is_rehearsal};
    int result = purge_memory(monitor, &purge, err);
    struct snapshot *snapshot = catalog_snapshot(monitor->options.catalog);
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; result == 0 && map_first(&purge.suspects) && i < contracts->count; i++)
        if (((const struct contract *)contracts->documents[i]->spec)->agreed)
            result = trail_erase(catalog_database(monitor->options.catalog),
                                 contracts->documents[i], &purge, err);
    snapshot_release(snapshot);
    *figures += purge.figures;
    purge_free(&purge);
    return result;
}
