#include "cli/demo/guide.h"

#include "base/fs.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/demo/story.h"

static void write_console_link(struct buffer *out, struct stage *stage, const char *party,
                               const char *label)
{
    char *token = stage_issue_guest_token(stage, party);
    if (token)
        buffer_printf(out, "%s%s/#token=%s\n", label,
                      remote_url(stage_remote(stage, SITE_OFFICE, NULL)), token);
    free(token);
}

/* The user may have deleted the first. */
static void write_resident_link(struct buffer *out, struct stage *stage, const char *label)
{
    struct remote *estate = stage_remote(stage, SITE_OFFICE, "estate");
    json_t *reply = NULL;
    for (size_t i = 0; estate && !reply && i < fleet_heat_meters.count; i++) {
        const char *number = fleet_heat_meters.devices[i].name + strlen("flat");
        struct call call = {"POST",
                            .path = {"subjects", PATH_FORMAT("resident%s", number), "link"}};
        reply = remote_call_json(estate, &call, &(struct error){0});
    }
    if (reply)
        buffer_printf(out, "%s%s\n", label, keys_get_text(reply, "url"));
    json_decref(reply);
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
    buffer_printf(out, " %s\n", argument);
}

static void write_commands(struct buffer *out, struct stage *stage)
{
    const char *mqtt = stage_addresses(stage, SITE_OFFICE)->of[DOOR_MQTT];
    const char *colon = strrchr(mqtt, ':');
    bool bracketed = mqtt[0] == '[';
    struct slice host = slice_between(mqtt + bracketed, colon - bracketed);
    buffer_printf(out,
                  "\nIn another terminal, send a reading, ask for it, and watch others arrive:\n\n"
                  "  mosquitto_pub -h %.*s -p %s -q 1 -t %skitchen"
                  " -m '{\"temperature\": 21.5, \"humidity\": 48}'\n",
                  SLICE_ARGS(host), colon + 1, fleet_rooms.topic);
    write_weir_line(out, stage_directory(stage), "sql",
                    "\"SELECT device, count(*) AS readings, round(avg(temperature), 1) AS "
                    "temperature FROM rooms GROUP BY device ORDER BY device\"");
    write_weir_line(out, stage_directory(stage), "tail", "rooms");
}

int guide_print(struct stage *stage, struct error *err)
{
    struct buffer out = {0};
    buffer_append_text(&out, "\nWeir is running, with simulated trucks, heat meters and a depot. "
                             "Open the console:\n\n");
    write_console_link(&out, stage, "admin", "==> ");
    buffer_append_text(&out, "\nOr see it as one of the parties:\n\n");
    write_console_link(&out, stage, "carrier", "The carrier, with a load that is too warm\n");
    write_console_link(&out, stage, "insurer", "The insurer, with a counter-offer to answer\n");
    write_resident_link(&out, stage, "A resident, who decides what their meter shares\n");
    if (story_has_stream(stage, &fleet_rooms))
        write_commands(&out, stage);
    buffer_append_text(&out, "\n");
    doors_describe(stage_addresses(stage, SITE_OFFICE), &out);
    buffer_append_text(&out, ". Ctrl-C stops the demo.\n");
    int result = stage_save(stage, err) < 0 ? -1 : command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    return result;
}
