/* The outputs of an operator, on their way to the log. Not thread-safe. */
#pragma once

#include "log/record.h"

/* For one cause. Past either, its outputs become one reject. */
#define YIELD_READINGS_MAX 1000
#define YIELD_CAUSE_BYTES_MAX ((size_t)1 << 20)

/* A boundary among the rows of some streams. Before it are the rows of all records before
 * `position`, and the first `rank` rows of that record. */
struct place {
    log_position position;
    uint64_t rank;
};

static inline bool place_is_before(struct place a, struct place b)
{
    return a.position < b.position || (a.position == b.position && a.rank < b.rank);
}

/* A row, or a tick's finding, whose outputs have its device and its time. */
struct cause {
    struct slice device;
    int64_t ts;
    struct place after;
};

struct output_reading {
    struct place after;
    struct slice device;
    struct slice json;   /* an object, which starts with "_ts" */
    struct slice reason; /* empty unless it is a reject */
};

/* Zero it before use. */
struct yield {
    int64_t now; /* for the operator to read */

    size_t count;
    size_t cause_count;
    struct place after; /* of the last cause */

    struct yield_item *items;
    size_t capacity;
    struct buffer text;
    struct yield_cause {
        size_t first_item, device_start, device_length;
        int64_t ts;
        bool is_refused;
    } cause;
};

void yield_free(struct yield *yield);
/* Keeps the memory. */
void yield_clear(struct yield *yield);
/* Valid until the next change. */
struct output_reading yield_get(const struct yield *yield, size_t index);

/* Then no further cause may be begun. */
bool yield_is_full(const struct yield *yield);
/* What is yielded from now on is for this one. It copies the device. */
void yield_begin_cause(struct yield *yield, const struct cause *cause);

/* Begins a reading. The caller appends its fields, each as `,"name":value`, and closes it. */
struct buffer *yield_open(struct yield *yield);
void yield_close(struct yield *yield);
/* Whether a field of this name must be left out, for it would pose as the time or the device. */
bool yield_is_reserved(struct slice name);

/* Yields what a function returned as JSON: nothing for null, a reading for an object, one for each
 * item of a list, and the field `value` for anything else. It drops the reserved names. What is
 * not JSON yields nothing, and fails. */
int yield_json(struct yield *yield, struct slice json, struct error *err);

/* Puts a reject in place of all that the cause has yielded. `input` is the reading that failed, as
 * render_reading writes it, or is empty. */
void yield_reject(struct yield *yield, struct slice input, struct slice reason);
