#include "cli/remote.h"
#include "cli/terminal.h"

static int odcs(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"yaml", "json", NULL};
    static const char *const media_types[] = {"application/yaml", "application/json"};
    int format = arguments_choice(arguments, "format", formats, err);
    if (format < 0)
        return -1;
    struct call call = {
        "GET", {"contracts", arguments->words[0], "odcs"}, .accept = media_types[format]};
    struct slice reply;
    if (remote_call(remote, &call, &reply, err) < 0)
        return -1;
    /* This YAML has all unusual text in double quotes, so JSON's escapes serve for both. */
    struct buffer out = {0};
    terminal_append_json(&out, reply);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    return result;
}

static const struct flag flags[] = {
    {"format", "FORMAT", "yaml", "yaml or json", 0},
    {0},
};

const struct command odcs_command = {
    .name = "contract odcs",
    .usage = "NAME",
    .summary = "Print a contract in the Open Data Contract Standard 3.1",
    .example = "weir contract odcs heat_study > heat_study.odcs.yaml",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = odcs,
};
