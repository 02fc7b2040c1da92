/* One connection of a link, from dialling to its end. */
#pragma once

#include "network/link/bridge.h"
#include "network/link/dialer.h"
#include "network/link/far_session.h"
#include "network/link/health.h"

/* What a link keeps from one to the next. */
struct caller {
    const struct dialer_options *options;
    struct document *link;
    int interrupter; /* once it is readable, a call ends soon */
    struct far_session session;
    struct bridge bridge;
    struct health health;
    bool was_fruitful; /* the last call lasted, or got a message across */
};

/* Blocks until the connection is over. That is a success only if it was interrupted while it was
 * up, or the link has been changed or deleted. */
int call_make(struct caller *caller, struct error *err);
