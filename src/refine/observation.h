/* What became of each message of one stream, for whoever measures quality. A message with several
 * readings counts as several. */
#pragma once

#include "catalog/document.h"
#include "log/record.h"
#include "reading/batch.h"
#include "reading/schema.h"

/* A value that was sent, but did not fit its column, which is NULL in its place. */
struct blank {
    uint32_t row, column;
};

/* Zero it before use. */
struct defects {
    struct blank *blanks; /* of the readings, in the order of their rows */
    size_t blank_count, blank_capacity;
    /* A row for each reject, in the columns of the readings. `ts` and `device` are NULL where they
     * are not known. A field that was sent, valid or not, is not NULL, but has no real value. */
    struct batch rejects;
    struct buffer is_readable; /* a bool for each of those: false if it could not be parsed */
};

void defects_free(struct defects *defects);
/* Keeps the memory. */
void defects_clear(struct defects *defects);

/* Both of its batches are in the order of the log. */
struct observation {
    const struct document *stream;
    const struct schema *schema;
    const struct batch *readings;
    const bool *is_duplicate; /* for each of the readings */
    const struct defects *defects;
};

/* Is given the next stretch of the log, which runs up to `end`, before any of it is in a table. */
typedef void observer(void *context, const struct observation *streams, size_t count,
                      log_position end);
