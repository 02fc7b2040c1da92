#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/quality.h"
#include "cli/remote.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "refine/scan.h"

#include <strings.h>

#define FILE_BYTES_MAX (16 * MIB)
#define SPEAKER "weir contract preview"

/* The hub's answer for one stream. Rows stay as text, so that their numbers stay exact. */
struct answer {
    json_t *facts;
    struct slice result, recent;
};

static bool is_sought(const json_t *document, const char *name)
{
    const char *kind = keys_get_text(document, "kind");
    const char *own = keys_get_text(document, "name");
    return kind && own && strcasecmp(kind, "contract") == 0 && (!name || strcmp(name, own) == 0);
}

/* The file's one contract, or the one of that name. */
static json_t *read_contract(const char *path, const char *name, struct error *err)
{
    struct buffer text = {0};
    json_t *entries = command_read_input(path, FILE_BYTES_MAX, &text, err) < 0
                          ? NULL
                          : notation_read(buffer_slice(&text), path, err);
    buffer_free(&text);
    json_t *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *document = keys_get(json_array_get(entries, i), "document");
        if (is_sought(document, name) && count++ == 0)
            found = document;
    }
    if (entries && count != 1)
        error_format(err, ERROR_INVALID,
                     count > 1 ? "%s has several contracts: give the name of one too"
                     : name    ? "%s has no contract of that name"
                               : "%s has no document with \"kind: contract\" and a name",
                     path);
    found = count == 1 ? json_incref(found) : NULL;
    json_decref(entries);
    return found;
}

static int ask(struct remote *remote, const struct call *call, struct answer *answer,
               struct error *err)
{
    struct slice reply;
    if (remote_call(remote, call, &reply, err) < 0)
        return -1;
    *answer = (struct answer){.facts = json_object()};
    struct scan scan = scan_begin(reply);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value)) {
        if (slice_is(key.raw, "\"result\""))
            answer->result = value.raw;
        else if (slice_is(key.raw, "\"recent\""))
            answer->recent = value.raw;
        else
            json_object_setn_new(
                answer->facts, key.raw.data + 1, key.raw.length - 2,
                json_loadb(value.raw.data, value.raw.length, JSON_DECODE_ANY, NULL));
    }
    return 0;
}

