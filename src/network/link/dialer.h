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

/* After a change to the links. When it returns, those that were changed or deleted have let go of
 * their connections. Takes NULL. */
void dialer_follow(struct dialer *dialer);
/* Adds "state", "since", "protocol", and its own refusals and last error, to a link's status. */
void dialer_describe(struct dialer *dialer, const struct document *link, json_t *status);
