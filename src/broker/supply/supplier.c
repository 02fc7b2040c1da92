#include "broker/supply/supplier.h"

#include "base/memory.h"
#include "broker/supply/desk.h"
#include "broker/supply/history.h"
#include "broker/supply/live.h"
#include "log/search.h"

#include <pthread.h>

struct supplier {
    struct supplier_options options;
    _Atomic uint64_t renderings;
    struct live_readings *live;
    struct log_searcher *searcher;
    struct history *history;
    /* Two, so that reading Parquet never delays the log's subscribers. */
    struct desk *log_desk, *lake_desk;

    pthread_mutex_t lock; /* over what follows */
    struct fetch_queue answered;
};

static int answer_positions(struct log_searcher *searcher, struct fetch *fetch, struct error *err)
{
    struct log_answer answer = {.records = &fetch->records, .bytes_max = fetch->bytes_max};
    size_t count = fetch->positions.length / sizeof(log_position);
    int64_t done =
        log_look_up(searcher, (const log_position *)fetch->positions.data, count, &answer, err);
    fetch->is_complete = done == (int64_t)count;
    return done < 0 ? -1 : 0;
}

static int answer_from_log(void *searcher, struct fetch *fetch, const struct round *round,
                           struct error *err)
{
    if (fetch->kind == FETCH_POSITIONS)
        return answer_positions(searcher, fetch, err);
    struct log_answer answer = {.records = &fetch->records, .bytes_max = fetch->bytes_max};
    struct log_wish wish = fetch_wish(fetch);
    if (log_search(searcher, &wish, fetch->from, &answer, err) < 0)
        return -1;
    fetch->start = answer.start;
    fetch->end = answer.end;
    fetch->is_complete = answer.end >= round->goal;
    return 0;
}

static void rest_searcher(void *searcher)
{
    log_searcher_forget(searcher);
}

static void deliver(void *context, struct fetch *fetch)
{
    struct supplier *supplier = context;
    pthread_mutex_lock(&supplier->lock);
    fetch_queue_push(&supplier->answered, fetch);
    pthread_mutex_unlock(&supplier->lock);
    supplier->options.wake(supplier->options.context);
}

struct supplier *supplier_start(const struct supplier_options *options)
{
    struct supplier *supplier = memory_new(1, sizeof *supplier);
    supplier->options = *options;
    pthread_mutex_init(&supplier->lock, NULL);
    supplier->live = live_readings_start(options, &supplier->renderings);
    supplier->searcher = log_searcher_new(options->log);
    supplier->history = history_new(options, &supplier->renderings);
    supplier->log_desk = desk_start(&(struct desk_options){
        .name = "log-fetch",
        .log = options->log,
        .answer = answer_from_log,
        .rest = rest_searcher,
        .clerk = supplier->searcher,
        .deliver = deliver,
        .context = supplier,
    });
    supplier->lake_desk = desk_start(&(struct desk_options){
        .name = "lake-fetch",
        .log = options->log,
        .answer = history_answer,
        .rest = history_rest,
        .clerk = supplier->history,
        .deliver = deliver,
        .context = supplier,
    });
    return supplier;
}

struct fetch *supplier_stop(struct supplier *supplier)
{
    /* First, since a fetch may be waiting for the refinery, and the refinery for us. */
    live_readings_stop(supplier->live);
    desk_stop(supplier->log_desk);
    desk_stop(supplier->lake_desk);
    log_searcher_free(supplier->searcher);
    history_free(supplier->history);
    struct fetch *held = supplier->answered.first;
    free(supplier);
    return held;
}

void supplier_ask(struct supplier *supplier, struct fetch *fetch)
{
    desk_ask(fetch_is_from_lake(fetch->kind) ? supplier->lake_desk : supplier->log_desk, fetch);
}

struct fetch *supplier_take_answer(struct supplier *supplier)
{
    pthread_mutex_lock(&supplier->lock);
    struct fetch *fetch = fetch_queue_pop(&supplier->answered);
    pthread_mutex_unlock(&supplier->lock);
    return fetch;
}

void supplier_want_readings(struct supplier *supplier, bool is_wanted)
{
    live_readings_want(supplier->live, is_wanted);
}

void supplier_set_readership(struct supplier *supplier, struct readership *readership)
{
    live_readings_set_readership(supplier->live, readership);
}

uint64_t supplier_renderings(struct supplier *supplier)
{
    return supplier->renderings;
}

struct slice supplier_take_readings(struct supplier *supplier)
{
    return live_readings_take(supplier->live);
}
