/* Starts a hub's parts and wires them together, and stops them in the order that loses nothing.
 * For the main thread, before it has started any other. */
#pragma once

#include "cli/command.h"
#include "cli/directory.h"

#define ASSEMBLY_DEFAULT_MQTT "127.0.0.1:1883"
#define ASSEMBLY_DEFAULT_HTTP "127.0.0.1:8340"

struct settings {
    const char *directory;
    const char *mqtt, *http;
    bool takes_any_port; /* if the one asked for is taken */
    bool allows_anonymous;
    int64_t sync_interval, flush_interval;
    int64_t log_age, log_bytes;
    int64_t sql_timeout, sql_memory;
    int64_t workers;
};

/* The flags of every command that runs a hub. */
extern const struct flag settings_flags[];
/* Reads those; the directory and the two switches are left to the command. */
int settings_read(struct arguments *arguments, struct settings *settings, struct error *err);

struct assembly;

struct assembly *assembly_start(const struct settings *settings, struct error *err);
const struct addresses *assembly_addresses(const struct assembly *assembly);
/* Waits for SIGTERM or SIGINT. False if `timeout`, which may be NEVER, passes first. */
bool assembly_wait_for_signal(int64_t timeout);
/* It is stopped whatever the result. */
int assembly_stop(struct assembly *assembly, struct error *err);
