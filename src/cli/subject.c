/* weir subject: consents, links and downloads. Erasure is in erase.c. */
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/results.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <stdio.h>

#define FILE_BYTES_MAX (32 * MIB)

/* Passes on the flags that were given, under their own names. */
static size_t add_parameters(struct call *call, const struct arguments *arguments,
                             const char *const *names)
{
    size_t count = 0;
    for (; *names; names++) {
        if (!arguments_has(arguments, *names))
            continue;
        call->parameters[count++] = *names;
        call->parameters[count++] = arguments_text(arguments, *names);
    }
    return count;
}

static json_int_t count_of(const json_t *reply, const char *group, const char *key)
{
    return json_integer_value(keys_get(keys_get(reply, group), key));
}

static void print_loaded(const json_t *reply)
{
    const json_t *warnings = keys_get(reply, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        terminal_tell("weir subject load: warning", json_string_value(json_array_get(warnings, i)));
    printf("%srows %lld; subjects created %lld, changed %lld; consents given %lld, withdrawn %lld, "
           "left as they are %lld\n",
           json_is_true(keys_get(reply, "dry_run")) ? "dry run: " : "",
           json_integer_value(keys_get(reply, "rows")), count_of(reply, "subjects", "created"),
           count_of(reply, "subjects", "changed"), count_of(reply, "consents", "given"),
           count_of(reply, "consents", "withdrawn"), count_of(reply, "consents", "kept"));
}

static int load(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct buffer text = {0};
    int result = command_read_input(arguments->words[0], FILE_BYTES_MAX, &text, err);
    struct call call = {
        "POST", {"subjects"}, .lines = buffer_slice(&text), .lines_type = "text/csv"};
    size_t count = add_parameters(&call, arguments, (const char *[]){"time-format", "zone", NULL});
    call.parameters[count] = "dry_run";
    call.parameters[count + 1] = arguments_has(arguments, "dry-run") ? "true" : "false";
    json_t *reply = result < 0 ? NULL : remote_call_json(remote, &call, err);
    buffer_free(&text);
    if (!reply && result == 0 && slice_starts_with(slice_of(err->message), SLICE("line ")))
        error_format_prefix(err, "%s", arguments->words[0]);
    if (!reply)
        return terminal_clean_error(err);
    print_loaded(reply);
    json_decref(reply);
    return 0;
}

typedef void items_writer(const json_t *items, struct buffer *out);

/* Prints the items of one of the subject's routes. */
static int list(struct remote *remote, struct arguments *arguments, const char *route,
                items_writer *write, struct error *err)
{
    int is_json =
        arguments_choice(arguments, "format", (const char *[]){"text", "json", NULL}, err);
    struct call call = {"GET", .path = {"subjects", arguments->words[0], route}};
    json_t *reply = is_json < 0 ? NULL : remote_call_json(remote, &call, err);
    if (!reply)
        return -1;
    struct buffer out = {0};
    if (is_json)
        terminal_append_value(&out, reply);
    else
        write(keys_get(reply, "items"), &out);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(reply);
    return result;
}

static void write_text(struct buffer *out, const char *before, const json_t *text)
{
    if (!json_is_string(text))
        return;
    buffer_append_text(out, before);
    terminal_append_text(out, slice_of(json_string_value(text)));
}

/* With a `key`, the items are objects that have it. */
static void write_names(struct buffer *out, const char *label, const json_t *items, const char *key)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        write_text(out, i ? ", " : label,
                   key ? keys_get(json_array_get(items, i), key) : json_array_get(items, i));
}

static void write_consents(const json_t *items, struct buffer *out)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        write_text(out, i ? "\n" : "", keys_get(item, "purpose"));
        write_text(out, ": ", keys_get(item, "state"));
        write_text(out, " at ", keys_get(item, "since"));
        struct slice rest =
            slice_of(keys_get_text(item, "text") ? keys_get_text(item, "text") : "");
        for (struct slice line; slice_split(&rest, '\n', &line);) {
            buffer_append_text(out, "\n  ");
            terminal_append_text(out, line);
        }
        write_names(out, "\n  Asked for by:       ", keys_get(item, "contracts"), "consumer");
        write_names(out, "\n  A consent shares:   ", keys_get(item, "mandatory"), NULL);
        write_names(out, "\n  Under a pseudonym:  ", keys_get(item, "anonymised"), NULL);
        write_names(out, "\n  Optional:           ", keys_get(item, "optional"), NULL);
        write_names(out, "\n  Of those, agreed:   ", keys_get(item, "fields"), NULL);
        buffer_append_byte(out, '\n');
    }
}

static int list_consents(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return list(remote, arguments, "consents", write_consents, err);
}

static void write_readers(const json_t *items, struct buffer *out)
{
    static const char *const columns[] = {"contract", "purpose", "stream", "actions",
                                          "count",    "first",   "last",   NULL};
    table_write_items(items, "party", columns, out);
}

static int list_readers(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return list(remote, arguments, "readers", write_readers, err);
}

static int check_text(struct arguments *arguments, const char *flag, struct error *err)
{
    if (!arguments_has(arguments, flag) || text_is_utf8(slice_of(arguments_text(arguments, flag))))
        return 0;
    error_format(err, ERROR_INVALID, "--%s is not UTF-8 text", flag);
    return arguments_blame(arguments);
}

