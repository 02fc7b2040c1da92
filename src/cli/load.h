/* The benchmark's load: simulated sensors that share some connections, publishing at QoS 1 as fast
 * as the broker acknowledges. */
#pragma once

#include "cli/publisher.h"

struct load {
    struct publisher_login login;
    const char *topic; /* each device has one level below it */
    int64_t publishers, in_flight, messages;
    int64_t devices; /* no fewer than publishers */
    /* By the devices' own clocks. Each reading falls a little after the start of its step. */
    int64_t start, step;

    /* Results. Times are by the steady clock, from when all had connected. */
    int64_t began, acknowledged_at;
    int64_t payload_bytes;
};

/* Returns once every message has been acknowledged. */
int load_run(struct load *load, struct error *err);
