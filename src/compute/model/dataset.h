/* The rows that a model learns from, taken from the reply to its query. */
#pragma once

#include "base/map.h"
#include "compute/model/model.h"

#include <math.h>

#define DATASET_ROWS_MAX 1000000

struct dataset_row {
    struct slice device; /* empty unless the model is per device */
    int64_t ts;          /* zero unless the model needs it */
    double value;
};

struct dataset {
    struct dataset_row *rows; /* by device, time and value, whatever the query's order */
    size_t count, capacity;
    size_t skipped; /* for lack of a usable value, device or time */
    struct map devices;
};

/* So that sums of squares stay finite. */
static inline bool dataset_is_usable(double value)
{
    return fabs(value) <= 1e100;
}

/* `reply` is the JSON of /v1/sql. It fails if no row is usable. Free it whatever the result. */
int dataset_read(struct dataset *dataset, const struct model *model, struct slice reply,
                 struct error *err);
void dataset_free(struct dataset *dataset);

/* How many rows from `first` on are of its device. */
size_t dataset_run(const struct dataset *dataset, size_t first);
