#include "cli/command.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int run(struct arguments *arguments, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
const struct command export_command = {.name = "export",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir export",
                                       .run = run};
