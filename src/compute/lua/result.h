/* Turns what a script returned into outputs. The JSON is written here, so it is well-formed
 * whatever a worker sends. Not thread-safe. */
#pragma once

#include "compute/yield.h"

/* Room to work in. Zero it before use. */
struct result_writer {
    struct buffer text;
    struct result_field *fields;
    size_t count, capacity;
};

void result_writer_free(struct result_writer *writer);

/* Yields the plain data for the current cause. If it fails, the caller must yield a reject. */
int result_yield(struct result_writer *writer, struct slice plain, struct yield *yield,
                 struct error *err);
