/* The model document: what is to be learnt, from which rows, and how often. */
#pragma once

#include "base/zone.h"
#include "compute/computation.h"

#define MODEL_CLUSTERS_MAX 16
#define MODEL_LAGS_MAX 12

enum model_method {
    MODEL_KMEANS,
    MODEL_REGRESSION,
};

/* Its text points into `given`. */
struct model {
    struct computation computation;
    json_t *given;
    enum model_method method;
    const char *query;
    const char *field; /* NULL for the query's only column beside `ts` and `device` */
    int64_t every;
    uint64_t seed;
    bool is_per_device;
    size_t rows_min; /* for a group to be fitted apart */
    const char *zone_name;
    struct zone *zone; /* NULL for UTC */
    uint64_t version;  /* differs whenever the document does */
    uint64_t shape;    /* a fit means the same to models with the same one */

    /* k-means */
    size_t cluster_count;
    const json_t *cluster_names; /* from the lowest; or NULL */
    int64_t slot;                /* the width of a time of day; or zero */

    /* regression */
    int64_t ahead, step;
    size_t lags;
    bool is_daily;
};

/* How long after midnight it is in the zone, which may be NULL. */
int64_t model_time_of_day(const struct zone *zone, int64_t time);
