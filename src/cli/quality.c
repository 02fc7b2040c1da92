#include "cli/command.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int run(struct arguments *arguments, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
const struct command quality_command = {.name = "contract quality",
                                        .usage = "",
                                        .summary = "Not built yet",
                                        .example = "weir contract quality",
                                        .run = run};
