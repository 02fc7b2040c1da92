/* Removes one subject's readings from all that the hub stores. */
#pragma once

#include "access/audit/audit.h"
#include "broker/listener.h"
#include "contract/registry.h"

/* An erasure that is under way, and then its receipt. */
extern const struct kind erasure_kind;

struct eraser;

struct eraser_options {
    struct catalog *catalog;
    struct audit *audit;
    struct log *log;
    struct lake *lake;
    struct refinery *refinery;
    struct listener *listener;
    struct monitor *monitor;
    struct courier *courier;
    struct engine *engine; /* NULL where nothing is computed, as is the next */
    struct fitter *fitter;
};

/* Goes on with any erasure that a crash or a stop cut short. */
struct eraser *eraser_start(const struct eraser_options *options);
/* Ends the work, and fails the requests that wait for it. Each takes NULL. */
void eraser_cancel(struct eraser *eraser);
void eraser_free(struct eraser *eraser);

/* Requests that wait for the eraser, dry runs included. Links may make half of them. */
#define ERASER_QUEUE_MAX 32
/* What one subject's links may ask for in an hour. */
#define ERASER_LINK_DRY_RUNS_MAX 10
#define ERASER_LINK_ERASURES_MAX 3

struct erasure_request {
    const struct document *subject;
    const char *by; /* the name of the party that asks; NULL for the subject */
    bool is_dry_run;
    bool (*is_abandoned)(void *context);
    void *context;
};

/* Returns the receipt, once it is done. An erasure that has been stored goes on whatever becomes of
 * the call, and the error then says so. ERROR_BUSY means that too many have been asked for. Any
 * thread may call. Blocks. */
json_t *eraser_erase(struct eraser *eraser, const struct erasure_request *request,
                     struct error *err);
/* The subject's receipts, oldest first. One that is under way has "error" while it fails. */
json_t *eraser_list(struct eraser *eraser, const struct document *subject);
