#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/thread.h"
#include "cli/assembly.h"
#include "refine/crew.h"

const struct flag settings_flags[] = {
    {"mqtt", "HOST:PORT", ASSEMBLY_DEFAULT_MQTT, "where to listen for MQTT; port 0 takes any", 0},
    {"http", "HOST:PORT", ASSEMBLY_DEFAULT_HTTP, "where to listen for HTTP", 0},
    {"sync", "always|DURATION", "always",
     "with a duration, up to 1h, a power cut can lose that much that was acknowledged", 0},
    {"flush", "DURATION", "1m", "the longest before a reading is in a Parquet file, up to 1d", 0},
    {"log-age", "DURATION", "7d", "how long the log keeps messages that are in the lake", 0},
    {"log-size", "SIZE", "4GB", "how much of them it keeps, from 1MB", 0},
    {"sql-timeout", "DURATION", "30s", "how long a query may run, up to 1d", 0},
    {"sql-memory", "SIZE", "1GB", "how much memory a query may take, from 256MB", 0},
    {"workers", "N", "0", "threads that check readings, up to 16; 0 for half of the processors", 0},
    {0},
};

int settings_read(struct arguments *arguments, struct settings *settings, struct error *err)
{
    const struct {
        const char *name;
        quantity_parser *parse;
        int64_t minimum, maximum;
        int64_t *value;
    } quantities[] = {
        {"flush", quantity_parse_duration, MILLISECOND, DAY, &settings->flush_interval},
        {"log-age", quantity_parse_duration, MILLISECOND, INT64_MAX, &settings->log_age},
        {"log-size", quantity_parse_size, MIB, INT64_MAX, &settings->log_bytes},
        {"sql-timeout", quantity_parse_duration, MILLISECOND, DAY, &settings->sql_timeout},
        {"sql-memory", quantity_parse_size, 256 * MIB, INT64_MAX / 8, &settings->sql_memory},
        {"workers", quantity_parse_count, 0, CREW_SIZE_MAX, &settings->workers},
    };
    for (size_t i = 0; i < COUNT_OF(quantities); i++)
        if (arguments_quantity(arguments, quantities[i].name, quantities[i].parse,
                               quantities[i].minimum, quantities[i].maximum, quantities[i].value,
                               err) < 0)
            return -1;
    /* The other half is for the event loop, the log, the lake and queries. */
    if (settings->workers == 0)
        settings->workers = thread_processors() / 2;
    settings->mqtt = arguments_text(arguments, "mqtt");
    settings->http = arguments_text(arguments, "http");
    if (socket_check_address(settings->mqtt, err) < 0 ||
        socket_check_address(settings->http, err) < 0)
        return arguments_blame(arguments);
    settings->sync_interval = 0;
    if (strcmp(arguments_text(arguments, "sync"), "always") == 0)
        return 0;
    return arguments_quantity(arguments, "sync", quantity_parse_duration, MILLISECOND, HOUR,
                              &settings->sync_interval, err);
}
