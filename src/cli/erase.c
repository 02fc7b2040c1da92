/* weir subject erase. */
#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#include <stdio.h>

static const struct {
    const char *key, *words;
} counted[] = {
    {"readings", "readings"},
    {"messages", "logged messages"},
    {"rejects", "rejects"},
    {"buckets", "buckets"},
    {"retained", "retained messages"},
    {"wills", "wills"},
    {"figures", "quality figures"},
    {"metadata", "devices' metadata"},
    {"shared_buckets", "buckets shared with others"},
    {"deltas", "others' deltas"},
};

static json_int_t count_of(const json_t *object, const char *key)
{
    return json_integer_value(keys_get(object, key));
}

static void print_stream(const json_t *stream)
{
    printf("  %s:", keys_get_text(stream, "stream"));
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        if (i == 0 || count_of(stream, counted[i].key) > 0)
            printf("%s %s %lld", i ? "," : "", counted[i].words, count_of(stream, counted[i].key));
    putchar('\n');
}

static void print_recipients(const json_t *recipients, bool is_dry_run)
{
    puts(json_array_size(recipients) ? "Received by:" : "No one is known to have received them.");
    for (size_t i = 0; i < json_array_size(recipients); i++) {
        const json_t *recipient = json_array_get(recipients, i);
        const char *contract = keys_get_text(recipient, "contract");
        printf("  %s", keys_get_text(recipient, "party"));
        if (keys_get_text(recipient, "stream"))
            printf(", from the stream %s", keys_get_text(recipient, "stream"));
        if (contract)
            printf(", under %s (%s)", contract, is_dry_run ? "would be told" : "told");
        putchar('\n');
    }
}

static void print_receipt(const json_t *receipt)
{
    bool is_dry_run = json_is_true(keys_get(receipt, "dry_run"));
    const json_t *streams = keys_get(receipt, "streams");
    printf(is_dry_run ? "Would erase %s, and withdraw its consents:\n"
                      : "Erased %s, and withdrew its consents:\n",
           keys_get_text(receipt, "subject"));
    for (size_t i = 0; i < json_array_size(streams); i++)
        print_stream(json_array_get(streams, i));
    if (count_of(receipt, "queries") > 0)
        printf("  the audit trail: texts of queries %lld\n", count_of(receipt, "queries"));
    if (count_of(receipt, "damaged") > 0)
        printf("  the log: damaged parts %lld\n", count_of(receipt, "damaged"));
    print_recipients(keys_get(receipt, "recipients"), is_dry_run);
    if (count_of(receipt, "readings") + count_of(receipt, "messages") +
            count_of(receipt, "buckets") ==
        0)
        terminal_tell("weir subject erase: warning",
                      "it found no readings: unless they have gone already, compare the subject's "
                      "devices and times with \"weir get devices\"");
}

static int run(struct remote *remote, struct arguments *arguments, struct error *err)
{
    json_t *body = json_pack("{sb}", "dry_run", arguments_has(arguments, "dry-run"));
    struct call call = {"POST", {"subjects", arguments->words[0], "erase"}, .body = body};
    json_t *receipt = remote_call_json(remote, &call, err);
    int result = receipt ? 0 : -1;
    if (receipt)
        print_receipt(receipt);
    json_decref(receipt);
    json_decref(body);
    return result;
}

const struct command erase_command = {
    .name = "subject erase",
    .usage = "NAME",
    .summary = "Remove a subject's readings from everything that the hub stores, for good",
    .example = "weir subject erase resident7 --dry-run",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){{"dry-run", NULL, NULL, "only say what would go", 0}, {0}},
              remote_flags},
    .run_on_hub = run,
};
