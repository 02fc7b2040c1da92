#include "refine/refinery.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "refine/crew.h"
#include "refine/store.h"
#include "refine/turn.h"

#define RETRY_INTERVAL (250 * MILLISECOND)
/* How long a caller waits while refining makes no progress at all. */
#define PATIENCE (20 * SECOND)
#define STALLED_PATIENCE (3 * SECOND)

struct refinery {
    struct refinery_options options;
    pthread_t thread;
    struct log_cursor *cursor;
    struct receipts receipts;
    pthread_mutex_t reprocess_lock;

    /* These belong to whoever has the turn. */
    struct streams *streams;
    struct crew *crew;
    struct log_batch batch;
    size_t batch_done;
    bool has_batch;
    bool failing;
    struct store store;
    log_position refined;
    uint64_t reroutings;
    struct stream_readings *tapped;
    size_t tapped_capacity;

    /* Not the turn's, which may be held for as long as the lake's store is down. */
    pthread_mutex_t tap_lock;
    refinery_tap *tap;
    void *tap_context;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t changed;
    struct refinery_status status;
    bool turn_is_taken;
    int others_waiting; /* for the turn, which they get before the refinery's thread does */
    bool stopping;
};

/* Returns false if the refinery is stopping. */
static bool take_turn(struct refinery *refinery, bool is_own_thread)
{
    pthread_mutex_lock(&refinery->lock);
    refinery->others_waiting += !is_own_thread;
    while (refinery->turn_is_taken || (is_own_thread && refinery->others_waiting > 0))
        pthread_cond_wait(&refinery->changed, &refinery->lock);
    refinery->others_waiting -= !is_own_thread;
    refinery->turn_is_taken = true;
    bool go_on = !refinery->stopping;
    pthread_mutex_unlock(&refinery->lock);
    return go_on;
}

void refinery_end_turn(struct refinery *refinery)
{
    pthread_mutex_lock(&refinery->lock);
    struct tally tally = refinery->store.tally;
    refinery->status =
        (struct refinery_status){refinery->refined, tally.stored, tally.duplicates, tally.rejected};
    refinery->turn_is_taken = false;
    pthread_cond_broadcast(&refinery->changed);
    pthread_mutex_unlock(&refinery->lock);
}

struct turn refinery_take_turn(struct refinery *refinery)
{
    take_turn(refinery, false);
    return (struct turn){refinery->streams, refinery->refined, refinery->reroutings};
}

const struct refinery_options *refinery_options_of(const struct refinery *refinery)
{
    return &refinery->options;
}

pthread_mutex_t *refinery_reprocess_lock(struct refinery *refinery)
{
    return &refinery->reprocess_lock;
}

static void announce(struct refinery *refinery, const struct run *run, log_position end)
{
    size_t count = 0;
    for (const struct output *output = run->outputs; output; output = output->next) {
        const struct stream *stream = output->paths.stream;
        struct stream_readings readings = {stream->document, lake_table_schema(stream->readings),
                                           &output->readings};
        if (output->readings.rows > 0)
            ARRAY_PUSH(refinery->tapped, count, refinery->tapped_capacity, readings);
    }
    pthread_mutex_lock(&refinery->tap_lock);
    if (refinery->tap && count > 0)
        refinery->tap(refinery->tap_context, refinery->tapped, count);
    pthread_mutex_unlock(&refinery->tap_lock);
    if (refinery->options.stored)
        refinery->options.stored(refinery->options.stored_context, refinery->tapped, count, end);
}

static void advance(struct refinery *refinery, log_position end)
{
    lake_advance(refinery->options.lake, end);
    refinery->refined = end;
}

static void take_run(void *context, const struct run *run)
{
    struct refinery *refinery = context;
    log_position end = LOG_AFTER(run->records[run->done - 1].position);
    store_run(&refinery->store, run);
    if (lake_check_sound(refinery->options.lake, &(struct error){0}) < 0)
        return;
    announce(refinery, run, end);
    advance(refinery, end);
}

