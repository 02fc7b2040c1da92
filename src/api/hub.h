/* The running parts of a hub, as the routes see them. */
#pragma once

#include "access/audit/audit.h"
#include "broker/listener.h"
#include "catalog/catalog.h"
#include "contract/registry.h"
#include "lake/lake.h"
#include "log/log.h"
#include "query/query.h"
#include "refine/refinery.h"

struct hub {
    struct catalog *catalog;
    struct audit *audit;
    struct log *log;
    struct lake *lake;
    struct refinery *refinery;
    struct listener *listener;
    struct query_pool *queries;
    struct courier *courier;
    struct monitor *monitor;
    struct ledger *ledger;
    struct registry *registry;
    struct eraser *eraser;
    struct engine *engine;
    struct units *units;
    struct fitter *fitter;
    struct notifier *notifier;
    struct network *network;
    struct dialer *dialer;
    struct tallies *tallies;
    struct objects *objects;
};
