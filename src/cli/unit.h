/* What the files of weir unit offer each other. One thread. */
#pragma once

#include "cli/remote.h"

#include <poll.h>
#include <sys/types.h>

/* unit_hub.c: where the hub's MQTT is. */

struct endpoint {
    char address[300]; /* HOST:PORT */
    bool has_tls;
};

/* It may be elsewhere after each of the hub's restarts. *endpoint is the last, or zeroed. */
int endpoint_find(struct remote *remote, const struct arguments *arguments,
                  struct endpoint *endpoint, struct error *err);

/* unit_uplink.c: one connection, on which one unit is registered. ERROR_FORBIDDEN from any of these
 * means that another connection would fare no better. */

struct uplink;

struct uplink_options {
    const char *id, *token, *registration;
    const char *authorities; /* a file of those to trust instead of the system's, or NULL */
    int interrupter;         /* once this descriptor can be read, no call waits any longer */
    void (*take_task)(void *context, struct slice task);
    void *context;
};

/* Blocks until it is connected. The hub's replies come later. */
struct uplink *uplink_open(const struct uplink_options *options, const struct endpoint *endpoint,
                           struct error *err);
void uplink_close(struct uplink *uplink);
int uplink_socket(const struct uplink *uplink);
bool uplink_is_registered(const struct uplink *uplink);
void uplink_add_answer(struct uplink *uplink, struct slice answer);
/* Takes what has come, sends what is queued, and keeps the connection alive. At least each second.
 */
int uplink_tend(struct uplink *uplink, struct error *err);

/* unit_docket.c: the tasks that a program owes a line for. A zeroed docket is empty. */

#define DOCKET_TASKS_MAX 64

struct docket {
    char *ids[DOCKET_TASKS_MAX]; /* as JSON, oldest first */
    size_t count;
};

void docket_clear(struct docket *docket);
/* Returns false if it is full, and then appends the task's answer, which is an error. */
bool docket_add(struct docket *docket, struct slice task, struct buffer *answer);
/* Appends the answer that a line stands for, unless that is blank. After a failure it cannot be
 * known which task a later line is for. */
int docket_settle(struct docket *docket, struct slice line, struct buffer *answer,
                  struct error *err);

/* unit_program.c: a child process that is given tasks, and whose lines are answers. */

#define PROGRAM_WATCHES 2

struct program {
    const char *name;
    pid_t process; /* which leads a group; zero if there is none */
    int input, output;
    struct buffer unwritten, unread;
    struct docket docket;
    int64_t awaited_since; /* in steady time, its first line; zero before, and NEVER after */
};

typedef void program_listener(void *context, struct slice answer);

/* `words` end with NULL. */
int program_start(struct program *program, char *const *words, struct error *err);
/* Ends each with all that it has started. Blocks for up to two seconds. */
void program_stop_all(struct program *programs, size_t count);
/* As docket_add. */
bool program_give(struct program *program, struct slice task, struct buffer *answer);
void program_watch(const struct program *program, struct pollfd watches[PROGRAM_WATCHES]);
/* Writes and reads what it can without blocking. At least each second. A failure is its end. */
int program_tend(struct program *program, program_listener *listener, void *context,
                 struct error *err);
