/* Processes that are written in Lua. */
#pragma once

#include "compute/process/process.h"

/* The argument with which the program must call script_worker_main. */
#define SCRIPT_WORKER_COMMAND "lua-worker"

/* Sets the process's `lua`, and what its computation needs from its kind. */
int script_parse(struct process *process, const char *lua, struct error *err);

/* The whole life of a worker process. `arguments` are those after the command. */
int script_worker_main(int count, char **arguments);
