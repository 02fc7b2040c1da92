/* What the hub and a worker say to each other. The hub sends a frame on a channel; the worker puts
 * its answers on the slate, which they share, and then sends one byte. What is on the slate
 * outlives the worker, so killing it loses only the call that it was making.
 *
 * The first frame is the code, and has one answer. Each later one is an agenda, whose calls are
 * answered in order, though perhaps not all:
 *
 *   agenda   its names, each sized, and sized as a whole; and then the calls
 *   call     the length of the rest, in 4 bytes; the number of its device, as a varint; if this is
 *            the first call with that, the device's state, sized; 8 bytes of seed; and each
 *            argument but the state, as plain data
 *   answer   its kind, as a byte; the result as plain data, or the reason, sized; and for
 *            ANSWER_CHANGED the new state, sized
 *
 * A state is a table as plain data, or no bytes for an empty one. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#define AGENDA_CALLS_MAX 1024
#define SCRIPT_RESULT_BYTES_MAX MIB
#define SCRIPT_STATE_BYTES_MAX (256 * KIB)

/* The worker's descriptor of the slate. */
#define SLATE_DESCRIPTOR STDIN_FILENO
/* No call is begun once the answers take this much. */
#define SLATE_FULL_BYTES (512 * KIB)
#define SLATE_BYTES (SLATE_FULL_BYTES + SCRIPT_RESULT_BYTES_MAX + SCRIPT_STATE_BYTES_MAX + KIB)

enum answer_kind {
    ANSWER_RETURNED = 1,
    ANSWER_CHANGED,
    ANSWER_FAILED,
};

struct slate {
    pid_t hub;
    atomic_bool should_stop; /* after the call that is being made */
    atomic_uint step;        /* grows as a call begins and as it ends, so it is odd during one */
    atomic_uint length;      /* of the answers that are whole */
    char answers[SLATE_BYTES];
};
