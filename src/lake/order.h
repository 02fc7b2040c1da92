/* Rows in the order that files have. They stay where they are; only their places are sorted. */
#pragma once

#include "lake/duck.h"
#include "lake/part.h"

struct ordered_rows {
    const struct batch **batches;
    size_t batch_count;
    struct row_place *places;
    size_t count;
};

/* All rows, as given. The batches must outlive the result. */
struct ordered_rows order_as_given(const struct batch *const *batches, size_t batch_count);
struct ordered_rows order_of_chunks(struct lake_chunk *const *chunks, size_t count);
void order_free(struct ordered_rows *rows);

/* Leaves out the rows whose time is before `from`. */
void order_keep_from(struct ordered_rows *rows, int64_t from);
/* Sorts readings, or a rollup's buckets, by device and time. Readings of one device and time go by
 * their positions. Beyond that, rows stay as given. */
void order_sort(struct ordered_rows *rows, bool are_readings);

/* All rows of one batch, sorted. */
struct ordered_rows order_of(const struct batch *batch, bool are_readings);

static inline const struct batch *order_batch(const struct ordered_rows *rows, size_t index)
{
    return rows->batches[rows->places[index].batch];
}

static inline int64_t order_integer(const struct ordered_rows *rows, size_t column, size_t index)
{
    return batch_cell(order_batch(rows, index), column, rows->places[index].row).integer;
}

static inline struct slice order_device(const struct ordered_rows *rows, size_t index)
{
    return batch_text(order_batch(rows, index), READING_DEVICE, rows->places[index].row);
}

/* The index after the last row of the device whose first is at `first`. */
size_t order_end_of_device(const struct ordered_rows *rows, size_t first);
