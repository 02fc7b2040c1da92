#include "cli/remote.h"

static int run(struct arguments *arguments, struct error *err)
{
    (void)arguments;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

const struct command erase_command = {.name = "subject erase",
                                      .usage = "",
                                      .summary = "Erase a subject's readings",
                                      .example = "weir subject erase",
                                      .run = run};
