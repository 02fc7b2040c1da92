/* Flags from a YAML or JSON file, whose keys are the flags' names. */
#pragma once

#include "cli/command.h"

#define CONFIG_FLAG "config"

struct config {
    struct arguments arguments; /* the command line's, with the file's in their gaps */
    char *texts[COMMAND_FLAGS_MAX];
};

/* Reads the file that `given` names by --config, if any. Values are left for the command to judge.
 * Free the config whatever the result. */
int config_read(struct config *config, const struct arguments *given, struct error *err);
void config_free(struct config *config);
