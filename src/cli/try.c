#include "cli/command.h"

const struct command try_command = {.name = "try", .usage = "", .summary = "", .example = ""};
