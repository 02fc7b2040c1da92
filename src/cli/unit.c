#include "cli/command.h"

const struct command unit_command = {.name = "unit", .usage = "", .summary = "", .example = ""};
