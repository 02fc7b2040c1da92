/* The JSON that the hub and its units exchange. */
#pragma once

#include "base/buffer.h"
#include "compute/unit/scheduler.h"

#include <jansson.h>

#define UNIT_FUNCTIONS_MAX 64
#define UNIT_FUNCTION_NAME_MAX 128
#define UNIT_CONCURRENCY_MAX 64

int message_check_function(const char *name, struct error *err);

struct registration {
    json_t *functions; /* a list of names, to be released */
    size_t concurrency;
};

int message_read_registration(struct slice payload, struct registration *registration,
                              struct error *err);

/* A task's id is written from both. `era` is drawn at random for each scheduler, so an answer from
 * before a restart matches no task. */
struct task_id {
    uint64_t era, ticket;
};

struct task_message {
    struct task_id id;
    const char *function, *process, *stream;
    struct slice reading; /* JSON */
};

void message_write_task(struct buffer *out, const struct task_message *task);

struct answer {
    struct task_id id; /* zero if it is none that the hub could have written */
    bool has_failed;
    struct buffer text; /* the result as JSON, or the error in words; to be freed */
};

/* It fails only if it finds no id. Whatever else is wrong makes the answer its task's failure. */
int message_read_answer(struct slice payload, struct answer *answer, struct error *err);
