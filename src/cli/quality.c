#include "cli/quality.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <math.h>

static const char *const measures[] = {"samples",      "completeness", "conformity",
                                       "availability", "age_ms",       "currency_ms"};

/* Text as it is, a number to three decimals unless it is tiny, and nothing for null. */
static void add_value(struct table *table, const json_t *value)
{
    double number = json_number_value(value);
    struct buffer text = {0};
    if (json_is_string(value))
        buffer_append_text(&text, json_string_value(value));
    else if (json_is_number(value))
        buffer_printf(&text, "%.15g", fabs(number) < 1 ? number : round(number * 1000) / 1000);
    table_add(table, buffer_slice(&text), json_is_number(value));
    buffer_free(&text);
}

static void add_measures(struct table *table, const char *name, const json_t *measured,
                         json_t *metrics)
{
    table_add(table, slice_of(name), false);
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        add_value(table, keys_get(measured, measures[i]));
    for (void *each = json_object_iter(metrics); each; each = json_object_iter_next(metrics, each))
        add_value(table, keys_get(keys_get(measured, "metrics"), json_object_iter_key(each)));
}

static void write_totals(struct buffer *out, const json_t *total)
{
    json_t *devices = keys_get(total, "devices");
    json_t *others = keys_get(total, "others");
    void *first = json_object_iter(json_object_size(devices) ? devices : others);
    json_t *metrics = keys_get(json_object_iter_value(first), "metrics");
    const char *name = NULL;
    json_t *value = NULL;
    struct table table = {0};
    table_add(&table, SLICE("device"), false);
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        table_add(&table, slice_of(measures[i]), false);
    json_object_foreach(metrics, name, value)
        table_add(&table, slice_of(name), false);
    table.columns = table.count;
    json_object_foreach(devices, name, value)
        add_measures(&table, name, value, metrics);
    json_object_foreach(others, name, value) {
        char *label = memory_printf("(others of %s)", name);
        add_measures(&table, label, value, metrics);
        free(label);
    }
    table_write(&table, out);
    table_free(&table);
}

static void write_violations(struct buffer *out, const json_t *report, const char *if_cut)
{
    static const char *const keys[] = {"from", "until", "term", "device", "promised", "measured"};
    const json_t *windows = keys_get(report, "windows");
    struct table table = {.columns = COUNT_OF(keys)};
    json_int_t count = 0;
    size_t closed = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        table_add(&table, slice_of(keys[i]), false);
    for (size_t i = 0; i < json_array_size(windows); i++) {
        const json_t *window = json_array_get(windows, i);
        const json_t *violations = keys_get(window, "violations");
        closed += !json_is_true(keys_get(window, "open"));
        count += json_integer_value(keys_get(window, "violation_count"));
        for (size_t cell = 0; cell < json_array_size(violations) * table.columns; cell++) {
            const char *key = keys[cell % table.columns];
            const json_t *own = keys_get(json_array_get(violations, cell / table.columns), key);
            add_value(&table, own ? own : keys_get(window, key));
        }
    }
    buffer_printf(out, "\n%lld violation%s in %zu closed window%s%s\n", count,
                  count == 1 ? "" : "s", closed, closed == 1 ? "" : "s",
                  keys_get(report, "earlier") ? if_cut : "");
    if (count > 0)
        table_write(&table, out);
    table_free(&table);
}

void quality_write_report(struct buffer *out, const json_t *report, const char *if_cut)
{
    write_totals(out, keys_get(report, "total"));
    write_violations(out, report, if_cut);
}

static json_t *fetch(struct remote *remote, const struct arguments *arguments, struct error *err)
{
    static const char *const passed_on[] = {"from", "until", "limit"};
    struct call call = {"GET", .path = {"contracts", arguments->words[0], "quality"}};
    const char **parameter = call.parameters;
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        if (arguments_has(arguments, passed_on[i])) {
            *parameter++ = passed_on[i];
            *parameter++ = arguments_text(arguments, passed_on[i]);
        }
    }
    return remote_call_json(remote, &call, err);
}

static int show_quality(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "json", NULL};
    int format = arguments_choice(arguments, "format", formats, err);
    json_t *report = format < 0 ? NULL : fetch(remote, arguments, err);
    if (!report)
        return -1;
    struct buffer out = {0};
    if (format == 0) {
        quality_write_report(&out, report, "; --until and --limit reach earlier ones");
    } else {
        char *text = keys_to_text(report);
        terminal_append_json(&out, slice_of(text));
        buffer_append_byte(&out, '\n');
        free(text);
    }
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(report);
    return result;
}

static const struct flag flags[] = {
    {"from", "TIME", NULL, "only windows that end after this time, or this long ago", 0},
    {"until", "TIME", NULL, "only windows that begin before it", 0},
    {"limit", "N", "100", "the newest so many windows, up to 1000", 0},
    {"format", "FORMAT", "table", "table, with totals and violations; or json, with each window",
     0},
    {0},
};

const struct command quality_command = {
    .name = "contract quality",
    .usage = "NAME",
    .summary = "Show each device's measured quality, and the terms that were broken",
    .example = "weir contract quality heat_study --from 24h",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = show_quality,
};
