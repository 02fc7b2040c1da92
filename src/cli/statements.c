#include "cli/command.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int run(struct arguments *arguments, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
const struct command statements_command = {.name = "contract statements",
                                           .usage = "",
                                           .summary = "Not built yet",
                                           .example = "weir contract statements",
                                           .run = run};
