/* What the flags of a command that runs a hub say. */
#pragma once

#include "broker/broker.h"
#include "cli/command.h"
#include "cli/doors.h"

#define SETTINGS_DEFAULT_MQTT "127.0.0.1:1883"
#define SETTINGS_DEFAULT_HTTP "127.0.0.1:8340"

/* Those that a running hub can change. */
struct live_settings {
    struct broker_settings broker;
    struct certificate_files tls; /* with no chain if none is given */
};

/* Its texts are those of the arguments. */
struct settings {
    const char *directory;
    const char *name;         /* by which other hubs know it, or NULL */
    const char *doors[DOORS]; /* HOST:PORT, or NULL */
    bool takes_any_port;      /* if the one asked for is taken */
    int64_t sync_interval, flush_interval, merge_span;
    const char *lake; /* a store's URL, or NULL */
    bool lake_is_per_stream, lake_reclaims;
    int64_t lake_cache, lake_grace;
    int64_t log_age, log_bytes;
    int64_t audit_age, audit_bytes;
    const char *audit_syslog, *audit_webhook; /* URLs, or NULL */
    int64_t sql_timeout, sql_memory;
    int64_t workers;
    const char *automatic; /* as for streams_new */
    struct live_settings live;
};

extern const struct flag settings_flags[], settings_live_flags[];

/* Reads both lists of flags; `directory` and `takes_any_port` are left to the command. */
int settings_read(struct arguments *arguments, struct settings *settings, struct error *err);
bool settings_is_live(const char *flag_name);
/* The flag of the first open door that needs a certificate, or NULL. */
const char *settings_tls_door(const struct settings *settings);
