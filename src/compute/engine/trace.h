/* What the log tells of a computation's work since its states were last saved: enough to do that
 * work again without repeating an output. */
#pragma once

#include "compute/yield.h"

struct tick {
    struct place at;
    int64_t now;
};

/* A zeroed trace is empty. */
struct trace {
    struct place last; /* the outputs for all rows before this are in the log */
    struct tick *ticks;
    size_t tick_count, tick_capacity;
    log_position first, end; /* its records lie between these; both are zero if it has none */
};

static inline bool trace_is_empty(const struct trace *trace)
{
    return trace->end == LOG_START;
}

/* Takes note of the computation's next LOG_OUTPUT. */
void trace_add(struct trace *trace, const struct log_record *record);
/* Leaves it empty and usable. */
void trace_clear(struct trace *trace);

/* `model` has the type, party, stream and time. */
struct log_record trace_record_output(struct log_record model, struct output_reading output);
struct log_record trace_record_tick(struct log_record model, struct tick tick);