static int follow_catalogue(struct refinery *refinery, struct error *err)
{
    int changed = streams_refresh(refinery->streams, err);
    if (changed != 0)
        crew_forget(refinery->crew);
    return changed < 0 ? -1 : 0;
}

/* With the turn. Returns 1 after some work, 0 at the end of the log, or -1. */
static int step(struct refinery *refinery, struct error *err)
{
    struct log_batch *batch = &refinery->batch;
    if (!refinery->has_batch) {
        int found = log_cursor_next(refinery->cursor, batch, err);
        if (found <= 0)
            return found;
        refinery->has_batch = true;
        refinery->batch_done = 0;
    }
    size_t done = 0;
    int result = follow_catalogue(refinery, err);
    if (result == 0 && batch->count > 0)
        result = crew_refine(refinery->crew, batch->records + refinery->batch_done,
                             batch->count - refinery->batch_done, take_run, refinery, &done, err);
    if (lake_check_sound(refinery->options.lake, err) < 0)
        return -1;
    refinery->batch_done += done;
    if (refinery->batch_done == batch->count) {
        advance(refinery, batch->end);
        log_pace(refinery->options.log, batch);
        refinery->has_batch = false;
    }
    return result < 0 ? -1 : 1;
}

static void *run(void *argument)
{
    struct refinery *refinery = argument;
    for (bool go_on = true; go_on;) {
        struct error err;
        bool has_room = lake_wait_for_room(refinery->options.lake, clock_steady() + RETRY_INTERVAL);
        go_on = take_turn(refinery, true);
        int result = go_on && has_room ? step(refinery, &err) : 1;
        if (result < 0 && !refinery->failing)
            report(REPORT_ERROR, "messages stay in the log, unrefined: %s", err.message);
        refinery->failing = result < 0;
        refinery_end_turn(refinery);
        if (result < 0)
            clock_sleep(RETRY_INTERVAL);
        else if (result == 0)
            log_cursor_wait(refinery->cursor);
    }
    return NULL;
}

static void refinery_free(struct refinery *refinery)
{
    log_cursor_close(refinery->cursor);
    crew_stop(refinery->crew);
    streams_free(refinery->streams);
    store_free(&refinery->store);
    free(refinery->tapped);
    free(refinery);
}

struct refinery *refinery_start(const struct refinery_options *options, struct error *err)
{
    struct refinery *refinery = memory_new(1, sizeof *refinery);
    refinery->options = *options;
    pthread_mutex_init(&refinery->receipts.lock, NULL);
    refinery->store.lake = options->lake;
    refinery->store.receipts = &refinery->receipts;
    refinery->store.relays = options->relays;
    refinery->store.observe = options->observe;
    refinery->store.observer_context = options->observer_context;
    pthread_mutex_init(&refinery->reprocess_lock, NULL);
    pthread_mutex_init(&refinery->lock, NULL);
    pthread_mutex_init(&refinery->tap_lock, NULL);
    pthread_cond_init(&refinery->changed, NULL);
    refinery->status.refined = refinery->refined = lake_status(options->lake).resume;
    log_expect(options->log, refinery->status.refined);
    refinery->cursor = log_cursor_open(options->log, refinery->status.refined);
    refinery->streams = streams_new(options->catalog, options->lake, options->automatic);
    refinery->crew = crew_start(refinery->streams, options->workers);
    if (follow_catalogue(refinery, err) < 0) {
        refinery_free(refinery);
        return NULL;
    }
    refinery->thread = thread_start("refinery", run, refinery);
    return refinery;
}

void refinery_stop(struct refinery *refinery)
{
    if (!refinery)
        return;
    pthread_mutex_lock(&refinery->lock);
    refinery->stopping = true;
    pthread_mutex_unlock(&refinery->lock);
    log_cursor_interrupt(refinery->cursor);
    pthread_join(refinery->thread, NULL);
    refinery_free(refinery);
}

struct refinery_status refinery_status(struct refinery *refinery)
{
    pthread_mutex_lock(&refinery->lock);
    struct refinery_status status = refinery->status;
    pthread_mutex_unlock(&refinery->lock);
    return status;
}

