#include "cli/command.h"

static int run(struct arguments *arguments, struct error *err)
{
    (void)arguments;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

const struct command import_command = {.name = "import",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir import",
                                       .run = run};
