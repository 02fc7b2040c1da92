#include "cli/command.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int run(struct arguments *arguments, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
const struct command offers_command = {.name = "offers",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir offers",
                                       .run = run};
const struct command rate_command = {
    .name = "rate", .usage = "", .summary = "Not built yet", .example = "weir rate", .run = run};
