/* Processes that are written in Lua. The hub only compiles their code, to judge it; a worker
 * process runs it.
 *
 *   hub     script, signature   judge a document
 *           caller              the operator: an `agenda` goes out, and each `result` comes back
 *           memo                what is remembered of a device
 *           warden              starts, times and kills the worker
 *   both    protocol, plain     what passes between them
 *           sandbox             a Lua state with its limits
 *   worker  worker, marshal     make the calls
 *           confine             gives up the process's rights
 */
#pragma once

#include "compute/process/process.h"

/* The argument with which the program must call script_worker_main. */
#define SCRIPT_WORKER_COMMAND "lua-worker"

/* Sets the process's `lua`, and what its computation needs from its kind. */
int script_parse(struct process *process, const char *lua, struct error *err);

/* The whole life of a worker process. `arguments` are those after the command. */
int script_worker_main(int count, char **arguments);
