/* One version of a computation at work, from its checkpoint on. It turns rows and ticks into
 * yields, and does again in silence what its trace says was done before. It never waits for work,
 * nor writes to the log. One thread. */
#pragma once

#include "compute/engine/checkpoint.h"
#include "compute/engine/trace.h"
#include "compute/source.h"

struct shift;

/* All of it must outlive the shift. */
struct shift_options {
    struct catalog *catalog;
    struct lake *lake;
    struct operator_setting setting; /* without the states */
    const struct trace *trace;       /* it must not change while the shift is retracing */
    log_position skips_to;           /* the rows before this are not for it */
};

/* Blocks. */
struct shift *shift_open(const struct shift_options *options, struct error *err);
/* It saves nothing. */
void shift_close(struct shift *shift);

/* What a step has done, and must be logged in one piece before the next. */
struct step {
    struct yield yield;
    bool has_ticked;
    struct tick tick;
    size_t readings; /* that it has finished */
};

/* Takes some of the rows before `end`, or ticks. Every row that arrived before `quiet_until` must
 * lie before `end`. Returns 1 after some work, 0 if there is none for now, or -1. Blocks. */
int shift_step(struct shift *shift, log_position end, int64_t quiet_until, struct step *step,
               struct error *err);
/* When it next wants to tick, or NEVER. */
int64_t shift_due(const struct shift *shift);

/* Until then it cannot be saved. */
bool shift_is_retracing(const struct shift *shift);
/* All rows before this are finished. */
struct place shift_place(const struct shift *shift);
size_t shift_state_count(const struct shift *shift);
bool shift_has_changed(const struct shift *shift);
/* Its outputs before `outputs_end` must be synced. Blocks. */
int shift_save(struct shift *shift, log_position outputs_end, struct error *err);
/* Whether models have changed since the operator was shown them. Never while it is retracing. */
bool shift_has_old_fits(struct shift *shift);
/* Shows the operator the documents as they are now. */
void shift_follow(struct shift *shift);
/* Lets go of the rows that it has read ahead. */
void shift_rest(struct shift *shift);
