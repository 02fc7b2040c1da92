/* Notices of the accesses that policies alert on, until a thread that may block takes them. Any
 * thread may call, and only alerts_wait blocks.
 *
 * The listener makes the hub's one queue, for it outlives the HTTP server, and shows it by
 * `struct alerts *listener_alerts(struct listener *)`. The server adds to it too, and has the
 * thread that hands its notices to the courier. */
#pragma once

#include "access/policy/judge.h"
#include "base/clock.h"

/* A policy has this many notices in each period. One more, at its end, counts the rest. */
#define ALERTS_BURST 10
#define ALERTS_PERIOD MINUTE

struct alerts;

struct alerts *alerts_new(void);
void alerts_free(struct alerts *alerts);

/* Raises an alert for each policy that has one for the access. Adds their names to the list
 * "alerts" in `detail`, which is its audit entry's. With NULL for that, it allocates nothing past a
 * policy's burst. With NULL for the queue, no notice is sent. Returns whether any policy was still
 * within its burst: what happens for each message should be recorded only then. */
bool alerts_raise(struct alerts *alerts, const struct snapshot *snapshot,
                  const struct access *access, int64_t now, json_t *detail);

/* Takes those that are due, as a list of {"to": a party's id, "notice"}. At NEVER all are. */
json_t *alerts_take(struct alerts *alerts, int64_t now);
/* Returns true when some may be due, or false once alerts_end has been called. */
bool alerts_wait(struct alerts *alerts);
void alerts_end(struct alerts *alerts);
