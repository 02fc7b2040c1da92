/* Compute units, as the broker knows them: clients that register on $weir/units/<id>, get tasks on
 * …/tasks, and answer on …/results. None of that is logged. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

#define UNIT_TOPIC_PREFIX "$weir/units/"
#define UNIT_TASKS_SUFFIX "/tasks"
#define UNIT_RESULTS_SUFFIX "/results"
#define UNIT_ID_BYTES_MAX 128

struct listener;

struct unit_registration {
    uint64_t unit; /* a number that no other client's registration has had */
    uint64_t party;
    struct slice id;
    struct slice payload;
    bool is_listening; /* it has a subscription that its tasks match */
};

/* They are called on the broker's thread, and during listener_stop. They must not block. */
struct unit_desk {
    /* A unit that registers again, or starts or stops listening, comes again under its number. One
     * that replaces another of its id joins just before that one leaves. A failure is told to the
     * client, and leaves things as they were. */
    int (*join)(void *context, const struct unit_registration *registration, struct error *err);
    /* A failure is told to the client, which closes most: so a late answer should not be one. */
    int (*answer)(void *context, uint64_t unit, struct slice payload, struct error *err);
    void (*leave)(void *context, uint64_t unit);
    void *context;
};

/* Copies a task, and has it sent soon, unless the unit has left by then. One that is too large for
 * the unit is answered with an error. It never blocks: the caller bounds how many are unanswered.
 * Any thread may call until listener_stop, and the desk's own functions during that too. */
void listener_send_task(struct listener *listener, uint64_t unit, struct slice payload);
