#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#include <stdarg.h>

/* Lines with a heading in the margin, which only the first of a section shows. */
struct page {
    struct buffer text;
    const char *heading;
};

static void append_value(struct buffer *out, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        append_value(out, json_array_get(value, i));
    }
    if (json_is_string(value))
        terminal_append_text(out,
                             (struct slice){json_string_value(value), json_string_length(value)});
    if (json_is_integer(value))
        buffer_printf(out, "%lld", json_integer_value(value));
}

/* Each % in `words` stands for the next argument: a JSON string or integer, or a list of them. */
static void say(struct page *page, const char *words, ...)
{
    va_list values;
    va_start(values, words);
    buffer_printf(&page->text, "%-11s", page->heading);
    page->heading = "";
    for (; *words; words++) {
        const json_t *value = *words == '%' ? va_arg(values, const json_t *) : NULL;
        if (value)
            append_value(&page->text, value);
        else
            buffer_append_byte(&page->text, *words);
    }
    va_end(values);
    buffer_append_byte(&page->text, '\n');
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(keys_get(object, key));
}

static void write_owner(struct page *page, const json_t *reply)
{
    page->heading = "Topic";
    say(page, "%", keys_get(reply, "topic"));
    page->heading = "Owner";
    say(page, is_set(reply, "unclaimed") ? "%, because no party lists it" : "%",
        keys_get(reply, "owner"));
    const json_t *links = keys_get(reply, "brought_by");
    page->heading = "Source";
    for (size_t i = 0; i < json_array_size(links); i++)
        say(page, "the link % can bring it", json_array_get(links, i));
}

static void write_stream(struct page *page, const json_t *stream)
{
    page->heading = "Stream";
    if (!stream) {
        say(page, "none: no stream takes it, and the hub's --auto makes none for it");
        return;
    }
    say(page,
        !is_set(stream, "exists") ? "none yet: the next message makes the automatic stream %, for %"
        : is_set(stream, "automatic") ? "%, made automatically for %"
                                      : "%, declared for %",
        keys_get(stream, "name"), keys_get(stream, "topic"));
    page->heading = "Device";
    if (keys_get(stream, "device"))
        say(page, "%", keys_get(stream, "device"));
    else
        say(page, "named by \"%\" in each payload", keys_get(stream, "device_from"));
    page->heading = "Field";
    if (keys_get(stream, "field"))
        say(page, "%", keys_get(stream, "field"));
}

static const char *presence(const json_t *receiver)
{
    if (is_set(receiver, "connected"))
        return "connected";
    return json_integer_value(keys_get(receiver, "qos")) > 0 ? "absent, and gets them later"
                                                             : "absent, and misses them";
}

static void write_receiver(struct page *page, const json_t *receiver)
{
    struct buffer words = {0};
    if (keys_get(receiver, "link"))
        buffer_printf(&words, "%%, QoS %%: the link %%, %s", presence(receiver));
    else if (keys_get(receiver, "group"))
        buffer_printf(&words, "%%, QoS %%: in turn with its group, %% (%%), %s",
                      is_set(receiver, "connected") ? "connected" : "absent");
    else
        buffer_printf(&words, "%%, QoS %%: %% (%%), %s", presence(receiver));
    const char *username = keys_get_text(receiver, "username");
    json_t *user = username ? json_sprintf("user %s", username) : json_string("anonymous");
    say(page, buffer_text(&words), keys_get(receiver, "filter"), keys_get(receiver, "qos"),
        keys_get(receiver, "client"), user);
    json_decref(user);
    buffer_free(&words);
}

static void write_receivers(struct page *page, const json_t *reply)
{
    const json_t *receivers = keys_get(reply, "receivers");
    const json_t *retained = keys_get(reply, "retained");
    page->heading = "Receivers";
    if (json_array_size(receivers) == 0)
        say(page, "none");
    for (size_t i = 0; i < json_array_size(receivers); i++)
        write_receiver(page, json_array_get(receivers, i));
    if (json_integer_value(keys_get(reply, "more_receivers")) > 0)
        say(page, "and % more", keys_get(reply, "more_receivers"));
    page->heading = "Retained";
    say(page, retained ? "% bytes, from %" : "nothing", keys_get(retained, "bytes"),
        keys_get(retained, "received"));
}

static void write_history(struct page *page, const json_t *reply)
{
    const json_t *last = keys_get(reply, "last_stored");
    const json_t *rejects = keys_get(reply, "rejects");
    page->heading = "Stored";
    say(page, last ? "last at %, for %" : "nothing", keys_get(last, "received"),
        keys_get(last, "device"));
    if (keys_get(last, "extra"))
        say(page, "with values that have no column, or do not fit theirs: %",
            keys_get(last, "extra"));
    page->heading = "Rejected";
    if (json_array_size(rejects) == 0)
        say(page, "nothing");
    for (size_t i = 0; i < json_array_size(rejects); i++) {
        const json_t *reject = json_array_get(rejects, i);
        say(page, "%: %", keys_get(reject, "received"), keys_get(reject, "reason"));
        say(page, "  %", keys_get(reject, "payload"));
    }
}

static void write_page(struct page *page, struct slice text)
{
    json_t *reply = json_loadb(text.data, text.length, JSON_ALLOW_NUL, NULL);
    const json_t *warnings = keys_get(reply, "warnings");
    write_owner(page, reply);
    write_stream(page, keys_get(reply, "stream"));
    write_receivers(page, reply);
    if (is_set(keys_get(reply, "stream"), "exists"))
        write_history(page, reply);
    page->heading = "Warning";
    for (size_t i = 0; i < json_array_size(warnings); i++)
        say(page, "%", json_array_get(warnings, i));
    json_decref(reply);
}

static int why(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct call call = {"GET", {"why"}, .parameters = {"topic", arguments->words[0]}};
    struct slice reply;
    int format = arguments_choice(arguments, "format", formats, err);
    if (format < 0 || remote_call(remote, &call, &reply, err) < 0)
        return -1;
    struct page page = {0};
    if (format == 0)
        write_page(&page, reply);
    else
        terminal_append_json(&page.text, reply);
    int result = command_write_output(buffer_slice(&page.text), err);
    buffer_free(&page.text);
    return result;
}

static const struct flag flags[] = {
    {"format", "FORMAT", "text", "text or json", 0},
    {0},
};

const struct command why_command = {
    .name = "why",
    .usage = "TOPIC",
    .summary = "Say which stream takes a topic, who receives it, and what was rejected",
    .example = "weir why estate/heat/flat1",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = why,
};
