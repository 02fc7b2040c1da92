#include "cli/remote.h"

static int run(struct arguments *arguments, struct error *err)
{
    (void)arguments;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

const struct command audit_verify_command = {.name = "audit verify",
                                             .usage = "",
                                             .summary = "Check the audit trail",
                                             .example = "weir audit verify",
                                             .run = run};
