/* The inside of a fit, for this folder. */
#pragma once

#include "base/slice.h"
#include "compute/model/model.h"

#define LEARNT_GROUPS_MAX 10000
#define LEARNT_BYTES_MAX ((size_t)2 << 20)
#define LEARNT_NUMBERS_MAX 17
#define LEARNT_ALL_DAY (-1)

/* What was learnt of one device or of all, at one time of day or at any. */
struct learnt_group {
    struct slice device; /* empty for all */
    int64_t slot;        /* its number from midnight, or LEARNT_ALL_DAY */
    size_t rows;
    size_t count;
    double numbers[LEARNT_NUMBERS_MAX]; /* centres from the lowest, or coefficients */
    uint32_t sizes[LEARNT_NUMBERS_MAX]; /* of the clusters */
};

/* The spec of a fit, whose body is {"version", "shape", "at", "rows", "skipped", "tables",
 * "groups": [[device, slot, rows, numbers, sizes]]}, with any of "slot", "zone" and "held_out".
 * Times are in microseconds. It points into `stored`. */
struct learnt {
    json_t *stored;
    uint64_t version, shape; /* of the model, as it was */
    int64_t at;
    const json_t *tables; /* see provenance.h */
    int64_t slot;
    struct zone *zone;
    struct learnt_group *groups; /* by device, and then by slot */
    size_t group_count;
};

/* The first that there is of: the device's at that time of day, the device's, that of all devices
 * at that time of day, and that of all. Or NULL. */
const struct learnt_group *learnt_choose(const struct learnt *learnt, struct slice device,
                                         int64_t ts);

/* Appends to a body's "groups". Fails past LEARNT_GROUPS_MAX. */
int learnt_add_group(json_t *body, const struct learnt_group *group, struct error *err);

/* For a model's status. It shows only the first groups. */
json_t *learnt_describe(const struct learnt *learnt, const struct model *model);