static void write_total(const json_t *facts, const json_t *body, struct buffer *out)
{
    json_int_t total = json_integer_value(keys_get(facts, "total"));
    json_int_t limit = json_integer_value(keys_get(body, "limit"));
    buffer_printf(out, "The consumer would see %lld row%s in %s.", total, total == 1 ? "" : "s",
                  keys_get_text(facts, "table"));
    if (total > limit && limit > 0)
        buffer_printf(out, " Here are the newest %lld.", limit);
    const json_t *notes = keys_get(facts, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        buffer_printf(out, " %s", json_string_value(json_array_get(notes, i)));
}

static int print_score(const json_t *score, struct error *err)
{
    struct buffer out = {0};
    char *in_all = memory_printf(", which are the last; %lld in all",
                                 json_integer_value(keys_get(score, "violation_count")));
    const json_t *total = keys_get(score, "total");
    if (json_object_size(keys_get(total, "devices")) == 0 && !keys_get(total, "others")) {
        buffer_append_text(&out, "\nThere are no recent messages to score.\n");
    } else {
        buffer_printf(&out, "\nHow the messages from %s until %s would have scored:\n",
                      keys_get_text(score, "from"), keys_get_text(score, "until"));
        quality_write_report(&out, score, in_all);
    }
    int result = command_write_output(buffer_slice(&out), err);
    free(in_all);
    buffer_free(&out);
    return result;
}

static int print_answer(const struct answer *answer, const json_t *body, struct error *err)
{
    struct buffer out = {0};
    write_total(answer->facts, body, &out);
    if (answer->recent.data)
        buffer_append_text(&out,
                           "\n\nNot shared: how recent readings would look through the terms.");
    buffer_append_byte(&out, '\n');
    json_t *score = keys_get(answer->facts, "quality");
    bool is_printed =
        command_write_output(buffer_slice(&out), err) == 0 &&
        results_print_table(answer->recent.data ? answer->recent : answer->result, err) == 0 &&
        (!score || print_score(score, err) == 0);
    buffer_free(&out);
    return is_printed ? 0 : -1;
}

/* Of the stream that is asked for, or else of each in turn. */
static int print_tables(struct remote *remote, const struct call *call, json_t *body,
                        struct error *err)
{
    bool wants_all = !keys_get(body, "stream");
    for (size_t next = 1;; next++) {
        struct answer answer;
        if (ask(remote, call, &answer, err) < 0)
            return -1;
        int result = print_answer(&answer, body, err);
        bool has_more =
            wants_all &&
            json_object_set(body, "stream",
                            json_array_get(keys_get(answer.facts, "streams"), next)) == 0;
        json_decref(answer.facts);
        if (result < 0 || !has_more)
            return result;
        if (command_write_output(SLICE("\n"), err) < 0)
            return -1;
    }
}

/* Where standard output has only rows, the rest goes to standard error. */
static int tell_total(struct remote *remote, const struct call *call, const json_t *body,
                      struct error *err)
{
    struct answer answer;
    if (ask(remote, call, &answer, err) < 0)
        return -1;
    struct buffer words = {0};
    write_total(answer.facts, body, &words);
    if (json_array_size(keys_get(answer.facts, "streams")) > 1 && !keys_get(body, "stream"))
        buffer_append_text(&words, " Choose another of the streams with --stream.");
    terminal_tell(SPEAKER, buffer_text(&words));
    buffer_free(&words);
    json_decref(answer.facts);
    return 0;
}

static int show(struct remote *remote, const char *name, json_t *body, enum results_format format,
                struct error *err)
{
    struct call call = {"POST", {"contracts", name, "preview"}, .body = body};
    if (format == RESULTS_TABLE)
        return print_tables(remote, &call, body, err);
    if (format != RESULTS_JSON && tell_total(remote, &call, body, err) < 0)
        return -1;
    call.accept = results_media_types[format];
    struct slice reply;
    return remote_call(remote, &call, &reply, err) < 0 ? -1 : command_write_output(reply, err);
}

static int preview(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *name = arguments->word_count > 0 ? arguments->words[0] : NULL;
    const char *path = arguments_text(arguments, "file");
    if (!name && !path) {
        error_format(err, ERROR_INVALID, "give a contract's name, or its terms with -f FILE");
        return arguments_blame(arguments);
    }
    int64_t limit = 0;
    int format = results_choose_format(arguments, err);
    if (format < 0 ||
        arguments_quantity(arguments, "limit", quantity_parse_count, 0, INT32_MAX, &limit, err) < 0)
        return -1;
    json_t *document = path ? read_contract(path, name, err) : NULL;
    if (path && !document)
        return -1;
    json_t *terms = json_copy(document);
    json_object_del(terms, "kind");
    json_object_del(terms, "name");
    json_object_del(terms, "status");
    json_t *body = json_pack("{sIso*ss*}", "limit", (json_int_t)limit, "terms", terms, "stream",
                             arguments_text(arguments, "stream"));
    int result = show(remote, name ? name : keys_get_text(document, "name"), body, format, err);
    json_decref(body);
    json_decref(document);
    return result;
}

static const struct flag flags[] = {
    {"file", "FILE", NULL, "terms that need not be proposed yet; - is standard input", 'f'},
    {"limit", "N", "20", "the most rows to show", 0},
    {"stream", "NAME", NULL, "one of the contract's streams", 0},
    RESULTS_FORMAT_FLAG,
    {0},
};

const struct command preview_command = {
    .name = "contract preview",
    .usage = "[NAME]",
    .summary = "Show the rows that the consumer would see, and how the past would have scored",
    .example = "weir contract preview -f heat_study.yaml",
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = preview,
};