/* Without a body, it withdraws. Takes the body. */
static int answer(struct remote *remote, char **words, json_t *body, struct error *err)
{
    struct call call = {
        body ? "PUT" : "DELETE", {"subjects", words[0], "consents", words[1]}, .body = body};
    int status = remote_call(remote, &call, &(struct slice){0}, err);
    if (status >= 0)
        printf("%s %s %s\n", words[0], body ? "consents to" : "does not consent to", words[1]);
    json_decref(body);
    return status < 0 ? -1 : 0;
}

static int consent(struct remote *remote, struct arguments *arguments, struct error *err)
{
    if (check_text(arguments, "fields", err) < 0)
        return -1;
    json_t *fields = command_split_list(arguments_text(arguments, "fields"));
    return answer(remote, arguments->words, json_pack("{so}", "fields", fields), err);
}

static int withdraw(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return answer(remote, arguments->words, NULL, err);
}

static int make_link(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct call call = {"DELETE", .path = {"subjects", arguments->words[0], "link"}};
    if (arguments_has(arguments, "revoke"))
        return remote_call(remote, &call, &(struct slice){0}, err) < 0 ? -1 : 0;
    if (check_text(arguments, "expires", err) < 0)
        return -1;
    json_t *body = json_pack("{ss*}", "expires", arguments_text(arguments, "expires"));
    call.method = "POST";
    call.body = body;
    json_t *reply = remote_call_json(remote, &call, err);
    const char *url = keys_get_text(reply, "url");
    int result = url ? 0 : reply ? error_set(err, ERROR_IO, "the reply holds no link") : -1;
    if (url)
        puts(url);
    json_decref(reply);
    json_decref(body);
    return result;
}

static int download(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int format = results_choose_format(arguments, err);
    if (format < 0)
        return -1;
    struct call call = {"GET",
                        {"subjects", arguments->words[0], "readings"},
                        .accept = results_media_types[format]};
    add_parameters(&call, arguments,
                   (const char *[]){"stream", "resolution", "from", "until", NULL});
    struct slice reply;
    return remote_call(remote, &call, &reply, err) < 0 ? -1 : results_print(reply, format, err);
}

static const struct flag listing_flags[] = {{"format", "FORMAT", "text", "text or json", 0}, {0}};

const struct command subject_load_command = {
    .name = "subject load",
    .usage = "FILE",
    .summary = "Load subjects and consents from CSV",
    .example = "weir subject load residents.csv --zone Europe/London",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){
                  {"time-format", "FORMAT", NULL, "of the times, such as %d/%m/%Y", 0},
                  {"zone", "ZONE", NULL, "of times that name none; by default UTC", 0},
                  {"dry-run", NULL, NULL, "say what would change, and change nothing", 0},
                  {0}},
              remote_flags},
    .run_on_hub = load,
};

const struct command subject_consents_command = {
    .name = "subject consents",
    .usage = "SUBJECT",
    .summary = "List each purpose, and a subject's answer to it",
    .example = "weir subject consents resident7",
    .words_min = 1,
    .words_max = 1,
    .flags = {listing_flags, remote_flags},
    .run_on_hub = list_consents,
};

const struct command subject_consent_command = {
    .name = "subject consent",
    .usage = "SUBJECT PURPOSE",
    .summary = "Record that a subject consents to a purpose",
    .example = "weir subject consent resident7 research --fields flow_temp",
    .words_min = 2,
    .words_max = 2,
    .flags = {(const struct flag[]){
                  {"fields", "FIELDS", NULL, "the optional ones agreed to, with commas between", 0},
                  {0}},
              remote_flags},
    .run_on_hub = consent,
};

const struct command subject_withdraw_command = {
    .name = "subject withdraw",
    .usage = "SUBJECT PURPOSE",
    .summary = "Withdraw a subject's consent to a purpose",
    .example = "weir subject withdraw resident7 research",
    .words_min = 2,
    .words_max = 2,
    .flags = {remote_flags},
    .run_on_hub = withdraw,
};

const struct command subject_link_command = {
    .name = "subject link",
    .usage = "SUBJECT",
    .summary = "Print a new private link, by which a subject decides for themselves",
    .example = "weir subject link resident7 --expires 14d",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){
                  {"expires", "WHEN", NULL, "a duration or a time; by default 30d", 0},
                  {"revoke", NULL, NULL, "make none, and end all of the subject's links", 0},
                  {0}},
              remote_flags},
    .run_on_hub = make_link,
};

const struct command subject_readers_command = {
    .name = "subject readers",
    .usage = "SUBJECT",
    .summary = "List who has read a subject's readings",
    .example = "weir subject readers resident7",
    .words_min = 1,
    .words_max = 1,
    .flags = {listing_flags, remote_flags},
    .run_on_hub = list_readers,
};

const struct command subject_download_command = {
    .name = "subject download",
    .usage = "SUBJECT",
    .summary = "Print a subject's own readings",
    .example = "weir subject download resident7 --format csv > mine.csv",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){RESULTS_FORMAT_FLAG,
                                    {"stream", "NAME", NULL, "only this one", 0},
                                    {"resolution", "TIER", NULL, "minute, hour or day", 0},
                                    {"from", "TIME", NULL, "only from then on", 0},
                                    {"until", "TIME", NULL, "only before then", 0},
                                    {0}},
              remote_flags},
    .run_on_hub = download,
};
