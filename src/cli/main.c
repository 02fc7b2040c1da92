#include "base/memory.h"
#include "cli/command.h"
#include "query/query.h"

#include <stdio.h>

static const struct command *const commands[] = {
    &serve_command,  &demo_command,  &apply_command,     &get_command,    &delete_command,
    &schema_command, &token_command, &mosquitto_command, &import_command, &sql_command,
    &tail_command,   &why_command,   &reprocess_command, &flush_command,  &bench_command,
};

static void print_overview(FILE *out)
{
    fputs("Weir: an MQTT broker that keeps checked readings as Parquet, and answers SQL.\n\n"
          "Usage: weir COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEach has --help, with an example. To see it all working: weir demo\n", out);
}

int main(int count, char **words)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = words[1];
    bool wants_help =
        strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (wants_help && count == 2) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    if (strcmp(name, "--version") == 0) {
        puts("weir " WEIR_VERSION);
        return EXIT_DONE;
    }
    if (strcmp(name, QUERY_WORKER_COMMAND) == 0)
        return query_worker_main(count - 2, words + 2);

    name = wants_help ? words[2] : name;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return command_run(commands[i], wants_help ? (char *[]){"--help", NULL} : words + 2);
    fprintf(stderr, "weir: unknown command \"%s\"\nTry: weir --help\n", name);
    return EXIT_USAGE;
}
