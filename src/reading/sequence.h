/* The order in which readings go to subscribers: that of the log. A Parquet file does not keep the
 * order of the readings within one message, so those go by time, then by device, then as stored. */
#pragma once

#include "log/record.h"
#include "reading/batch.h"
#include "reading/schema.h"

static inline log_position reading_position(const struct batch *batch, size_t row)
{
    return (log_position)batch_cell(batch, READING_POSITION, row).integer;
}

struct sequence_entry {
    log_position position;
    const struct batch *batch;
    uint32_t row;
    uint32_t source; /* the caller's */
};

/* Rows of batches that lie elsewhere. A zeroed sequence is empty. */
struct sequence {
    struct sequence_entry *entries;
    size_t count, capacity;
};

void sequence_free(struct sequence *sequence);
/* Adds the rows from `first_row` on. All rows of one position must be in one batch. */
void sequence_add(struct sequence *sequence, const struct batch *batch, size_t first_row,
                  size_t source);
void sequence_sort(struct sequence *sequence);
