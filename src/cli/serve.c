#include "base/clock.h"
#include "base/report.h"
#include "cli/assembly.h"
#include "cli/config.h"
#include "objects/storlet/storlet.h"

/* The settings point into the config, which must be freed whatever the result. */
static int read_settings(const struct arguments *given, struct config *config,
                         struct settings *settings, struct error *err)
{
    struct arguments *arguments = &config->arguments;
    if (config_read(config, given, err) < 0)
        return -1;
    *settings =
        (struct settings){.directory = arguments_or_environment(arguments, "data", "WEIR_DATA")};
    if (!*settings->directory) {
        error_format(err, ERROR_INVALID, "it is empty");
        return arguments_blame_flag(arguments, "data", err);
    }
    if (settings_read(arguments, settings, err) < 0)
        return -1;
    storlet_keep_out(arguments_text(arguments, CONFIG_FLAG));
    storlet_keep_out(settings->directory);
    if (settings->lake && slice_starts_with(slice_of(settings->lake), SLICE("file://")))
        storlet_keep_out(settings->lake + strlen("file://"));
    storlet_keep_out(settings->live.tls.key);
    return 0;
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void report_changes_that_wait(const struct arguments *running, const struct arguments *next)
{
    for (size_t i = 0; i < running->flag_count; i++) {
        const char *name = running->flags[i]->name;
        if (!settings_is_live(name) &&
            !is_same(arguments_text(running, name), arguments_text(next, name)))
            report(REPORT_WARNING, "%s: the change to \"%s\" needs a restart",
                   arguments_text(running, CONFIG_FLAG), name);
    }
}

static void reload(struct assembly *assembly, const struct arguments *given,
                   const struct arguments *running)
{
    struct config config;
    struct settings settings;
    struct error err;
    if (read_settings(given, &config, &settings, &err) < 0 ||
        assembly_configure(assembly, &settings, &err) < 0) {
        report(REPORT_ERROR, "not reloaded, so the old settings hold: %s", err.message);
    } else {
        report_changes_that_wait(running, &config.arguments);
        report(REPORT_INFO, "reloaded the settings");
    }
    config_free(&config);
}

static void report_ready(const struct assembly *assembly, const struct settings *settings)
{
    const struct addresses *addresses = assembly_addresses(assembly);
    enum door web = *addresses->of[DOOR_HTTPS] ? DOOR_HTTPS : DOOR_HTTP;
    if (*addresses->of[web])
        report(REPORT_INFO, "the console is at %s://%s/ (the first token is in admin.token)",
               door_kinds[web].name, addresses->of[web]);
    struct buffer doors = {0};
    doors_describe(addresses, &doors);
    report(REPORT_INFO, "ready: %s, data in %s", buffer_text(&doors), settings->directory);
    buffer_free(&doors);
}

static int run_hub(const struct arguments *given, const struct arguments *running,
                   const struct settings *settings, struct error *err)
{
    struct assembly *assembly = assembly_start(settings, err);
    if (!assembly)
        return -1;
    if (settings->sync_interval > 0)
        report(REPORT_WARNING,
               "with --sync %s, a power cut can lose that much that was acknowledged",
               arguments_text(running, "sync"));
    report_ready(assembly, settings);
    while (signals_wait(NEVER) != SIGNAL_STOP)
        reload(assembly, given, running);
    if (assembly_stop(assembly, err) < 0)
        return -1;
    report(REPORT_INFO, "stopped");
    return 0;
}

static int serve(struct arguments *arguments, struct error *err)
{
    signals_hold_reload();
    struct config config;
    struct settings settings;
    int result = read_settings(arguments, &config, &settings, err);
    if (result == 0)
        result = run_hub(arguments, &config.arguments, &settings, err);
    else if (err->code == ERROR_INVALID)
        arguments_blame(arguments);
    config_free(&config);
    return result;
}

static const struct flag flags[] = {
    {CONFIG_FLAG, "FILE", NULL, "YAML or JSON with these flags as keys; SIGHUP rereads it", 0},
    {"data", "DIR", DIRECTORY_DEFAULT, "where the hub keeps everything; or WEIR_DATA", 0},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .usage = "",
    .summary = "Run a hub, until SIGTERM or Ctrl-C",
    .example = "weir serve --data /var/lib/weir --mqtt 0.0.0.0:1883",
    .flags = {flags, settings_flags, settings_live_flags},
    .run = serve,
};
