#include "cli/command.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int run(struct arguments *arguments, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
const struct command accept_command = {.name = "contract accept",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir contract accept",
                                       .run = run};
const struct command reject_command = {.name = "contract reject",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir contract reject",
                                       .run = run};
const struct command suspend_command = {.name = "contract suspend",
                                        .usage = "",
                                        .summary = "Not built yet",
                                        .example = "weir contract suspend",
                                        .run = run};
const struct command resume_command = {.name = "contract resume",
                                       .usage = "",
                                       .summary = "Not built yet",
                                       .example = "weir contract resume",
                                       .run = run};
const struct command terminate_command = {.name = "contract terminate",
                                          .usage = "",
                                          .summary = "Not built yet",
                                          .example = "weir contract terminate",
                                          .run = run};
const struct command revisions_command = {.name = "contract revisions",
                                          .usage = "",
                                          .summary = "Not built yet",
                                          .example = "weir contract revisions",
                                          .run = run};
