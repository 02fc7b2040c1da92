/* Compute units, as the broker knows them: clients that register on $weir/units/<id>, get tasks on
 * …/tasks, and answer on …/results. None of that is logged. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

#define UNIT_TOPIC_PREFIX "$weir/units/"

struct listener;

struct unit_registration {
    uint64_t unit; /* a number that no other client's registration has had */
    uint64_t party;
    struct slice id;
    struct slice payload;
    bool is_listening; /* it has a subscription that its tasks match */
};

/* They are called on the broker's thread, and must not block. */
struct unit_desk {
    /* A unit that registers again, or starts or stops listening, comes again under its number. A
     * failure is told to the client, and leaves things as they were. */
    int (*join)(void *context, const struct unit_registration *registration, struct error *err);
    /* A failure is told to the client. */
    int (*answer)(void *context, uint64_t unit, struct slice payload, struct error *err);
    void (*leave)(void *context, uint64_t unit);
    void *context;
};

/* Copies a task, and has it sent soon, unless the unit has left by then. It never blocks: the
 * caller bounds how many are unanswered. Any thread may call, until listener_stop. */
void listener_send_task(struct listener *listener, uint64_t unit, struct slice payload);
