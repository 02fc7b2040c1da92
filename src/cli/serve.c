#include "base/clock.h"
#include "base/report.h"
#include "cli/assembly.h"

static int serve(struct arguments *arguments, struct error *err)
{
    struct settings settings = {
        .directory = arguments_or_environment(arguments, "data", "WEIR_DATA"),
        .allows_anonymous = arguments_has(arguments, "anonymous"),
    };
    struct assembly *assembly =
        settings_read(arguments, &settings, err) < 0 ? NULL : assembly_start(&settings, err);
    if (!assembly)
        return -1;
    if (settings.sync_interval > 0)
        report(REPORT_WARNING,
               "with --sync %s, a power cut can lose that much that was acknowledged",
               arguments_text(arguments, "sync"));
    const struct addresses *addresses = assembly_addresses(assembly);
    report(REPORT_INFO, "ready: MQTT on %s, HTTP on http://%s, data in %s", addresses->mqtt,
           addresses->http, settings.directory);
    assembly_wait_for_signal(NEVER);
    if (assembly_stop(assembly, err) < 0)
        return -1;
    report(REPORT_INFO, "stopped");
    return 0;
}

static const struct flag flags[] = {
    {"data", "DIR", DIRECTORY_DEFAULT, "where the hub keeps everything; or WEIR_DATA", 0},
    {"anonymous", NULL, NULL, "let MQTT clients with no token use the topics that no party owns",
     0},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .usage = "",
    .summary = "Run a hub, until SIGTERM or Ctrl-C",
    .example = "weir serve --data /var/lib/weir --mqtt 0.0.0.0:1883",
    .flags = {flags, settings_flags},
    .run = serve,
};
