#include "cli/settings.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/thread.h"
#include "base/url.h"
#include "network/hello.h"
#include "refine/crew.h"
#include "remote/carrier.h"
#include "remote/store/store.h"

#define SHUT "none"

const struct flag settings_flags[] = {
    {"mqtt", "HOST:PORT", SETTINGS_DEFAULT_MQTT,
     "where to listen for MQTT, or " SHUT "; port 0 takes any", 0},
    {"mqtts", "HOST:PORT", NULL, "for MQTT over TLS", 0},
    {"ws", "HOST:PORT", NULL, "for MQTT over WebSocket", 0},
    {"wss", "HOST:PORT", NULL, "for MQTT over WebSocket and TLS", 0},
    {"http", "HOST:PORT", SETTINGS_DEFAULT_HTTP, "for HTTP, or " SHUT, 0},
    {"https", "HOST:PORT", NULL, "for HTTP over TLS", 0},
    {"name", "NAME", NULL, "what linked hubs call this one; by default it is made up", 0},
    {"auto", "FILTER|none", NULL,
     "the topics that get automatic streams, as filters separated by commas; by default all", 0},
    {"sync", "always|DURATION", "always",
     "with a duration, up to 1h, a power cut can lose that much that was acknowledged", 0},
    {"flush", "DURATION", "1m", "the longest before a reading is in a Parquet file, up to 1d", 0},
    {"lake", "URL", NULL,
     "keep the lake in s3://BUCKET/PREFIX, swift://CONTAINER/PREFIX or file:///DIR", 0},
    {"lake-per-stream", NULL, NULL, "give each stream a bucket or container of its own", 0},
    {"lake-reclaim", NULL, NULL, "take the lake back from a hub that has taken it over", 0},
    {"lake-cache", "SIZE", "2GB", "how much of that lake stays on the hub's disk, from 1KB", 0},
    {"lake-grace", "DURATION", "1h",
     "how long a replaced file stays there for other readers, up to 30d", 0},
    {"merge-span", "DURATION", NULL,
     "merge readings' files only within windows of at most this, from 1h; by default any", 0},
    {"log-age", "DURATION", "7d", "how long the log keeps messages that are in the lake", 0},
    {"log-size", "SIZE", "4GB", "how much of them it keeps, from 1MB", 0},
    {"audit-age", "DURATION", "1100d", "how long the audit trail keeps an entry, from 1s", 0},
    {"audit-size", "SIZE", "8GB", "how large it may grow, from 1MB to 64GB", 0},
    {"audit-syslog", "URL", NULL, "copy its entries to tcp://HOST:PORT or udp://HOST:PORT", 0},
    {"audit-webhook", "URL", NULL, "post its entries there as JSON", 0},
    {"sql-timeout", "DURATION", "30s", "how long a query may run, up to 1d", 0},
    {"sql-memory", "SIZE", "1GB", "how much memory a query may take, from 256MB", 0},
    {"workers", "N", "0", "threads that check readings, up to 16; 0 for half of the processors", 0},
    {0},
};

const struct flag settings_live_flags[] = {
    {"anonymous", NULL, NULL, "let MQTT clients with no token use the topics that no party owns",
     0},
    {"max-keep-alive", "DURATION", NULL, "the longest that an MQTT 5 client may ask for, 1s to 18h",
     0},
    {"tls-cert", "FILE", NULL, "the hub's certificate and its chain, in PEM", 0},
    {"tls-key", "FILE", NULL, "its private key, in PEM", 0},
    {"tls-client-ca", "FILE", NULL, "ask MQTT clients for a certificate from these authorities", 0},
    {"tls-client-certs", "optional|required", "required", "whether they must have one", 0},
    {0},
};

bool settings_is_live(const char *flag_name)
{
    const struct flag *flag = settings_live_flags;
    while (flag->name && strcmp(flag->name, flag_name) != 0)
        flag++;
    return flag->name != NULL;
}

