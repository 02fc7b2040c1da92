/* weir try. */
#include "api/resources.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "cli/devices.h"
#include "cli/document_file.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "cli/try_report.h"
#include "compute/trial.h"

#include <strings.h>

static int blame(const char *path, const json_t *entry, struct error *err)
{
    return error_prefix(err, "%s:%lld", path, json_integer_value(keys_get(entry, "line")));
}

static bool is_sought(const json_t *document, const char *name)
{
    const char *kind = keys_get_text(document, "kind");
    const char *own = keys_get_text(document, "name");
    return kind && (strcasecmp(kind, "process") == 0 || strcasecmp(kind, "rule") == 0) &&
           (!name || (own && strcmp(name, own) == 0));
}

/* One that is misspelt would be passed over in silence. */
static int check_kinds(const char *path, const json_t *entries, struct error *err)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *kind = keys_get_text(keys_get(entry, "document"), "kind");
        if (!devices_is_kind(kind) && !resource_find(kind ? kind : "", err))
            return blame(path, entry, err);
    }
    return 0;
}

/* Those of the file's entries that are to be tried. */
static json_t *read_entries(const char *path, struct arguments *arguments, struct error *err)
{
    const char *name = arguments->word_count ? arguments->words[0] : NULL;
    json_t *entries = document_file_read(path, path, arguments_text(arguments, "events"), err);
    if (check_kinds(path, entries, err) < 0) {
        json_decref(entries);
        return NULL;
    }
    for (size_t i = json_array_size(entries); i > 0; i--)
        if (!is_sought(keys_get(json_array_get(entries, i - 1), "document"), name))
            json_array_remove(entries, i - 1);
    if (!entries || json_array_size(entries) > 0)
        return entries;
    json_decref(entries);
    error_format(err, ERROR_INVALID, "%s has no process or rule%s", path,
                 name ? " of that name" : "");
    return NULL;
}

static json_t *make_body(struct arguments *arguments, struct error *err)
{
    int64_t limit = 0;
    if (arguments_quantity(arguments, "limit", quantity_parse_count, 0, TRIAL_SHOWN_MAX, &limit,
                           err) < 0)
        return NULL;
    json_t *body = json_pack(
        "{sIsbss*ss*ss*}", "limit", (json_int_t)limit, "by_time",
        arguments_has(arguments, "by-time"), "since", arguments_text(arguments, "since"), "until",
        arguments_text(arguments, "until"), "device", arguments_text(arguments, "device"));
    if (!body)
        error_format(err, ERROR_INVALID, "--since, --until and --device must be UTF-8");
    return body;
}

/* One that is refused does not keep the rest from being tried. */
static int try_each(struct remote *remote, const char *path, const json_t *entries, json_t *body,
                    enum results_format format, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        struct error problem;
        struct slice reply;
        json_object_set(body, "document", keys_get(entry, "document"));
        if ((i == 0 || format != RESULTS_TABLE ||
             command_write_output(SLICE("\n"), &problem) == 0) &&
            remote_call(remote, &(struct call){"POST", {"try"}, .body = body}, &reply, &problem) >=
                0 &&
            try_report(reply, format, &problem) == 0)
            continue;
        if (result < 0)
            terminal_tell("weir try", err->message);
        *err = problem;
        result = blame(path, entry, err);
    }
    return result;
}

static int run(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "csv", "json", "ndjson", NULL};
    const char *path = arguments_text(arguments, "file");
    if (!path) {
        error_format(err, ERROR_INVALID, "it needs -f FILE");
        return arguments_blame(arguments);
    }
    int format = arguments_choice(arguments, "format", formats, err);
    json_t *body = format < 0 ? NULL : make_body(arguments, err);
    json_t *entries = body ? read_entries(path, arguments, err) : NULL;
    int result = entries ? 0 : -1;
    if (json_array_size(entries) > 1 && (format == RESULTS_CSV || format == RESULTS_NDJSON))
        result = error_set(err, ERROR_INVALID,
                           "%s has several processes and rules: for %s, give the name of one too",
                           path, formats[format]);
    if (result == 0)
        result = try_each(remote, path, entries, body, format, err);
    json_decref(entries);
    json_decref(body);
    return result < 0 ? terminal_clean_error(err) : 0;
}

static const struct flag flags[] = {
    {"file", "FILE", NULL, "processes and rules; - for standard input", 'f'},
    DOCUMENT_FILE_EVENTS_FLAG,
    {"since", "TIME", NULL, "the readings from this time, or from a duration ago", 0},
    {"until", "TIME", NULL, "the readings before this time, or before a duration ago", 0},
    {"device", "NAME", NULL, "only this device's readings", 0},
    {"by-time", NULL, NULL, "in the order of their own times, and not of their arrival", 0},
    {"limit", "N", "100", "the most outputs to show, and the most errors", 0},
    {"format", "FORMAT", "table", "table, csv, json or ndjson", 0},
    {0},
};

const struct command try_command = {
    .name = "try",
    .usage = "-f FILE [NAME]",
    .summary = "Run a process or a rule on stored readings, without applying it",
    .example = "weir try -f too_warm.yaml --since 7d",
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = run,
};
