#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/random.h"
#include "cli/load.h"
#include "cli/remote.h"
#include "cli/sensor.h"
#include "cli/settings.h"

#include <inttypes.h>
#include <stdio.h>

struct bench {
    struct load load;
    char name[32]; /* of its stream and first topic level; new for each run */
    int64_t counted_at;
};

static int read_flags(struct arguments *arguments, struct bench *bench, struct error *err)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct load *load = &bench->load;
    uint32_t run = 0;
    random_fill(&run, sizeof run);
    snprintf(bench->name, sizeof bench->name, "bench_%08x", run);
    load->topic = bench->name;
    load->login.address = arguments_text(arguments, "mqtt");
    if (arguments_quantity(arguments, "publishers", quantity_parse_count, 1, 10000,
                           &load->publishers, err) < 0 ||
        arguments_quantity(arguments, "in-flight", quantity_parse_count, 1, 10000, &load->in_flight,
                           err) < 0 ||
        arguments_quantity(arguments, "messages", quantity_parse_count, 1, 1000000000,
                           &load->messages, err) < 0)
        return -1;
    return arguments_choice(arguments, "format", formats, err) < 0 ? -1 : 0;
}

static void print_result(const struct arguments *arguments, const struct bench *bench)
{
    const struct load *load = &bench->load;
    double messages = (double)load->messages;
    double acknowledged = (double)(load->acknowledged_at - load->began) / SECOND;
    double whole =
        bench->counted_at ? (double)(bench->counted_at - load->began) / SECOND : acknowledged;
    double size = (double)load->payload_bytes / messages;
    if (strcmp(arguments_text(arguments, "format"), "json") == 0) {
        printf("{\"messages\":%" PRId64 ",\"payload_bytes\":%.1f,\"acknowledged_seconds\":%.6f,"
               "\"seconds\":%.6f,\"rate\":%.0f,\"counted_in_sql\":%s}\n",
               load->messages, size, acknowledged, whole, messages / whole,
               bench->counted_at ? "true" : "false");
        return;
    }
    printf("%" PRId64 " readings of %.0f bytes, from %" PRId64 " publishers at QoS 1 with %" PRId64
           " in flight each\nacknowledged    %7.2f s  %9.0f a second\n",
           load->messages, size, load->publishers, load->in_flight, acknowledged,
           messages / acknowledged);
    if (bench->counted_at)
        printf("counted in SQL  %7.2f s  %9.0f a second\n", whole, messages / whole);
}

/* One query, not a poll: it must see all that was acknowledged. */
static int count_in_sql(struct remote *remote, struct bench *bench, struct error *err)
{
    int64_t count = 0;
    char *sql = memory_printf("SELECT count(*) FROM %s", bench->name);
    int result = remote_sql_integer(remote, sql, &count, err);
    bench->counted_at = clock_steady();
    free(sql);
    if (result == 0 && count != bench->load.messages)
        return error_set(err, ERROR_IO,
                         "%" PRId64 " readings were acknowledged, but SQL counts %" PRId64,
                         bench->load.messages, count);
    return result;
}

static int measure_hub(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct bench bench = {0};
    if (read_flags(arguments, &bench, err) < 0)
        return -1;
    bench.load.login.username = "admin";
    bench.load.login.password = remote_token(remote);
    if (!bench.load.login.address)
        bench.load.login.address = remote_mqtt_address(remote);
    if (!*bench.load.login.address)
        return error_set(err, ERROR_INVALID, "it needs plain MQTT, and the hub has --mqtt none");

    struct slice reply;
    char *topic = memory_printf("%s/{device}", bench.name);
    json_t *stream = sensor_stream(topic);
    int made = remote_call(remote, &(struct call){"PUT", {"streams", bench.name}, .body = stream},
                           &reply, err);
    json_decref(stream);
    free(topic);
    if (made < 0)
        return -1;
    int result = load_run(&bench.load, err) < 0 ? -1 : count_in_sql(remote, &bench, err);
    if (result == 0)
        print_result(arguments, &bench);
    struct call deletion = {"DELETE", .path = {"streams", bench.name}};
    if (!arguments_has(arguments, "keep") &&
        remote_call(remote, &deletion, &reply, result < 0 ? &(struct error){0} : err) < 0)
        return -1;
    return result;
}

static int measure_broker(struct arguments *arguments, struct error *err)
{
    struct bench bench = {0};
    if (read_flags(arguments, &bench, err) < 0)
        return -1;
    if (!bench.load.login.address)
        bench.load.login.address = SETTINGS_DEFAULT_MQTT;
    if (load_run(&bench.load, err) < 0)
        return -1;
    print_result(arguments, &bench);
    return 0;
}

static int bench(struct arguments *arguments, struct error *err)
{
    return arguments_has(arguments, "broker-only") ? measure_broker(arguments, err)
                                                   : remote_run(arguments, measure_hub, err);
}

static const struct flag flags[] = {
    {"messages", "N", "1000000", "how many readings to send", 0},
    {"publishers", "N", "16", "connections, each one device, up to 10000", 0},
    {"in-flight", "N", "64", "unacknowledged messages on each, up to 10000", 0},
    {"mqtt", "HOST:PORT", NULL, "the broker, on loopback; by default the hub's", 0},
    {"broker-only", NULL, NULL, "any broker, anonymously: time only its acknowledgements", 0},
    {"keep", NULL, NULL, "leave the run's stream, instead of deleting it", 0},
    {"format", "FORMAT", "text", "text or json", 0},
    {0},
};

const struct command bench_command = {
    .name = "bench",
    .usage = "",
    .summary = "Time readings from QoS 1 publishers on this machine until SQL counts them all",
    .example = "weir bench --messages 5000000",
    .flags = {flags, remote_flags},
    .run = bench,
};