const char *settings_tls_door(const struct settings *settings)
{
    for (enum door door = 0; door < DOORS; door++)
        if (settings->doors[door] && door_kinds[door].layers.has_tls)
            return door_kinds[door].name;
    return NULL;
}

static int refuse(struct arguments *arguments, const char *name, const char *why, struct error *err)
{
    error_format(err, ERROR_INVALID, "%s", why);
    return arguments_blame_flag(arguments, name, err);
}

static int read_doors(struct arguments *arguments, struct settings *settings, struct error *err)
{
    bool is_any_open = false;
    for (enum door door = 0; door < DOORS; door++) {
        const char *address = arguments_text(arguments, door_kinds[door].name);
        bool is_open = address && strcmp(address, SHUT) != 0;
        if (is_open && socket_check_address(address, err) < 0)
            return arguments_blame_flag(arguments, door_kinds[door].name, err);
        settings->doors[door] = is_open ? address : NULL;
        is_any_open |= is_open;
    }
    return is_any_open ? 0 : refuse(arguments, "mqtt", "the hub would listen nowhere", err);
}

static int read_pem_path(struct arguments *arguments, const char *name, const char **path,
                         struct error *err)
{
    *path = arguments_text(arguments, name);
    /* The error of opening it would print a key that stands in place of its path. */
    if (*path && (!**path || strstr(*path, "-----") || strchr(*path, '\n')))
        return refuse(arguments, name, "it must be the path of a file", err);
    return 0;
}

static int read_tls(struct arguments *arguments, struct settings *settings, struct error *err)
{
    struct certificate_files *tls = &settings->live.tls;
    if (read_pem_path(arguments, "tls-cert", &tls->chain, err) < 0 ||
        read_pem_path(arguments, "tls-key", &tls->key, err) < 0 ||
        read_pem_path(arguments, "tls-client-ca", &tls->client_authorities, err) < 0)
        return -1;
    const char *need = arguments_text(arguments, "tls-client-certs");
    tls->requires_client_certificate = strcmp(need, "required") == 0;
    if (!tls->requires_client_certificate && strcmp(need, "optional") != 0)
        return refuse(arguments, "tls-client-certs", "it must be optional or required", err);
    if (arguments_has(arguments, "tls-client-certs") && !tls->client_authorities)
        return refuse(arguments, "tls-client-certs", "it needs --tls-client-ca", err);
    const char *door = settings_tls_door(settings);
    if (door && (!tls->chain || !tls->key))
        return refuse(arguments, door, "it needs --tls-cert and --tls-key", err);
    /* Or the operator would believe that the plain ports ask for certificates. */
    if (tls->client_authorities && !settings->doors[DOOR_MQTTS] && !settings->doors[DOOR_WSS])
        return refuse(arguments, "tls-client-ca", "it applies only to --mqtts and --wss", err);
    if (!door && (tls->chain || tls->key))
        return refuse(arguments, tls->chain ? "tls-cert" : "tls-key",
                      "it applies only to --mqtts, --wss and --https", err);
    return 0;
}

static int read_broker(struct arguments *arguments, struct broker_settings *broker,
                       struct error *err)
{
    int64_t keep_alive = 0;
    if (arguments_has(arguments, "max-keep-alive") &&
        arguments_quantity(arguments, "max-keep-alive", quantity_parse_duration, SECOND,
                           UINT16_MAX * SECOND, &keep_alive, err) < 0)
        return -1;
    broker->keep_alive_max = (uint16_t)(keep_alive / SECOND);
    broker->allows_anonymous = arguments_has(arguments, "anonymous");
    return 0;
}

static int read_audit_copies(struct arguments *arguments, struct settings *settings,
                             struct error *err)
{
    settings->audit_syslog = arguments_text(arguments, "audit-syslog");
    settings->audit_webhook = arguments_text(arguments, "audit-webhook");
    if (settings->audit_syslog && carrier_check_syslog(settings->audit_syslog, err) < 0)
        return arguments_blame_flag(arguments, "audit-syslog", err);
    if (settings->audit_webhook && url_check(settings->audit_webhook, err) < 0)
        return arguments_blame_flag(arguments, "audit-webhook", err);
    return 0;
}

