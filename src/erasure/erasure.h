/* Removes one subject's readings from all that the hub stores. */
#pragma once

#include "access/audit/audit.h"
#include "broker/listener.h"
#include "contract/registry.h"
#include "query/query.h"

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
    struct query_pool *queries;
    struct monitor *monitor;
    struct courier *courier;
};

/* Goes on with any erasure that a crash or a stop cut short. */
struct eraser *eraser_start(const struct eraser_options *options);
/* Ends the work, and fails the requests that wait for it. Each takes NULL. */
void eraser_cancel(struct eraser *eraser);
void eraser_free(struct eraser *eraser);
