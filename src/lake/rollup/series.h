/* One counter of one device. Private to src/lake. */
#pragma once

#include "lake/rollup/rises.h"

struct sample {
    int64_t time, position;
    union cell value;
};

/* The last samples of a sequence, oldest first. */
struct series {
    struct sample last[2];
    size_t count;
};

struct counted_device {
    bool is_known;               /* its series have been looked up */
    size_t first_run, run_count; /* while repairing: its series that have late values */
    struct series series[];      /* one for each counter */
};

static inline struct sample sample_of(const struct batch *batch, size_t column, size_t row)
{
    return (struct sample){batch_cell(batch, READING_TS, row).integer,
                           batch_cell(batch, READING_POSITION, row).integer,
                           batch_cell(batch, column, row)};
}

static inline bool sample_is_before(const struct sample *a, const struct sample *b)
{
    return a->time < b->time || (a->time == b->time && a->position < b->position);
}

static inline bool sample_equal(const struct sample *a, const struct sample *b)
{
    return a->time == b->time && a->position == b->position && a->value.integer == b->value.integer;
}

/* Puts a sample in its place, after its equals, if it is among the last. */
void series_insert(struct series *series, struct sample sample);
/* Appends a sample, and returns how much the counter rose to it. */
double series_advance(struct series *series, enum column_type type, struct sample sample);

/* The columns that samples are made of, as in struct readback. For free(). */
bool *counters_columns(const struct counters *counters, const struct schema *schema);

/* A value that is older than its series' last. */
struct late_value {
    struct counted_device *device;
    size_t counter, row;
    struct sample sample;
};

/* repair.c. `readings` are those that the late values, which it sorts, came with. */
int repair_rises(struct counters *counters, const struct batch *readings, struct late_value *late,
                 size_t count, const struct past *past, struct batch *repairs, struct error *err);
