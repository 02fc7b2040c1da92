/* The processes that come with the hub. */
#pragma once

#include "compute/process/process.h"

/* Sets the process's `builtin`, and what its computation needs from its kind. `with` may be NULL.
 */
int builtin_parse(struct process *process, const char *name, json_t *with, struct error *err);
bool builtin_exists(const char *name);
/* It may be NULL. */
void builtin_free(struct builtin *builtin);
