/* What a sandbox holds, as the command that makes it. */
#pragma once

#include "objects/storlet/program.h"
#include "objects/storlet/words.h"

/* The descriptors that the command is given. The storlet gets the first four. */
enum slot {
    SLOT_INPUT,
    SLOT_OUTPUT,
    SLOT_ERRORS,
    SLOT_ANSWER,
    SLOT_GATE,    /* a socket. A line comes once the sandbox stands, and one back lets it run */
    SLOT_INFO,    /* where bubblewrap tells the id of the sandbox's first process */
    SLOT_PROGRAM, /* a file */
    SLOT_FILTER,  /* the same */
    SLOTS,
};

/* Fails if bubblewrap is missing, or if the sandbox would show a file of the hub's. */
int layout_write_command(const struct program_limits *limits, struct words *command,
                         struct error *err);
