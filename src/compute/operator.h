/* An operator turns the rows of a computation's inputs into outputs. It knows nothing of the log or
 * of crashes: after one it is given its last saved states, and then the same rows and ticks again,
 * so what it does should follow from those alone. One thread calls each. */
#pragma once

#include "compute/computation.h"
#include "compute/input.h"
#include "compute/states.h"
#include "compute/yield.h"

#include <sys/types.h>

struct units;

struct input_row {
    const struct batch *batch;
    uint32_t row;
    uint32_t input; /* its index among the computation's */
    struct place after;
};

/* In the order of the log. They are valid only during the call. */
struct input_rows {
    const struct input_row *each;
    size_t count;
    /* By input. One that has changed has another address, as long as the old one is retained. */
    const struct schema *schemas[COMPUTATION_INPUTS_MAX];
};

static inline struct cause cause_of(const struct input_row *row)
{
    return (struct cause){batch_text(row->batch, READING_DEVICE, row->row),
                          batch_cell(row->batch, READING_TS, row->row).integer, row->after};
}

static inline int64_t arrival_of(const struct input_row *row)
{
    return batch_cell(row->batch, READING_RECEIVED, row->row).integer;
}

/* All of it outlives the operator. */
struct operator_setting {
    const struct document *document;
    struct states *states; /* NULL if its type keeps none */
    struct units *units;   /* NULL in a trial */
    /* Has `collect` called soon. Any thread may call it, until the operator is closed. */
    void (*wake)(void *context);
    void *wake_context;
};

struct operator_type {
    const struct state_type *state; /* NULL if it keeps none */

    void *(*open)(const struct operator_setting *setting, struct error *err);
    void (*close)(void *self);
    /* Takes the first rows, and returns how many. It stops once the yield is full, or after about
     * a second, and takes none only if it has `collect`. What is wrong with a row is a reject: -1
     * is for a fault of the hub's, after which the same rows come again. */
    ssize_t (*take)(void *self, const struct input_rows *rows, struct yield *yield,
                    struct error *err);

    /* The rest may be NULL. */

    /* Judges a document that is being applied, by the shapes of its inputs. It may append texts to
     * `warnings`. It is also asked for a document's status, where its failure is one more. */
    int (*check)(const struct snapshot *snapshot, const struct document *document,
                 const struct input_shape *inputs, json_t *warnings, struct error *err);
    /* Shows it the documents: before any rows, and again once a model or a fit has changed. It may
     * retain those that it needs. */
    void (*follow)(void *self, const struct snapshot *snapshot);

    /* For one that acts when nothing comes. The time at which it wants `tick`, by the clock of
     * `_received`; or NEVER. It is asked after each call of the others. */
    int64_t (*due)(void *self);
    /* Does some or all of what is due at `now`, until the yield is full. Its causes have `at` for
     * their `after`. Readings that arrived by `now` have been taken, as far as the hub knows. */
    void (*tick)(void *self, int64_t now, struct place at, struct yield *yield);

    /* For one whose outputs come later. It keeps no states. Yields, in their order, for the rows
     * that are finished, until the yield is full; each has a cause, even with no outputs. Returns
     * how many rows it still holds. `waiting` more have not been offered to it yet. */
    size_t (*collect)(void *self, uint64_t waiting, struct yield *yield);
    /* Asked after `collect`. True if it has dropped the rows that it held, to be offered again. */
    bool (*give_back)(void *self);
};
