/* The thread that reads the synced log, has its records refined, and feeds the lake. Any thread
 * may call, and all but refinery_status block. */
#pragma once

#include "catalog/catalog.h"
#include "lake/lake.h"
#include "log/log.h"
#include "refine/observation.h"
#include "refine/receipt.h"
#include "refine/relays.h"

struct refinery;

struct stream_readings {
    const struct document *stream;
    const struct schema *schema;
    const struct batch *batch; /* in the order of the log */
};

/* Is given all that was just stored from the next stretch of the log, which runs up to `end`. */
typedef void refinery_stored(void *context, const struct stream_readings *streams, size_t count,
                             log_position end);

struct refinery_options {
    struct log *log;
    struct catalog *catalog;
    struct lake *lake;
    int workers;
    const char *automatic; /* as for streams_new */
    /* Is called on the refinery's thread, but not for reprocessing. May be NULL. */
    observer *observe;
    void *observer_context;
    refinery_stored *stored; /* as `observe` */
    void *stored_context;
    struct relays *relays; /* may be NULL */
};

/* Is given, on the refinery's thread, all that was just stored from the next stretch of the log. */
typedef void refinery_tap(void *context, const struct stream_readings *streams, size_t count);

struct refinery_status {
    log_position refined; /* all before this is in the lake or its tails */
    uint64_t stored, duplicates, rejected;
};

struct refinery_status refinery_status(struct refinery *refinery);
/* Sets the one tap, or with NULL removes it. Waits for a call of the old one to end. */
void refinery_set_tap(struct refinery *refinery, refinery_tap *tap, void *context);

/* Starts from where the lake resumes. */
struct refinery *refinery_start(const struct refinery_options *options, struct error *err);
/* What has not been refined by then stays in the log. */
void refinery_stop(struct refinery *refinery);

/* Returns once all that was acknowledged before the call can be queried. It fails if
 * refining stands still for a long time. */
int refinery_catch_up(struct refinery *refinery, struct error *err);

/* Waits until all before `end` is refined; false if the steady `deadline` came first. */
bool refinery_wait(struct refinery *refinery, log_position end, int64_t deadline);

/* Logs each payload as a reading of `stream`, and returns once all are synced and refined. Free
 * the receipt whatever the result. */
int refinery_post(struct refinery *refinery, const struct document *stream, struct slice device,
                  const struct slice *payloads, size_t count, struct receipt *receipt,
                  struct error *err);

/* The stream that takes a party's messages on this topic, to be released. If there is none,
 * *would_be_made says whether the next message makes one. */
struct document *refinery_stream_for(struct refinery *refinery, uint64_t party, struct slice topic,
                                     bool *would_be_made);

/* A change to the catalogue. */
struct refinery_change {
    int (*make)(void *context, struct error *err);
    void *context;
    /* It can alter what becomes of a logged message. The lake is then flushed first, so that a
     * replay after a crash always meets the documents that the message first met. */
    bool reroutes;
    uint64_t deletes; /* the id of the document that it deletes, or zero */
};

/* Makes the change while refining and all other such changes wait. */
int refinery_change(struct refinery *refinery, const struct refinery_change *change,
                    struct error *err);
