/* weir audit verify. */
#include "access/audit/verify.h"
#include "base/fs.h"
#include "catalog/keys.h"
#include "cli/remote.h"

#include <stdio.h>
#include <unistd.h>

static json_int_t number_of(const json_t *report, const char *key)
{
    return json_integer_value(keys_get(report, key));
}

static void print_note(const json_t *report, const char *key, const char *meaning)
{
    if (number_of(report, key) > 0)
        printf("%s: %lld\n", meaning, number_of(report, key));
}

/* Takes the report, which is NULL after an error. */
static int present(json_t *report, struct error *err)
{
    if (!report)
        return -1;
    const json_t *faults = keys_get(report, "faults");
    for (size_t i = 0; i < json_array_size(faults); i++)
        printf("%s\n", keys_get_text(json_array_get(faults, i), "text"));
    json_int_t count = number_of(report, "fault_count");
    bool is_intact = json_is_true(keys_get(report, "intact"));
    if (is_intact)
        printf("intact: entries %lld to %lld\nhead: %lld:%s\n", number_of(report, "first"),
               number_of(report, "last"), number_of(report, "last"), keys_get_text(report, "hash"));
    print_note(report, "erased", "details erased");
    print_note(report, "waiting", "entries that wait for room on the disk");
    print_note(report, "lost", "entries that could not be kept");
    json_decref(report);
    fflush(stdout);
    return is_intact ? 0
                     : error_set(err, ERROR_IO, "the audit trail has %lld fault%s", count,
                                 count == 1 ? "" : "s");
}

static int ask_hub(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *known = arguments_text(arguments, "known");
    struct call call = {"GET", {"audit", "verify"}, .parameters = {known ? "known" : NULL, known}};
    return present(remote_call_json(remote, &call, err), err);
}

/* As for other commands, a token with no --data means the hub at the usual address. */
static bool names_another_hub(const struct arguments *arguments)
{
    return arguments_or_environment(arguments, "url", "WEIR_URL") ||
           (arguments_or_environment(arguments, "token", "WEIR_TOKEN") &&
            !arguments_has(arguments, "data"));
}

static int run(struct arguments *arguments, struct error *err)
{
    const char *text = arguments_text(arguments, "known");
    struct audit_mark known;
    if (text && audit_mark_parse(text, &known, err) < 0)
        return arguments_blame_flag(arguments, "known", err);
    const char *directory = arguments_or_environment(arguments, "data", "WEIR_DATA");
    /* Only the lock tells, for a hub that was killed has left its addresses behind. */
    int lock = names_another_hub(arguments) || fs_exists(fs_system(), directory, err) <= 0
                   ? -1
                   : directory_lock(directory, err);
    if (lock < 0)
        return remote_run(arguments, ask_hub, err);
    int result = present(audit_verify_directory(directory, text ? &known : NULL, err), err);
    close(lock);
    return result;
}

const struct command audit_verify_command = {
    .name = "audit verify",
    .usage = "",
    .summary = "Find altered or missing entries of the audit trail, in a running or stopped hub",
    .example = "weir audit verify --data /var/lib/weir",
    .flags = {(const struct flag[]){{"known", "NUMBER:HASH", NULL,
                                     "an entry that it must have, from a copy or an earlier check",
                                     0},
                                    {0}},
              remote_flags},
    .run = run,
};
