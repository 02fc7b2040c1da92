/* weir reprocess. */
#include "catalog/keys.h"
#include "cli/remote.h"

#include <stdio.h>

static json_int_t count_of(const json_t *reply, const char *key)
{
    return json_integer_value(keys_get(reply, key));
}

static void print_outcome(const json_t *reply)
{
    const char *log_begins = keys_get_text(reply, "log_begins");
    const char *rollups_from = keys_get_text(reply, "rollups_from");
    printf("messages %lld, stored %lld in place of %lld, duplicates %lld, rejected %lld\n",
           count_of(reply, "messages"), count_of(reply, "stored"), count_of(reply, "replaced"),
           count_of(reply, "duplicates"), count_of(reply, "rejected"));
    if (rollups_from)
        fprintf(stderr,
                "weir: \"keep\" has removed readings before %s (%lld of these), so buckets that "
                "begin before then stay as they were\n",
                rollups_from, count_of(reply, "expired"));
    if (log_begins)
        fprintf(stderr,
                "weir: the log goes back only to %s (--log-age, --log-size), so what came before "
                "stays as it was\n",
                log_begins);
}

static int run(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *since = arguments_text(arguments, "since");
    json_t *body = since ? json_pack("{ss}", "since", since) : NULL;
    if (!body) {
        error_format(err, ERROR_INVALID, "give --since: a time, a duration such as 12h, or all");
        return arguments_blame(arguments);
    }
    struct call call = {"POST", {"streams", arguments->words[0], "reprocess"}, .body = body};
    json_t *reply = remote_call_json(remote, &call, err);
    int result = reply ? 0 : -1;
    if (reply)
        print_outcome(reply);
    json_decref(reply);
    json_decref(body);
    return result;
}

const struct command reprocess_command = {
    .name = "reprocess",
    .usage = "STREAM --since TIME",
    .summary = "Run logged messages through a corrected stream, in place of what they became",
    .example = "weir reprocess heat --since 2026-01-31T00:00:00Z",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){
                  {"since", "TIME", NULL, "of arrival: a time, a duration ago, or all", 0}, {0}},
              remote_flags},
    .run_on_hub = run,
};
