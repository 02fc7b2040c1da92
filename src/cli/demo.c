#include "base/clock.h"
#include "base/fs.h"
#include "base/memory.h"
#include "base/report.h"
#include "cli/assembly.h"
#include "cli/publisher.h"
#include "cli/remote.h"
#include "cli/sensor.h"

#include <stdio.h>

#define STREAM "rooms"
#define TOPIC "demo/rooms/"

static const char *const rooms[] = {"attic", "hall", "office", "workshop"};

struct demo {
    struct publisher publisher;
    struct sensor sensors[COUNT_OF(rooms)];
    struct buffer payload;
};

static int declare_stream(const char *directory, const struct addresses *addresses,
                          struct error *err)
{
    struct remote *remote = remote_of_own_hub(addresses, directory);
    json_t *stream = sensor_stream(TOPIC "{device}");
    struct slice reply;
    int status = remote_call(remote, &(struct call){"PUT", {"streams", STREAM}, .body = stream},
                             &reply, err);
    json_decref(stream);
    remote_free(remote);
    return status < 0 ? -1 : 0;
}

static int report_once(struct demo *demo, struct error *err)
{
    struct publisher *publisher = &demo->publisher;
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        demo->payload.length = 0;
        sensor_read(&demo->sensors[i], clock_now(), &demo->payload);
        publisher_add(publisher, slice_of(PATH_FORMAT(TOPIC "%s", rooms[i])),
                      buffer_slice(&demo->payload));
    }
    int result = publisher_send(publisher, err);
    while (result == 0 && publisher->acknowledged < publisher->published)
        result = publisher_receive(publisher, err);
    return result;
}

/* An absolute path, as one word for a shell. */
static void write_path(struct buffer *out, const char *path)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    char resolved[PATH_MAX];
    const char *text = realpath(path, resolved) ? resolved : path;
    const char *quote = text[strspn(text, plain)] ? "'" : "";
    buffer_append_text(out, quote);
    for (; *text; text++)
        buffer_append_slice(out, *text == '\'' ? SLICE("'\\''") : (struct slice){text, 1});
    buffer_append_text(out, quote);
}

static void write_weir_line(struct buffer *out, const char *directory, const char *command,
                            const char *argument)
{
    buffer_append_text(out, "  ");
    write_path(out, "/proc/self/exe");
    buffer_printf(out, " %s --data ", command);
    write_path(out, directory);
    buffer_printf(out, " %s\n\n", argument);
}

static int print_guide(const char *directory, const struct addresses *addresses, struct error *err)
{
    const char *mqtt = addresses->of[DOOR_MQTT];
    const char *colon = strrchr(mqtt, ':');
    bool bracketed = mqtt[0] == '[';
    struct slice host = slice_between(mqtt + bracketed, colon - bracketed);
    struct buffer out = {0};
    buffer_append_text(&out, "\nWeir is running: ");
    doors_describe(addresses, &out);
    buffer_printf(
        &out,
        "\n%zu simulated rooms report each second. In another terminal, send a reading:\n\n"
        "  mosquitto_pub -h %.*s -p %s -q 1 -t " TOPIC
        "kitchen -m '{\"temperature\": 21.5, \"humidity\": 48}'\n\n"
        "Ask for it, beside the others:\n\n",
        COUNT_OF(rooms), SLICE_ARGS(host), colon + 1);
    write_weir_line(
        &out, directory, "sql",
        "\"SELECT device, count(*) AS readings, round(avg(temperature), 1) AS temperature"
        " FROM " STREAM " GROUP BY device ORDER BY device\"");
    buffer_append_text(&out, "A temperature of 210 would go to the table " STREAM
                             "_rejects. Watch readings arrive:\n\n");
    write_weir_line(&out, directory, "tail", STREAM);
    buffer_append_text(&out, "Ctrl-C stops the hub.\n");
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    return result;
}

static int simulate(const char *directory, const struct addresses *addresses, struct error *err)
{
    struct demo demo = {0};
    for (size_t i = 0; i < COUNT_OF(rooms); i++)
        demo.sensors[i] = sensor_new(i);
    struct publisher_login login = {.address = addresses->of[DOOR_MQTT]};
    bool running = publisher_connect(&demo.publisher, &login, "weir-demo", err) == 0 &&
                   report_once(&demo, err) == 0 && print_guide(directory, addresses, err) == 0;
    while (running && signals_wait(SECOND) == SIGNAL_NONE)
        running = report_once(&demo, err) == 0;
    publisher_close(&demo.publisher);
    buffer_free(&demo.payload);
    return running ? 0 : -1;
}

static int demo(struct arguments *arguments, struct error *err)
{
    struct settings settings = {
        .directory = arguments_text(arguments, "data"),
        .takes_any_port = true,
    };
    if (settings_read(arguments, &settings, err) < 0)
        return -1;
    if (!settings.doors[DOOR_MQTT]) {
        error_format(err, ERROR_INVALID, "the simulated devices need plain MQTT");
        return arguments_blame_flag(arguments, "mqtt", err);
    }
    settings.live.broker.allows_anonymous = true;
    report_set_threshold(REPORT_WARNING);
    struct assembly *assembly = assembly_start(&settings, err);
    if (!assembly)
        return -1;
    const struct addresses *addresses = assembly_addresses(assembly);
    if (declare_stream(settings.directory, addresses, err) == 0 &&
        simulate(settings.directory, addresses, err) == 0)
        return assembly_stop(assembly, err);
    assembly_stop(assembly, &(struct error){0});
    return -1;
}

static const struct flag flags[] = {
    {"data", "DIR", "./weir-demo", "where the hub keeps everything", 0},
    {0},
};

const struct command demo_command = {
    .name = "demo",
    .usage = "",
    .summary = "Run an anonymous hub with simulated devices, on other ports if the usual are taken",
    .example = "weir demo",
    .flags = {flags, settings_flags, settings_live_flags},
    .run = demo,
};
