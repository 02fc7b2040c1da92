#include "base/memory.h"
#include "cli/command.h"
#include "compute/lua/script.h"
#include "query/query.h"

#include <stdio.h>

static const struct command *const commands[] = {
    &serve_command,
    &demo_command,
    &apply_command,
    &get_command,
    &delete_command,
    &schema_command,
    &token_command,
    &mosquitto_command,
    &import_command,
    &sql_command,
    &tail_command,
    &why_command,
    &reprocess_command,
    &try_command,
    &unit_command,
    &network_command,
    &flush_command,
    &bench_command,
    &offers_command,
    &rate_command,
    &preview_command,
    &accept_command,
    &reject_command,
    &suspend_command,
    &resume_command,
    &terminate_command,
    &revisions_command,
    &quality_command,
    &statements_command,
    &odcs_command,
    &export_command,
    &subject_load_command,
    &subject_consents_command,
    &subject_consent_command,
    &subject_withdraw_command,
    &subject_link_command,
    &subject_readers_command,
    &subject_download_command,
    &object_put_command,
    &object_get_command,
    &object_list_command,
    &object_delete_command,
    &search_command,
    &erase_command,
    &audit_verify_command,
};

/* What people look for in a family, and find elsewhere. */
static const char *hint_for(const char *family)
{
    static const char *const hints[][2] = {
        {"contract", "To propose terms: weir apply -f FILE\nTo list contracts: weir get contracts"},
        {"subject",
         "To add or change one: weir apply -f FILE\nTo list subjects: weir get subjects"},
        {"object", "To make a bucket: weir apply -f FILE\nTo list buckets: weir get buckets"},
        {"audit", "To read the trail: weir sql \"FROM audit\""},
    };
    for (size_t i = 0; family && i < COUNT_OF(hints); i++)
        if (strcmp(family, hints[i][0]) == 0)
            return hints[i][1];
    return "To see it all working: weir demo";
}

/* The second word of the command's name, if the first is `family`; else NULL. */
static const char *member_name(const struct command *command, const char *family)
{
    size_t length = strlen(family);
    bool is_member = strncmp(command->name, family, length) == 0 && command->name[length] == ' ';
    return is_member ? command->name + length + 1 : NULL;
}

/* With NULL for the family, all are listed. */
static void print_overview(FILE *out, const char *family)
{
    if (!family)
        fputs(
            "Weir: an MQTT broker that keeps checked readings as Parquet, answers SQL, and shares "
            "them by contract.\n\n",
            out);
    fprintf(out, "Usage: weir %s%sCOMMAND [FLAGS]\n\nCommands:\n", family ? family : "",
            family ? " " : "");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *name = family ? member_name(commands[i], family) : commands[i]->name;
        if (name)
            fprintf(out, "  %-*s%s\n", family ? 12 : 21, name, commands[i]->summary);
    }
    fprintf(out, "\nEach has --help, with an example. %s\n", hint_for(family));
}

static bool is_family(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (member_name(commands[i], word))
            return true;
    return false;
}

static bool asks_for_help(const char *word)
{
    return word &&
           (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0);
}

/* Runs the command that `words` start with, which is one of `family` unless that is NULL. */
static int dispatch(const char *family, char **words, bool wants_help)
{
    for (; asks_for_help(*words); words++)
        wants_help = true;
    if (!*words) {
        print_overview(wants_help ? stdout : stderr, family);
        return wants_help ? EXIT_DONE : EXIT_USAGE;
    }
    if (!family && is_family(*words))
        return dispatch(*words, words + 1, wants_help);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *name = family ? member_name(commands[i], family) : commands[i]->name;
        if (name && strcmp(*words, name) == 0)
            return command_run(commands[i], wants_help ? (char *[]){"--help", NULL} : words + 1);
    }
    fprintf(stderr, "weir: unknown command \"%s\"\nTry: weir %s%s--help\n", *words,
            family ? family : "", family ? " " : "");
    if (family)
        fprintf(stderr, "%s\n", hint_for(family));
    return EXIT_USAGE;
}

int main(int count, char **words)
{
    if (count >= 2 && strcmp(words[1], "--version") == 0) {
        puts("weir " WEIR_VERSION);
        return EXIT_DONE;
    }
    if (count >= 2 && strcmp(words[1], QUERY_WORKER_COMMAND) == 0)
        return query_worker_main(count - 2, words + 2);
    if (count >= 2 && strcmp(words[1], SCRIPT_WORKER_COMMAND) == 0)
        return script_worker_main(count - 2, words + 2);
    return dispatch(NULL, words + MIN(count, 1), false);
}
