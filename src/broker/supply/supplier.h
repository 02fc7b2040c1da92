/* Brings the broker what it must not wait for: the log's records and the lake's readings for
 * subscribers that are behind, and live readings for the others. Its own threads do the reading,
 * and only starting and stopping block. One thread at a time may call. */
#pragma once

#include "broker/fetch.h"
#include "refine/refinery.h"

struct supplier;

struct supplier_options {
    struct log *log;
    struct catalog *catalog;
    struct lake *lake;
    struct refinery *refinery; /* whose tap the supplier takes */
    /* Says that there is something to take. It runs on any thread, and may only wake another. */
    void (*wake)(void *context);
    void *context;
};

struct supplier *supplier_start(const struct supplier_options *options);
/* Frees it. Returns the fetches that it still held, answered or not, linked by `next`. */
struct fetch *supplier_stop(struct supplier *supplier);

/* The fetch is the supplier's until it is taken back, which may be in any order. One that meets a
 * read error is kept, and tried again. If the log has failed, "all that was appended" means all
 * that was synced. FETCH_POSITIONS is complete when every position is answered. */
void supplier_ask(struct supplier *supplier, struct fetch *fetch);
/* NULL if none is ready. */
struct fetch *supplier_take_answer(struct supplier *supplier);

/* While readings are wanted they must be taken, or refining waits. Cheap. */
void supplier_want_readings(struct supplier *supplier, bool is_wanted);
/* The same, for the feeds that these listen to. It takes over the readership, leaving it empty. */
void supplier_set_readership(struct supplier *supplier, struct readership *readership);
/* How many rows have been rendered for feeds. Any thread. */
uint64_t supplier_renderings(struct supplier *supplier);
/* The readings stored since the last call, as FETCH_READINGS gives them. Valid until the next. */
struct slice supplier_take_readings(struct supplier *supplier);
