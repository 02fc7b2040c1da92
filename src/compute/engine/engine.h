/* Runs every computation, each on a thread of its own, so that a slow one delays only itself. Any
 * thread may call. */
#pragma once

#include "compute/operator.h"
#include "refine/refinery.h"

struct engine;

struct engine_options {
    struct catalog *catalog;
    struct log *log;
    struct lake *lake;
    struct units *units;
};

/* Finds in the log what was output since the states were last saved. It must come before the log
 * is trimmed. Blocks. */
struct engine *engine_open(const struct engine_options *options, struct error *err);
/* Is the refinery's `stored`. */
refinery_stored engine_hear;
void engine_start(struct engine *engine, struct refinery *refinery);
/* Saves every state. Blocks. */
void engine_stop(struct engine *engine);
/* Once the refinery and the lake have stopped. */
void engine_close(struct engine *engine);

/* Starts, replaces and ends computations as the documents now say. A new one begins with the
 * readings that are refined after this call, so call it within the refinery_change that stored it.
 * Blocks. */
void engine_follow(struct engine *engine);
/* The position from which the log must be kept. It may block. */
log_position engine_needed(struct engine *engine);

/* Waits until the stream with this name, or every stream for NULL, has the outputs for all that was
 * acknowledged before the call. It waits a few seconds at most, and not for compute units. */
void engine_settle(struct engine *engine, const char *name);

/* Saves the state of the computation that writes this stream, if one does, and keeps it from
 * running until the call has been matched by one of engine_resume. Blocks. */
int engine_suspend(struct engine *engine, const char *name, struct error *err);
/* Drops the state that a suspended computation has for a device. If it mixes devices, all go. */
int engine_forget(struct engine *engine, const char *name, struct slice device, struct error *err);
/* Where a suspended computation will go on; zero if none writes the stream. */
int engine_find_place(struct engine *engine, const char *name, struct place *place,
                      struct error *err);
/* Tells it that so many of the rows of that record have gone from before its place. */
int engine_lower_rank(struct engine *engine, const char *name, struct place place, uint64_t count,
                      struct error *err);
void engine_resume(struct engine *engine, const char *name);

struct engine_status {
    uint64_t readings, outputs, rejects; /* since the hub started */
    uint64_t states;
    bool is_behind;
    struct error trouble; /* why it stands still; its code is zero if it does not */
};

/* All zero if it does not run. One that has just been applied is first given a while to store where
 * it begins. */
struct engine_status engine_status(struct engine *engine, const struct document *document);
