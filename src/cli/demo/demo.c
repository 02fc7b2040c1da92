#include "base/memory.h"
#include "base/report.h"
#include "cli/demo/cast.h"
#include "cli/demo/guide.h"
#include "cli/demo/story.h"
#include "cli/signals.h"

/* The sequel closes a contract's first window. In a shorter one, the moment before the trucks first
 * reported would count against them all. */
#define FIRST_WINDOW SECOND

static int begin(struct stage *stage, struct cast *cast, struct error *err)
{
    if (cast_catch_up(cast, err) < 0)
        return -1;
    cast_report_all(cast);
    int deals = story_play(stage, SCENE_DEALS, err);
    if (deals < 0)
        return -1;
    int64_t sequel = clock_steady();
    if (deals > 0) {
        cast_report_all(cast);
        sequel += FIRST_WINDOW;
    }
    cast_tick(cast);
    story_read_meters(stage);
    clock_sleep(MAX(sequel - clock_steady(), 0));
    return story_play(stage, SCENE_SEQUEL, err) < 0 ? -1 : guide_print(stage, err);
}

static int perform(struct stage *stage, struct error *err)
{
    if (story_play(stage, SCENE_SETTING, err) < 0 || stage_link_depot(stage, err) < 0)
        return -1;
    struct cast *cast = cast_new(stage);
    int result = begin(stage, cast, err);
    while (result == 0 && signals_wait(SECOND - clock_steady() % SECOND) == SIGNAL_NONE)
        cast_tick(cast);
    cast_free(cast);
    return result;
}

static int read_settings(struct arguments *arguments, struct settings *settings, struct error *err)
{
    if (settings_read(arguments, settings, err) < 0)
        return -1;
    if (!settings->doors[DOOR_MQTT]) {
        error_format(err, ERROR_INVALID, "the simulated devices need plain MQTT");
        return arguments_blame_flag(arguments, "mqtt", err);
    }
    if (!settings->doors[DOOR_HTTP] && !settings->doors[DOOR_HTTPS]) {
        error_format(err, ERROR_INVALID, "the demo needs it, or --https");
        return arguments_blame_flag(arguments, "http", err);
    }
    settings->live.broker.allows_anonymous = true;
    if (!settings->name)
        settings->name = "head_office";
    return 0;
}

static int demo(struct arguments *arguments, struct error *err)
{
    struct settings settings = {
        .directory = arguments_text(arguments, "data"),
        .takes_any_port = true,
    };
    if (read_settings(arguments, &settings, err) < 0)
        return -1;
    report_set_threshold(REPORT_WARNING);
    struct stage *stage = stage_open(&settings, err);
    if (!stage)
        return -1;
    if (perform(stage, err) == 0)
        return stage_close(stage, err);
    stage_close(stage, &(struct error){0});
    return -1;
}

static const struct flag flags[] = {
    {"data", "DIR", "./weir-demo", "where the hub keeps everything", 0},
    {0},
};

const struct command demo_command = {
    .name = "demo",
    .usage = "",
    .summary = "Run a hub with simulated devices and parties, and print links to its console",
    .example = "weir demo",
    .flags = {flags, settings_flags, settings_live_flags},
    .run = demo,
};