static int read_lake(struct arguments *arguments, struct settings *settings, struct error *err)
{
    static const char *const dependents[] = {"lake-per-stream", "lake-reclaim", "lake-cache",
                                             "lake-grace"};
    settings->lake = arguments_text(arguments, "lake");
    settings->lake_is_per_stream = arguments_has(arguments, "lake-per-stream");
    settings->lake_reclaims = arguments_has(arguments, "lake-reclaim");
    if (settings->lake && store_check_url(settings->lake, err) < 0)
        return arguments_blame_flag(arguments, "lake", err);
    for (size_t i = 0; !settings->lake && i < COUNT_OF(dependents); i++)
        if (arguments_has(arguments, dependents[i]))
            return refuse(arguments, dependents[i], "it needs --lake", err);
    return 0;
}

static int read_quantities(struct arguments *arguments, struct settings *settings,
                           struct error *err)
{
    const struct {
        const char *name;
        quantity_parser *parse;
        int64_t minimum, maximum;
        int64_t *value;
    } quantities[] = {
        {"flush", quantity_parse_duration, MILLISECOND, DAY, &settings->flush_interval},
        {"lake-cache", quantity_parse_size, KIB, INT64_MAX, &settings->lake_cache},
        {"lake-grace", quantity_parse_duration, MILLISECOND, 30 * DAY, &settings->lake_grace},
        {"log-age", quantity_parse_duration, MILLISECOND, INT64_MAX, &settings->log_age},
        {"log-size", quantity_parse_size, MIB, INT64_MAX, &settings->log_bytes},
        {"audit-age", quantity_parse_duration, SECOND, INT64_MAX, &settings->audit_age},
        {"audit-size", quantity_parse_size, MIB, 64 * KIB * MIB, &settings->audit_bytes},
        {"sql-timeout", quantity_parse_duration, MILLISECOND, DAY, &settings->sql_timeout},
        {"sql-memory", quantity_parse_size, 256 * MIB, INT64_MAX / 8, &settings->sql_memory},
        {"workers", quantity_parse_count, 0, CREW_SIZE_MAX, &settings->workers},
    };
    for (size_t i = 0; i < COUNT_OF(quantities); i++)
        if (arguments_quantity(arguments, quantities[i].name, quantities[i].parse,
                               quantities[i].minimum, quantities[i].maximum, quantities[i].value,
                               err) < 0)
            return -1;
    if (arguments_has(arguments, "merge-span") &&
        arguments_quantity(arguments, "merge-span", quantity_parse_duration, HOUR, INT64_MAX,
                           &settings->merge_span, err) < 0)
        return -1;
    /* The other half is for the event loop, the log, the lake and queries. */
    if (settings->workers == 0)
        settings->workers = thread_processors() / 2;
    settings->sync_interval = 0;
    if (strcmp(arguments_text(arguments, "sync"), "always") == 0)
        return 0;
    return arguments_quantity(arguments, "sync", quantity_parse_duration, MILLISECOND, HOUR,
                              &settings->sync_interval, err);
}

int settings_read(struct arguments *arguments, struct settings *settings, struct error *err)
{
    if (read_quantities(arguments, settings, err) < 0 || read_doors(arguments, settings, err) < 0 ||
        read_tls(arguments, settings, err) < 0 || read_audit_copies(arguments, settings, err) < 0 ||
        read_lake(arguments, settings, err) < 0)
        return -1;
    settings->name = arguments_text(arguments, "name");
    if (settings->name && hello_check_name(slice_of(settings->name), err) < 0)
        return arguments_blame_flag(arguments, "name", err);
    settings->automatic = arguments_text(arguments, "auto");
    if (settings->automatic && streams_check_automatic(settings->automatic, err) < 0)
        return arguments_blame_flag(arguments, "auto", err);
    return read_broker(arguments, &settings->live.broker, err);
}