void refinery_set_tap(struct refinery *refinery, refinery_tap *tap, void *context)
{
    pthread_mutex_lock(&refinery->tap_lock);
    refinery->tap = tap;
    refinery->tap_context = context;
    pthread_mutex_unlock(&refinery->tap_lock);
}

struct document *refinery_stream_for(struct refinery *refinery, uint64_t party, struct slice topic,
                                     bool *would_be_made)
{
    take_turn(refinery, false);
    const struct stream *stream = streams_match(refinery->streams, party, topic);
    struct document *document = stream ? document_retain(stream->document) : NULL;
    *would_be_made = !stream && streams_wants_automatic(refinery->streams, topic);
    refinery_end_turn(refinery);
    return document;
}

bool refinery_wait(struct refinery *refinery, log_position end, int64_t deadline)
{
    bool in_time = true;
    pthread_mutex_lock(&refinery->lock);
    while (in_time && refinery->status.refined < end)
        in_time = thread_wait_until(&refinery->changed, &refinery->lock, deadline);
    pthread_mutex_unlock(&refinery->lock);
    return in_time;
}

static int wait_until_refined(struct refinery *refinery, log_position end, struct error *err)
{
    if (log_sync(refinery->options.log, end, err) < 0)
        return -1;
    log_position seen = refinery_status(refinery).refined;
    int64_t since = clock_steady();
    while (!refinery_wait(refinery, end, clock_steady() + RETRY_INTERVAL)) {
        log_position refined = refinery_status(refinery).refined;
        since = refined == seen ? since : clock_steady();
        seen = refined;
        bool is_stalled = lake_is_stalled(refinery->options.lake);
        if (clock_steady() >= since + (is_stalled ? STALLED_PATIENCE : PATIENCE))
            return error_set(err, ERROR_IO,
                             "acknowledged messages are safe in the log, but cannot be moved into "
                             "their tables%s",
                             is_stalled ? " while the lake's store is down"
                                        : ": the hub's own output says why");
    }
    return 0;
}

int refinery_catch_up(struct refinery *refinery, struct error *err)
{
    /* After a failed sync, what was not synced never will be. */
    struct log_status log = log_status(refinery->options.log);
    return wait_until_refined(refinery, log.state == LOG_FAILED ? log.synced : log.acknowledged,
                              err);
}

int refinery_post(struct refinery *refinery, const struct document *stream, struct slice device,
                  const struct slice *payloads, size_t count, struct receipt *receipt,
                  struct error *err)
{
    struct log_record model = {
        .type = LOG_READING,
        .party = stream->owner,
        .stream = stream->id,
        .time = clock_now(),
        .topic = device,
    };
    int result = receipts_append(&refinery->receipts, receipt, refinery->options.log, model,
                                 payloads, count, clock_steady() + PATIENCE, err);
    if (result < 0 && receipt->logged > 0)
        error_format_prefix(err, "only the first %zu readings were taken", receipt->logged);
    if (result == 0 && count > 0)
        result = wait_until_refined(refinery, LOG_AFTER(receipt->positions[count - 1]), err);
    receipts_close(&refinery->receipts, receipt);
    return result;
}

int refinery_change(struct refinery *refinery, const struct refinery_change *change,
                    struct error *err)
{
    /* A deletion may be the very thing that gets refining going again, but a stalled feeder keeps
     * its turn. */
    if (refinery_catch_up(refinery, err) < 0 &&
        (!change->deletes || lake_is_stalled(refinery->options.lake)))
        return -1;
    take_turn(refinery, false);
    int result =
        change->reroutes ? lake_flush_excusing(refinery->options.lake, change->deletes, err) : 0;
    if (result == 0)
        result = change->make(change->context, err);
    refinery->reroutings += result == 0 && change->reroutes;
    if (result == 0)
        result = follow_catalogue(refinery, err);
    /* Rows that went with their stream no longer hold back where a replay would start. */
    if (result == 0 && change->reroutes && change->deletes)
        result = lake_flush(refinery->options.lake, err);
    refinery_end_turn(refinery);
    if (result < 0)
        log_check_room(refinery->options.log);
    return result;
}
