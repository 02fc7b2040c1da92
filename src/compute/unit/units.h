/* The hub's compute units, and the processes whose functions they run. Any thread may call. */
#pragma once

#include "broker/unit_desk.h"
#include "catalog/catalog.h"
#include "compute/process/process.h"

struct units;

/* Sets the process's `function`, and what its computation needs from its kind. */
int units_parse(struct process *process, const char *function, struct error *err);

struct units *units_new(struct catalog *catalog);
/* For the listener's options. */
struct unit_desk units_desk(struct units *units);
void units_start(struct units *units, struct listener *listener);
/* No task is sent once it has returned. It comes before listener_stop. `units` may be NULL. */
void units_stop(struct units *units);
/* After the listener and the engine have stopped. It may be NULL. */
void units_free(struct units *units);

/* Adds to a process's status what is known of its tasks. */
void units_add_status(struct units *units, const struct document *process, json_t *status);
/* The units that `caller` may see, and the backlog: the reply of /v1/units. */
json_t *units_describe(struct units *units, uint64_t caller);
