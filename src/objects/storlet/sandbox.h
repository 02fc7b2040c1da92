/* The processes of one run. It ends with the thread that started it, at the latest. */
#pragma once

#include "objects/storlet/layout.h"

#include <sys/types.h>

/* A descriptor that is not open is -1. */
struct sandbox {
    int ends[SLOTS]; /* the hub's, none of which blocks */
    int unread;      /* the input's other end, kept so that a write raises no SIGPIPE */
    pid_t bubblewrap;
    int first; /* a pidfd of the process whose end is that of all the others */
    int root;  /* its root directory */
};

/* Returns once the program has been let run. It must be stopped whatever the result. */
int sandbox_start(struct sandbox *sandbox, const struct program *program,
                  const struct words *environment, struct error *err);
void sandbox_close(struct sandbox *sandbox, enum slot slot);
/* For when its outputs have all ended. Returns the program's exit status, as a shell has it. */
int sandbox_wait(struct sandbox *sandbox);
/* Kills what still runs, and waits until it is gone. */
void sandbox_stop(struct sandbox *sandbox);
