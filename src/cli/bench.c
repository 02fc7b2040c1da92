#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/random.h"
#include "base/timestamp.h"
#include "catalog/keys.h"
#include "cli/load.h"
#include "cli/remote.h"
#include "cli/sensor.h"
#include "cli/settings.h"

#include <inttypes.h>
#include <stdio.h>

#define EARLIEST (INT64_C(946684800) * SECOND)

struct bench {
    struct load load;
    const char *name; /* of its stream and first topic level */
    char new_name[32];
    int64_t held_before;
    int64_t counted_at;
};

static int read_clocks(struct arguments *arguments, struct load *load, struct error *err)
{
    if (arguments_quantity(arguments, "step", quantity_parse_duration, MILLISECOND, DAY,
                           &load->step, err) < 0)
        return -1;
    const char *start = arguments_text(arguments, "start");
    int64_t steps = (load->messages + load->devices - 1) / load->devices;
    int64_t now = clock_now();
    if (start && !timestamp_parse(slice_of(start), &load->start, &(bool){false})) {
        error_format(err, ERROR_INVALID, "\"%s\" is not a time such as 2025-01-31T00:00:00Z",
                     start);
        return arguments_blame_flag(arguments, "start", err);
    }
    int64_t earliest = start ? load->start : EARLIEST;
    if (earliest < EARLIEST || steps > (now - earliest) / load->step) {
        error_format(err, ERROR_INVALID,
                     "the readings' times must lie between the year 2000 and now");
        return arguments_blame_flag(arguments, start ? "start" : "step", err);
    }
    if (!start)
        load->start = now - steps * load->step;
    return 0;
}

static int read_flags(struct arguments *arguments, struct bench *bench, struct error *err)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct load *load = &bench->load;
    uint32_t run = 0;
    random_fill(&run, sizeof run);
    snprintf(bench->new_name, sizeof bench->new_name, "bench_%08x", run);
    bench->name =
        arguments_has(arguments, "stream") ? arguments_text(arguments, "stream") : bench->new_name;
    load->topic = bench->name;
    load->login.address = arguments_text(arguments, "mqtt");
    if (arguments_quantity(arguments, "publishers", quantity_parse_count, 1, 10000,
                           &load->publishers, err) < 0 ||
        arguments_quantity(arguments, "in-flight", quantity_parse_count, 1, 10000, &load->in_flight,
                           err) < 0 ||
        arguments_quantity(arguments, "messages", quantity_parse_count, 1, 1000000000,
                           &load->messages, err) < 0)
        return -1;
    load->devices = load->publishers;
    if ((arguments_has(arguments, "devices") &&
         arguments_quantity(arguments, "devices", quantity_parse_count, load->publishers, 1000000,
                            &load->devices, err) < 0) ||
        read_clocks(arguments, load, err) < 0)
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

static int count_rows(struct remote *remote, const struct bench *bench, int64_t *count,
                      struct error *err)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT count(*) FROM ");
    buffer_append_quoted(&sql, slice_of(bench->name), '"');
    int result = remote_sql_integer(remote, buffer_text(&sql), count, err);
    buffer_free(&sql);
    return result;
}

/* One query, not a poll: it must see all that was acknowledged. */
static int count_in_sql(struct remote *remote, struct bench *bench, struct error *err)
{
    int64_t count = 0;
    int result = count_rows(remote, bench, &count, err);
    bench->counted_at = clock_steady();
    if (result == 0 && count - bench->held_before != bench->load.messages)
        return error_set(err, ERROR_IO,
                         "%" PRId64 " readings were acknowledged, but SQL counts %" PRId64
                         " new ones",
                         bench->load.messages, count - bench->held_before);
    return result;
}

static const json_t *find_named(const json_t *documents, const char *name)
{
    for (size_t i = 0; i < json_array_size(documents); i++) {
        const char *found = keys_get_text(json_array_get(documents, i), "name");
        if (found && strcmp(found, name) == 0)
            return json_array_get(documents, i);
    }
    return NULL;
}

/* One that exists is left as it is, and must look like one that an earlier run made. */
static int prepare_stream(struct remote *remote, struct bench *bench, struct error *err)
{
    json_t *list = remote_call_json(remote, &(struct call){"GET", .path = {"streams"}}, err);
    if (!list)
        return -1;
    const json_t *found = find_named(keys_get(list, "items"), bench->name);
    char *topic = memory_printf("%s/{device}", bench->name);
    json_t *wanted = sensor_stream(topic);
    int result = 0;
    if (!found)
        result =
            remote_call(remote, &(struct call){"PUT", {"streams", bench->name}, .body = wanted},
                        &(struct slice){0}, err);
    else if (json_equal(keys_get(found, "topic"), keys_get(wanted, "topic")) &&
             keys_get(keys_get(found, "fields"), "sequence"))
        result = count_rows(remote, bench, &bench->held_before, err);
    else
        result = error_set(err, ERROR_CONFLICT,
                           "the stream \"%s\" is not the benchmark's: give --stream another name",
                           bench->name);
    json_decref(wanted);
    free(topic);
    json_decref(list);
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

    if (prepare_stream(remote, &bench, err) < 0)
        return -1;
    int result = load_run(&bench.load, err) < 0 ? -1 : count_in_sql(remote, &bench, err);
    if (result == 0)
        print_result(arguments, &bench);
    struct slice reply;
    struct call deletion = {"DELETE", .path = {"streams", bench.name}};
    if (!arguments_has(arguments, "keep") && !arguments_has(arguments, "stream") &&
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
    {"publishers", "N", "16", "connections, up to 10000", 0},
    {"in-flight", "N", "64", "unacknowledged messages on each, up to 10000", 0},
    {"devices", "N", NULL, "sensors, up to 1000000; by default one a connection", 0},
    {"step", "DURATION", "100ms", "between a device's readings, by its own clock", 0},
    {"start", "TIME", NULL, "of the first readings; by default the last are now", 0},
    {"stream", "NAME", NULL, "a stream to make and keep, or to add to if a run has made it", 0},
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
