/* Keeps each of the hub's links connected. Any thread may call. */
#pragma once

#include "broker/listener.h"
#include "network/hello.h"

struct dialer;

struct dialer_options {
    struct catalog *catalog;
    struct listener *listener;
    const struct identity *identity;
};

struct dialer *dialer_start(const struct dialer_options *options);
/* Before listener_stop. Takes NULL. Blocks. */
void dialer_stop(struct dialer *dialer);
